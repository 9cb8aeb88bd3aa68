"""How an execution of a pipeline went."""

from __future__ import annotations

import html
from typing import Any, NamedTuple

from graven import _values
from graven._display import Rows


class Step(NamedTuple):
    """A step's part in an execution."""

    name: str
    status: str
    run: str | None
    """For `graven.get_run`, which has its metrics."""
    commit: str | None
    """The temporary commit, if it changed the data."""


class Check(NamedTuple):
    """A condition of the gate, beside the numbers that decided it."""

    condition: str
    value: float | None
    bound: float | None
    held: bool


class Execution:
    """An execution as the log had it when it was read."""

    def __init__(self, facts: dict[str, Any], steps: list[dict[str, Any]]) -> None:
        self.id: str = facts["execution"]
        self.pipeline: str = facts["pipeline"]
        self.status: str = facts["status"]
        """`merged`, or `completed` if it versions no data; else `discarded`, `failed` or `running`."""
        self.passed = self.status in ("merged", "completed")
        self.reason: str | None = facts["reason"]
        self.params: dict[str, Any] = {name: _values.from_param(value) for name, value in facts["params"].items()}
        self.started = _values.time(facts["started"])
        self.commit: str | None = facts["commit"]
        """Main's, after the merge."""
        self.model: str | None = facts["model"]
        """The `NAME@VERSION` that it registered."""
        self.steps = Rows(map(_step, steps), Step._asdict)
        evaluation = facts["evaluation"] or {"metrics": {}, "checks": []}
        self.metrics: dict[str, float] = {key: float(value) for key, value in evaluation["metrics"].items()}
        """Those of the step that evaluates."""
        self.checks = Rows(map(_check, evaluation["checks"]), Check._asdict)

    def _cells(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("id", "status", "started", "commit", "model", "reason")}

    def __repr__(self) -> str:
        outcome = self.reason or self.model
        return f"<Execution {self.id} of {self.pipeline}, {self.status}{f': {outcome}' if outcome else ''}>"

    def _repr_html_(self) -> str:
        tables = "".join(rows._repr_html_() for rows in (self.steps, self.checks) if rows)
        return f"<pre>{html.escape(repr(self)[1:-1])}</pre>{tables}"


def _step(facts: dict[str, Any]) -> Step:
    run = facts["run"] or {"status": "pending", "run": None}
    return Step(facts["name"], run["status"], run["run"], facts["commit"])


def _check(facts: dict[str, Any]) -> Check:
    value, bound = (None if facts[key] is None else float(facts[key]) for key in ("value", "bound"))
    return Check(facts["condition"], value, bound, facts["held"])
