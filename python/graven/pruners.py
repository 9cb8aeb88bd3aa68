"""What ends a trial early: one of graven's rules, which see every worker's trials, or a class of your own."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graven.study import Study
    from graven.trial import FrozenTrial


class BasePruner:
    """Subclass this, and override `prune`."""

    rule: dict[str, Any] | None = None
    """The rule that graven applies itself, if it is one of its own."""

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        """Whether to end the trial, given its `intermediate_values`."""
        return False


class NopPruner(BasePruner):
    """Never prunes."""


class PercentilePruner(BasePruner):
    """Lets a trial go on while it is among the best `percentile` percent of those that reached its step."""

    def __init__(
        self,
        percentile: float,
        n_startup_trials: int = 5,
        n_warmup_steps: int = 0,
        interval_steps: int = 1,
        *,
        n_min_trials: int = 1,
    ) -> None:
        peers = max(n_startup_trials, n_min_trials)
        self.rule = {"kind": "percentile", "percent": float(percentile), "min_step": n_warmup_steps, "peers": peers}
        self.interval_steps = interval_steps


class MedianPruner(PercentilePruner):
    """The default: prunes the worse half at each step."""

    def __init__(
        self, n_startup_trials: int = 5, n_warmup_steps: int = 0, interval_steps: int = 1, *, n_min_trials: int = 1
    ) -> None:
        super().__init__(50, n_startup_trials, n_warmup_steps, interval_steps, n_min_trials=n_min_trials)


class SuccessiveHalvingPruner(BasePruner):
    """At `min_resource` times each power of `reduction_factor`, one trial in `reduction_factor` goes on."""

    def __init__(
        self, min_resource: int | str = 1, reduction_factor: int = 4, min_early_stopping_rate: int = 0
    ) -> None:
        first = (1 if isinstance(min_resource, str) else min_resource) * reduction_factor**min_early_stopping_rate
        self.rule = {"kind": "halving", "min_step": first, "reduction": reduction_factor}


class HyperbandPruner(SuccessiveHalvingPruner):
    """Asynchronous successive halving in one bracket, which needs no `max_resource`."""

    def __init__(self, min_resource: int = 1, max_resource: int | str = "auto", reduction_factor: int = 3) -> None:
        super().__init__(min_resource, reduction_factor)


class ThresholdPruner(BasePruner):
    """Prunes a trial whose last report is NaN, or outside the bounds."""

    def __init__(self, lower: float | None = None, upper: float | None = None, n_warmup_steps: int = 0) -> None:
        self._bounds = (-math.inf if lower is None else lower, math.inf if upper is None else upper)
        self._warmup = n_warmup_steps

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        step, (lower, upper) = trial.last_step, self._bounds
        return step is not None and step >= self._warmup and not lower <= trial.intermediate_values[step] <= upper
