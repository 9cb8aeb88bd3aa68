"""Trials whose parameters are settled. An objective can be called with one to repeat it."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, TypeVar

from graven.distributions import BaseDistribution
from graven.exceptions import InvalidInputError

_Choice = TypeVar("_Choice")


class TrialState(enum.IntEnum):
    RUNNING = 0
    COMPLETE = 1
    PRUNED = 2
    FAIL = 3
    WAITING = 4
    """Its process was lost, and the next one to work on the study runs it again."""

    def is_finished(self) -> bool:
        return self not in (TrialState.RUNNING, TrialState.WAITING)


STATES = {
    "running": TrialState.RUNNING,
    "completed": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "failed": TrialState.FAIL,
    "stopped": TrialState.FAIL,
    "waiting": TrialState.WAITING,
}


class BaseTrial:
    """What an objective calls. Here each parameter has its value already, and reports go nowhere."""

    params: dict[str, Any]
    user_attrs: dict[str, Any]

    def _settled(self, name: str) -> Any:
        if name not in self.params:
            raise InvalidInputError(f'the trial has no value for "{name}"')
        return self.params[name]

    def suggest_float(
        self, name: str, low: float, high: float, *, step: float | None = None, log: bool = False
    ) -> float:
        return float(self._settled(name))

    def suggest_int(self, name: str, low: int, high: int, step: int = 1, log: bool = False) -> int:
        return int(self._settled(name))

    def suggest_categorical(self, name: str, choices: Sequence[_Choice]) -> _Choice:
        value: _Choice = self._settled(name)
        return value

    def suggest_uniform(self, name: str, low: float, high: float) -> float:
        return self.suggest_float(name, low, high)

    def suggest_loguniform(self, name: str, low: float, high: float) -> float:
        return self.suggest_float(name, low, high, log=True)

    def suggest_discrete_uniform(self, name: str, low: float, high: float, q: float) -> float:
        return self.suggest_float(name, low, high, step=q)

    def report(self, value: float, step: int) -> None:
        pass

    def should_prune(self) -> bool:
        return False

    def set_user_attr(self, key: str, value: Any) -> None:
        self.user_attrs[key] = value


class FixedTrial(BaseTrial):
    """Calls an objective with parameters of your choice, outside any study."""

    def __init__(self, params: Mapping[str, Any], number: int = 0) -> None:
        self.params, self.user_attrs, self.number = dict(params), {}, number


class FrozenTrial(BaseTrial):
    """A trial as it stood when it was read."""

    def __init__(
        self,
        *,
        run: str,
        number: int,
        state: TrialState,
        values: list[float] | None,
        params: dict[str, Any],
        user_attrs: dict[str, Any],
        times: tuple[datetime, datetime | None],
        reason: str | None,
        reports: Callable[[], dict[int, float]],
        space: Callable[[], dict[str, BaseDistribution]],
    ) -> None:
        self.run = run
        """The id that `graven run show` and `get_run` take."""
        self.number, self.state, self.values, self.params, self.user_attrs = number, state, values, params, user_attrs
        self.datetime_start, self.datetime_complete = times
        self.reason = reason
        """Why it failed."""
        self._reports, self._space = reports, space

    @property
    def value(self) -> float | None:
        if self.values is not None and len(self.values) > 1:
            raise InvalidInputError("the trial has several objectives", "read `values`")
        return self.values[0] if self.values else None

    @property
    def duration(self) -> timedelta | None:
        return None if self.datetime_complete is None else self.datetime_complete - self.datetime_start

    @cached_property
    def intermediate_values(self) -> dict[int, float]:
        return self._reports()

    @property
    def last_step(self) -> int | None:
        return max(self.intermediate_values, default=None)

    @cached_property
    def distributions(self) -> dict[str, BaseDistribution]:
        return {name: among for name, among in self._space().items() if name in self.params}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FrozenTrial) and (self.run, self.state) == (other.run, other.state)

    def __hash__(self) -> int:
        return hash(self.run)

    def __repr__(self) -> str:
        return f"FrozenTrial(number={self.number}, state={self.state.name}, values={self.values}, params={self.params})"

    def _cells(self) -> dict[str, Any]:
        """Named as in Optuna's `trials_dataframe`."""
        values: Sequence[float | None] = self.values or [None]
        cells: dict[str, Any] = {"number": self.number}
        cells |= {"value": values[0]} if len(values) == 1 else {f"values_{at}": one for at, one in enumerate(values)}
        cells |= {name: getattr(self, name) for name in ("datetime_start", "datetime_complete", "duration")}
        for part in ("params", "user_attrs"):
            cells |= {f"{part}_{name}": value for name, value in sorted(getattr(self, part).items())}
        return cells | {"state": self.state.name}
