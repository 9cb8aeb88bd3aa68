"""Working on a study."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graven import _native, _values
from graven._place import Place
from graven.distributions import BaseDistribution
from graven.exceptions import ConflictError, InvalidInputError, NotFoundError
from graven.pruners import BasePruner
from graven.samplers import BaseSampler, BuiltInSampler
from graven.study._optimize import Callback, Objective, Sitting, conclude
from graven.study._record import StudyRecord
from graven.trial import FrozenTrial, Trial, TrialState

if TYPE_CHECKING:
    from tempfile import TemporaryDirectory

Sampler = str | Sequence[str] | BaseSampler


class _Here:
    """What a study has in one process, and does not take to another."""

    def __init__(self, searcher: _native.Searcher) -> None:
        self.searcher = searcher
        self.lock = threading.Lock()
        self.asked: dict[int, Trial] = {}
        self.data: dict[bool, TemporaryDirectory[str] | None] = {}


class Study(StudyRecord):
    """A search for the parameters that give the best value. Make one with `create_study` or `load_study`.

    Any number of threads, processes and machines can work on one study at once. It can be pickled.
    """

    def __init__(
        self, place: Place, name: str, sampler: Sampler | None, pruner: BasePruner | None, warm_start: str | None
    ) -> None:
        super().__init__(place, name)
        self._sampler, self._pruner, self._warm_start = sampler, pruner, warm_start
        self._queued_attrs: dict[str, Mapping[str, Any]] = {}
        self._stopping = False
        self._processes: dict[int, _Here] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_processes": {}, "_choices": {}, "_settled": ([], None)}

    @property
    def sampler(self) -> Sampler | None:
        """As it was given. Setting it takes effect with the next trial."""
        return self._sampler

    @sampler.setter
    def sampler(self, sampler: Sampler) -> None:
        if (names := sampler_names(sampler)) is not None:
            self._calls().set_samplers(names, getattr(sampler, "seed", None))
        self._sampler, self._processes = sampler, {}

    @property
    def pruner(self) -> BasePruner | None:
        """As it was given. Setting it takes effect with the next trial."""
        return self._pruner

    @pruner.setter
    def pruner(self, pruner: BasePruner) -> None:
        self._calls().set_pruner(pruner.rule if len(self.directions) == 1 else None)
        self._pruner, self._processes = pruner, {}

    @property
    def _own_sampler(self) -> BaseSampler | None:
        sampler = self._sampler
        return sampler if isinstance(sampler, BaseSampler) and not isinstance(sampler, BuiltInSampler) else None

    @property
    def _own_pruner(self) -> BasePruner | None:
        return self._pruner if self._pruner is not None and self._pruner.rule is None else None

    def optimize(
        self,
        func: Objective,
        n_trials: int | None = None,
        timeout: float | None = None,
        n_jobs: int = 1,
        catch: type[Exception] | Iterable[type[Exception]] = (),
        callbacks: Iterable[Callback] | None = None,
        gc_after_trial: bool = False,
        show_progress_bar: bool = False,
    ) -> None:
        """Runs `func` on trial after trial, and returns once the log has them all.

        It ends after `n_trials`, after `timeout` seconds, at `stop()`, or when a finite space has been tried in full.
        `n_jobs` is a number of threads, or -1 for one on each core. An exception fails its trial and is raised again,
        unless it is among `catch`.
        """
        self._stopping = False
        self._calls().resume()
        kinds = (catch,) if isinstance(catch, type) else tuple(catch)
        sitting = Sitting(self, func, n_trials, timeout, kinds, list(callbacks or ()), gc_after_trial)
        sitting.run((os.cpu_count() or 1) if n_jobs == -1 else n_jobs, show_progress_bar)

    def stop(self) -> None:
        """Makes `optimize` return once its running trials have ended. Call it from an objective or a callback."""
        self._stopping = True

    def ask(self, fixed_distributions: Mapping[str, BaseDistribution] | None = None) -> Trial:
        """Starts a trial, for `tell` to end."""
        trial = self._begin("any", alone=False)
        if trial is None:
            self._calls().resume()
            trial = self._begin("any", alone=False)
        if trial is None:
            raise ConflictError(f'study "{self.name}" has met its stop rules', "`graven study edit` changes them")
        for name, among in (fixed_distributions or {}).items():
            trial._suggest(name, among)
        self._here().asked[trial.number] = trial
        return trial

    def tell(
        self,
        trial: Trial | int,
        values: float | Sequence[float] | None = None,
        state: TrialState | None = None,
        skip_if_finished: bool = False,
    ) -> FrozenTrial:
        """Ends a trial with its value, or as pruned or failed, and returns once the log has that."""
        number = trial.number if isinstance(trial, Trial) else trial
        asked = self._here().asked
        live = trial if isinstance(trial, Trial) else asked.get(number)
        if live is None or live._end is not None:
            found = next((one for one in self.trials if one.number == number), None)
            if found is None:
                raise NotFoundError(f'study "{self.name}" has no trial {number}')
            if found.state.is_finished():
                if skip_if_finished:
                    return found
                raise InvalidInputError(f"trial {number} has ended already")
            live = Trial(self, self._here().searcher.adopt(found.run))
            live.params, live.user_attrs = found.params, found.user_attrs
        if state in (TrialState.PRUNED, TrialState.FAIL):
            live._finish(
                {"status": "pruned"} if state == TrialState.PRUNED else {"status": "failed", "reason": "told"}, []
            )
        else:
            conclude(live, values)
        asked.pop(number, None)
        live._native.flush()
        return live._frozen()

    def enqueue_trial(
        self, params: Mapping[str, Any], user_attrs: Mapping[str, Any] | None = None, skip_if_exists: bool = False
    ) -> None:
        """Queues a trial with these values. Parameters that are left out are drawn at random."""
        kept = {name: _values.param(value) for name, value in params.items()}
        if skip_if_exists:
            others = [one["params"] for one in self._calls().facts()["queue"]]
            others += [{name: _values.param(value) for name, value in one.params.items()} for one in self.trials]
            if any(kept.items() <= other.items() for other in others):
                return
        self._queued_attrs[self._calls().enqueue(kept)["run"]] = user_attrs or {}

    def set_user_attr(self, key: str, value: Any) -> None:
        """Records any JSON with the study."""
        self._calls().tag({key: _values.tag(value)})

    def fuse(self, func: Objective | None = None, n: int | None = None) -> dict[str, Any]:
        """Queues the score-weighted average of the top `n`, and returns it. Given the objective, runs it too."""
        params = self._params(self._calls().fuse(n)["params"])
        if func is not None:
            self._run_queue(func)
        return params

    def shrink(self, n: int | None = None) -> None:
        """Narrows the space around the top `n`. It stays so until the objective asks for other ranges."""
        self._calls().reshape(True, n)

    def retrain(
        self,
        func: Objective,
        data: str,
        n: int | None = None,
        from_weights: bool | None = None,
        name: str | None = None,
    ) -> Study:
        """Runs the top `n` again on another dataset version, as a new study.

        Each trial finds the data in `trial.data` and, with `from_weights`, its earlier model in `trial.warm_start`.
        That is the default where they all left one.
        """
        if from_weights is None:
            from_weights = all(row["model"] for row in self.top(n))
        again = Study(self._place, self._calls().retrain(data, n, from_weights, name), None, None, None)
        again._run_queue(func)
        return again

    def _run_queue(self, func: Objective) -> None:
        self._stopping = False
        Sitting(self, func, None, None, (), [], False, queued_only=True).run(1, False)

    def _here(self) -> _Here:
        here = self._processes.get(os.getpid())
        if here is None:
            start = self._warm_start if self._warm_start in (None, "best") else {"model": self._warm_start}
            searcher = _native.Searcher(self._place.connection(), self.name, _values.script(), start)
            here = self._processes.setdefault(os.getpid(), _Here(searcher))
        return here

    def _begin(self, wish: str, alone: bool) -> Trial | None:
        wish = wish if self._own_sampler is None or wish == "queued" else "unsampled"
        native = self._here().searcher.begin(wish, alone)
        if native is None:
            return None
        trial = Trial(self, native)
        for key, value in self._queued_attrs.pop(native.id, {}).items():
            trial.set_user_attr(key, value)
        try:
            trial._start()
        except BaseException as error:
            trial._finish(_values.failure(error), [])
            raise
        return trial

    def _data(self, validation: bool) -> Path | None:
        from tempfile import TemporaryDirectory

        here = self._here()
        with here.lock:
            if validation not in here.data:
                new = TemporaryDirectory(prefix="graven-")
                here.data[validation] = new if self._calls().restore_data(validation, new.name) else None
            folder = here.data[validation]
        return None if folder is None else Path(folder.name)


def sampler_names(sampler: Sampler) -> list[str] | None:
    """None for a class of the user's."""
    if isinstance(sampler, BaseSampler):
        return [sampler.name] if isinstance(sampler, BuiltInSampler) else None
    if not isinstance(sampler, Sequence):
        raise InvalidInputError(
            f"{sampler!r} is no sampler", "give a name, or an instance of graven.samplers.BaseSampler"
        )
    return [sampler] if isinstance(sampler, str) else list(sampler)
