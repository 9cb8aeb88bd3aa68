"""The loop of `Study.optimize`."""

from __future__ import annotations

import gc
import math
import sys
import threading
import time
from collections.abc import Callable, Container, Sequence
from typing import TYPE_CHECKING, Any

from graven import _values
from graven.exceptions import InvalidInputError, TrialPruned
from graven.logging import INFO, logger
from graven.trial import FrozenTrial, Trial, TrialState

if TYPE_CHECKING:
    from graven.study import Study

Objective = Callable[[Trial], float | Sequence[float]]
Callback = Callable[["Study", FrozenTrial], object]

_SECONDS_BETWEEN_LINES = 0.2


class MaxTrialsCallback:
    """Stops once the study has this many trials in these states, counting every worker's."""

    def __init__(self, n_trials: int, states: Container[TrialState] | None = (TrialState.COMPLETE,)) -> None:
        self._wanted, self._states = n_trials, states

    def __call__(self, study: Study, trial: FrozenTrial) -> None:
        if len(study.get_trials(states=self._states)) >= self._wanted:
            study.stop()


def conclude(trial: Trial, returned: Any) -> dict[str, Any]:
    """Ends a trial with what its objective returned. Anything but a number for each objective fails it."""
    wanted = len(trial.study.directions)
    several = (isinstance(returned, Sequence) and not isinstance(returned, str)) or getattr(returned, "ndim", 0) > 0
    try:
        values = [float(one.item() if hasattr(one, "item") else one) for one in (returned if several else [returned])]
    except (TypeError, ValueError, RuntimeError):
        values = []
    if len(values) == wanted:
        outcome = trial._finish({"status": "completed"}, values)
    else:
        reason = f"it returned {returned!r:.200}, and not {'a number' if wanted == 1 else f'{wanted} numbers'}"
        outcome = trial._finish({"status": "failed", "reason": reason}, [])
    if outcome["status"] == "failed":
        logger.warning("trial %d failed: %s", trial.number, outcome["reason"])
    return outcome


def _pruned() -> tuple[type[BaseException], ...]:
    """Callbacks that were written for Optuna raise its exception."""
    return TrialPruned, getattr(sys.modules.get("optuna"), "TrialPruned", TrialPruned)


class Sitting:
    def __init__(
        self,
        study: Study,
        objective: Objective,
        trials: int | None,
        seconds: float | None,
        catch: tuple[type[Exception], ...],
        callbacks: list[Callback],
        collect: bool,
        queued_only: bool = False,
    ) -> None:
        self._study, self._objective, self._catch, self._callbacks = study, objective, catch, callbacks
        self._trials, self._begun, self._collect, self._queued_only = trials, 0, collect, queued_only
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self._lock = threading.Lock()
        self._last_line = -math.inf
        self._bar: Any = None
        self._ran_dry = False

    def run(self, threads: int, show_progress: bool) -> None:
        if threads < 1:
            raise InvalidInputError("n_jobs must be 1 or more, or -1 for every core")
        if show_progress:
            from tqdm.auto import tqdm

            self._bar = tqdm(total=self._trials, unit="trial")
        try:
            self._work() if threads == 1 else self._work_in(threads)
        finally:
            if self._bar is not None:
                self._bar.close()
            self._study._here().searcher.flush()
        if self._ran_dry and not self._queued_only:
            reason = self._study._calls().facts()["finished"] or "no point is left to try"
            logger.warning('study "%s" ends here: %s', self._study.name, reason)

    def _work_in(self, threads: int) -> None:
        from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

        with ThreadPoolExecutor(threads) as pool:
            workers = [pool.submit(self._work) for _ in range(threads)]
            try:
                wait(workers, return_when=FIRST_EXCEPTION)
            finally:
                self._study.stop()
        for worker in workers:
            worker.result()

    def _work(self) -> None:
        while (wish := self._next_wish()) is not None:
            trial = self._study._begin(wish, alone=True)
            if trial is None:
                self._ran_dry = True
                return
            self._try(trial)
            self._after(trial)

    def _next_wish(self) -> str | None:
        with self._lock:
            is_enough = self._trials is not None and self._begun >= self._trials
            if is_enough or self._study._stopping or time.monotonic() >= self._deadline:
                return None
            self._begun += 1
            # The first always runs, since only a trial can show that the objective asks for new ranges.
            return "queued" if self._queued_only else "any" if self._begun == 1 else "untried"

    def _try(self, trial: Trial) -> None:
        try:
            returned = self._objective(trial)
        except BaseException as error:
            if isinstance(error, _pruned()):
                trial._finish({"status": "pruned"}, [])
                return
            outcome = trial._finish(_values.failure(error), [])
            if not isinstance(error, self._catch):
                raise
            logger.warning("trial %d failed: %s", trial.number, outcome["reason"])
        else:
            conclude(trial, returned)

    def _after(self, trial: Trial) -> None:
        if self._collect:
            gc.collect()
        if self._bar is not None:
            self._bar.update()
        elif logger.isEnabledFor(INFO) and time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line, ended = time.monotonic(), trial._frozen()
            shown = ", ".join(f"{value:.6g}" for value in ended.values or ())
            logger.info("trial %d %s: %s %s", ended.number, ended.state.name.lower(), shown, ended.params)
        for callback in self._callbacks:
            callback(self._study, trial._frozen())
