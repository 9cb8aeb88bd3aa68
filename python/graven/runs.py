"""Reading runs: a script's own, trials and steps alike."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from graven import _native, _place, _values
from graven._display import Rows
from graven._place import Place


class RunRecord:
    """A run as the log had it when it was read."""

    def __init__(self, place: Place, facts: dict[str, Any]) -> None:
        self._place = place
        self.id: str = facts["run"]
        self.name: str | None = facts["name"]
        self.study: str | None = facts["study"]
        self.status: str = facts["status"]
        self.reason: str | None = facts["reason"]
        self.params: dict[str, Any] = {name: _values.from_param(value) for name, value in facts["params"].items()}
        self.metrics: dict[str, float] = {key: float(value) for key, value in facts["metrics"].items()}
        """The last value of each."""
        self.tags: dict[str, Any] = facts["tags"]
        self.started = _values.time(facts["started"])
        self.ended = facts["ended"] and _values.time(facts["ended"])
        self.git_commit: str | None = (facts["script"] or facts["source"] or {}).get("commit")
        self.usage: dict[str, Any] | None = facts["process"]
        """Seconds, CPU seconds and peak memory, once it has ended."""
        self.model: str | None = facts["model"]

    def __repr__(self) -> str:
        return f"RunRecord({self._cells()})"

    def _cells(self) -> dict[str, Any]:
        cells = {"run": self.id, "name": self.name or self.study, "status": self.status, "started": self.started}
        metrics = {f"metrics.{key}": value for key, value in self.metrics.items()}
        return cells | metrics | {f"params.{name}": value for name, value in self.params.items()}

    def history(self, metric: str) -> list[tuple[int, float]]:
        """Every step and value of a metric, in the order in which they were logged."""
        return _native.series(self._place.connection(), self.id, metric)

    def download_files(self, folder: str | os.PathLike[str]) -> None:
        """Writes the files that were logged into a new or empty folder."""
        _native.restore_attachments(self._place.connection(), self.id, folder)


def get_run(id: str) -> RunRecord:
    place = _place.here()
    return RunRecord(place, _native.run(place.connection(), id))


def search_runs(
    where: str | Iterable[str] = (),
    *,
    name: str | None = None,
    study: str | None = None,
    sort: str | None = None,
    reverse: bool = False,
    limit: int | None = None,
) -> Rows[RunRecord]:
    """The runs that meet conditions such as `"lr < 0.1"`, oldest first or sorted by a parameter or metric."""
    place, filters = _place.here(), [where] if isinstance(where, str) else list(where)
    wanted = {"name": name, "study": study, "filters": filters, "sort": sort, "reverse": reverse, "limit": limit}
    return Rows((RunRecord(place, facts) for facts in _native.runs(place.connection(), wanted)), RunRecord._cells)
