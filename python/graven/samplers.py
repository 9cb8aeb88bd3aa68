"""What chooses a trial's parameters: one of graven's samplers, or a class of your own.

The built-in ones go by Optuna's names and take its options. They are graven's own methods, which heed only `seed`.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from graven.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from graven.exceptions import InvalidInputError

if TYPE_CHECKING:
    from graven.study import Study
    from graven.trial import FrozenTrial, TrialState


class BaseSampler:
    """Subclass this, and override `sample_independent`, or the two relative methods to choose values together."""

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        """The parameters that `sample_relative` is to choose."""
        return study.space

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """Called once as a trial starts."""
        return {}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """Called for each parameter that `sample_relative` left out. By default, it is drawn at random."""
        return _draw(random.Random(), param_distribution)

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        """Called before `sample_relative`."""

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        """Called once a trial has ended."""


class BuiltInSampler(BaseSampler):
    """Runs in graven itself. Its own methods, which a class of yours may fall back on, draw at random."""

    name: ClassVar[str]

    def __init__(self, seed: int | None = None, **options: object) -> None:
        if options.get("constraints_func") is not None:
            raise InvalidInputError("samplers take no constraints", "raise TrialPruned where one is broken")
        self.seed = None if seed is None else int(seed)
        self._random = random.Random(self.seed)

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        return _draw(self._random, param_distribution)


class AutoSampler(BuiltInSampler):
    """The default: a Gaussian process while it pays, and TPE beyond that."""

    name = "auto"


class TPESampler(BuiltInSampler):
    name = "tpe"


class GPSampler(BuiltInSampler):
    name = "gp"


class CmaEsSampler(BuiltInSampler):
    name = "cmaes"


class NSGAIISampler(BuiltInSampler):
    name = "evolution"


class QMCSampler(BuiltInSampler):
    name = "sobol"


class BruteForceSampler(BuiltInSampler):
    name = "grid"


class RandomSampler(BuiltInSampler):
    name = "random"


class GridSampler(BaseSampler):
    """Tries every combination of the given values once, by trial number, and then stops the study."""

    def __init__(self, search_space: Mapping[str, Sequence[Any]], seed: int | None = None) -> None:
        self._points = [
            dict(zip(search_space, values, strict=True)) for values in itertools.product(*search_space.values())
        ]
        random.Random(seed or 0).shuffle(self._points)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if trial.number + 1 >= len(self._points):
            study.stop()
        return self._points[trial.number % len(self._points)]

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        raise InvalidInputError(f'parameter "{param_name}" is not in the grid')


def _draw(source: random.Random, among: BaseDistribution) -> Any:
    if isinstance(among, CategoricalDistribution):
        return source.choice(among.choices)
    if among.log:
        slack = 0.5 if isinstance(among, IntDistribution) else 0
        value = math.exp(source.uniform(math.log(among.low - slack), math.log(among.high + slack)))
        return min(max(round(value) if slack else value, among.low), among.high)
    if among.step is None:
        return source.uniform(among.low, among.high)
    return min(
        among.low + among.step * source.randint(0, int((among.high - among.low) / among.step + 1e-9)), among.high
    )
