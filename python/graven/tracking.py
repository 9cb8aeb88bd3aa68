"""Runs that a script keeps of itself."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from types import TracebackType
from typing import Any

from graven import _native, _place, _values
from graven._place import Place
from graven.runs import RunRecord

_Path = str | os.PathLike[str]


class Run:
    """A run that is being logged to. It can be shared by threads, and handed to child processes."""

    def __init__(self, place: Place, tracker: _native.Tracker) -> None:
        self._place = place
        self.id = tracker.id
        self._trackers = {os.getpid(): tracker}

    def __reduce__(self) -> tuple[Any, ...]:
        self._tracker().flush()
        return _join, (self._place, self.id)

    def __repr__(self) -> str:
        return f"Run({self.id!r})"

    def _tracker(self) -> _native.Tracker:
        tracker = self._trackers.get(os.getpid())
        if tracker is None:
            tracker = self._trackers[os.getpid()] = _native.Tracker.join(self._place.connection(), self.id)
        return tracker

    def log(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        """Records a value of each metric, without waiting for disk or network.

        A value is a number, or a numpy or torch scalar. With no step, these metrics go on from their last one.
        """
        self._tracker().log(metrics if type(metrics) is dict else dict(metrics), step)

    def log_params(self, params: Mapping[str, object]) -> None:
        """Adds parameters. A nested mapping gives names such as `optimizer.lr`."""
        self._tracker().describe({"params": _values.params(params)})

    def set_tags(self, tags: Mapping[str, object]) -> None:
        """Adds tags, whose values may be any JSON."""
        self._tracker().describe({"tags": _values.tag(tags)})

    def set_tag(self, key: str, value: object) -> None:
        self.set_tags({key: value})

    def log_file(self, local: _Path, path: str | None = None) -> None:
        """Stores a file or folder with the run, under its own name or `path`, in place of any that was there."""
        self._tracker().attach(local, os.path.basename(os.path.abspath(local)) if path is None else path)

    def log_model(self, local: _Path, name: str, *, data: str | None = None, tags: Iterable[str] = ()) -> str:
        """Registers a file or folder as a version of a model, and returns its `NAME@VERSION`.

        It takes the run's parameters and last metrics. `data` is the dataset version that it was trained on.
        """
        return self._tracker().add_model(local, name, [tags] if isinstance(tags, str) else list(tags), data)

    def flush(self) -> None:
        """Waits until the log has all that was logged."""
        self._tracker().flush()

    def record(self) -> RunRecord:
        """The run as the log has it now."""
        return RunRecord(self._place, _native.run(self._place.connection(), self.id))

    def finish(self, error: BaseException | None = None) -> None:
        """Ends the run: as completed, or as failed with this error. Leaving a `with` block or the process does too."""
        _open.pop(self, None)
        self._tracker().end({"status": "completed"} if error is None else _values.failure(error))

    def __enter__(self) -> Run:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.finish(None if isinstance(error, SystemExit) and not error.code else error)


# Each run that has not ended, with its process and the last uncaught exception before it began.
_open: dict[Run, tuple[int, BaseException | None]] = {}


def _join(place: Place, id: str) -> Run:
    return Run(place, _native.Tracker.join(place.connection(), id))


def _finish_open_runs() -> None:
    uncaught = getattr(sys, "last_value", None)
    interactive = hasattr(sys, "ps1")
    for run, (process, before) in list(_open.items()):
        if process == os.getpid():
            run.finish(None if interactive or uncaught is before else uncaught)


def start_run(
    name: str | None = None, params: Mapping[str, object] | None = None, tags: Mapping[str, object] | None = None
) -> Run:
    """Starts a run, named after the script by default. Its git commit and its use of resources are recorded."""
    place, script = _place.here(), _values.script()
    description = {"params": _values.params(params or {}), "tags": _values.tag(tags or {})}
    name = script[0].removesuffix(".py").replace("@", "_") if name is None else name
    run = Run(place, _native.Tracker(place.connection(), name, script, description))
    _open[run] = (os.getpid(), getattr(sys, "last_value", None))
    _place.at_exit(_finish_open_runs)
    return run
