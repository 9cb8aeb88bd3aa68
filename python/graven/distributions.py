"""The ranges that a trial asks for, as a sampler class and `Study.ask` see them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from graven import _values


class FloatDistribution(NamedTuple):
    low: float
    high: float
    log: bool = False
    step: float | None = None


class IntDistribution(NamedTuple):
    low: int
    high: int
    log: bool = False
    step: int = 1


class CategoricalDistribution(NamedTuple):
    choices: Sequence[Any]


BaseDistribution = FloatDistribution | IntDistribution | CategoricalDistribution


def of_space(space: list[dict[str, Any]]) -> dict[str, BaseDistribution]:
    """The distribution of each parameter of a recorded space."""

    def one(own: dict[str, Any]) -> BaseDistribution:
        if own["type"] == "choice":
            return CategoricalDistribution(tuple(map(_values.from_param, own["choices"])))
        if own["type"] == "int":
            return IntDistribution(own["min"], own["max"], own["log"], own["step"])
        return FloatDistribution(own["min"], own["max"], own["log"], own.get("step"))

    return {own["name"]: one(own) for own in space}
