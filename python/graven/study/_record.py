"""Reading a study: its trials, its best, its space."""

from __future__ import annotations

import enum
import html
from collections.abc import Container
from functools import partial
from typing import TYPE_CHECKING, Any

from graven import _native, _values, distributions
from graven._display import Rows
from graven._place import Place
from graven.exceptions import InvalidInputError
from graven.trial._frozen import STATES, FrozenTrial, TrialState

if TYPE_CHECKING:
    import pandas


class StudyDirection(enum.IntEnum):
    MINIMIZE = 1
    MAXIMIZE = 2


class StudyRecord:
    """What the log has of a study. Each read sees every worker's trials."""

    def __init__(self, place: Place, name: str) -> None:
        self._place, self.name = place, name
        objectives = self._calls().facts()["objectives"]
        self.metric_names: list[str] = [objective["metric"] for objective in objectives]
        self.directions = [StudyDirection[objective["direction"].upper()] for objective in objectives]
        self._choices: dict[tuple[str, str], Any] = {}
        # The trials up to the first that has not ended, which cannot change, and the cursor after them.
        self._settled: tuple[list[FrozenTrial], str | None] = ([], None)

    def _calls(self) -> _native.Study:
        return _native.Study(self._place.connection(), self.name)

    @property
    def study_name(self) -> str:
        return self.name

    @property
    def direction(self) -> StudyDirection:
        self._need_one_objective("directions")
        return self.directions[0]

    @property
    def user_attrs(self) -> dict[str, Any]:
        return dict(self._calls().facts()["tags"])

    @property
    def space(self) -> dict[str, distributions.BaseDistribution]:
        """The ranges that the sampler draws from now."""
        return distributions.of_space(self._calls().facts()["space"]["parameters"])

    @property
    def trials(self) -> Rows[FrozenTrial]:
        return self.get_trials()

    def get_trials(self, deepcopy: bool = True, states: Container[TrialState] | None = None) -> Rows[FrozenTrial]:
        """The trials in these states, by number. They are shared between calls, whatever `deepcopy` says."""
        settled, cursor = self._settled
        later = [(cursor, self._freeze(facts)) for cursor, facts in self._calls().trials(cursor)]
        ended = next((at for at, (_, trial) in enumerate(later) if not trial.state.is_finished()), len(later))
        trials = settled + [trial for _, trial in later]
        if ended:
            self._settled = (trials[: len(settled) + ended], later[ended - 1][0])
        return Rows(trials if states is None else (one for one in trials if one.state in states), FrozenTrial._cells)

    @property
    def best_trials(self) -> Rows[FrozenTrial]:
        """The Pareto front: the trials that no other beats in every objective."""
        return Rows(map(self._freeze, self._calls().best_trials()), FrozenTrial._cells)

    @property
    def best_trial(self) -> FrozenTrial:
        self._need_one_objective("best_trials")
        for best in self.best_trials:
            return best
        raise InvalidInputError(f'study "{self.name}" has no completed trial yet')

    @property
    def best_value(self) -> float:
        return (self.best_trial.values or [])[0]

    @property
    def best_params(self) -> dict[str, Any]:
        return self.best_trial.params

    def top(self, n: int | None = None) -> Rows[dict[str, Any]]:
        """The leaderboard by the first objective: `run`, `number`, `value`, `params`, `metrics` and `model`."""
        return Rows((row | {"params": self._params(row["params"])} for row in self._calls().top(n)), _ranked_cells)

    def importance(self) -> dict[str, float]:
        """Each parameter's share in the variation of the first objective, largest first."""
        return {one["parameter"]: one["share"] for one in self._calls().importance()}

    def trials_dataframe(self, attrs: tuple[str, ...] | None = None) -> pandas.DataFrame:
        """A row for each trial, with Optuna's column names. `attrs` picks among them, as in `("value", "params")`."""
        frame = self.trials.to_pandas()
        parts = attrs or (
            "number",
            "value",
            "datetime_start",
            "datetime_complete",
            "duration",
            "params",
            "user_attrs",
            "state",
        )
        several = len(self.directions) > 1
        parts = tuple(("values" if several else "value") if part in ("value", "values") else part for part in parts)
        return frame[[name for part in parts for name in sorted(frame) if name == part or name.startswith(f"{part}_")]]

    def __repr__(self) -> str:
        return f"Study({self.name!r})"

    def _repr_html_(self) -> str:
        facts = self._calls().facts()
        counts = ", ".join(f"{facts[status]} {status}" for status in STATES if facts[status]) or "no trials"
        best = self.top() if len(self.directions) == 1 else self.best_trials
        return f"<p><b>{html.escape(self.name)}</b>: {counts}</p>{best._repr_html_()}"

    def _need_one_objective(self, instead: str) -> None:
        if len(self.directions) > 1:
            raise InvalidInputError(f'study "{self.name}" has several objectives', f"read `{instead}`")

    def _remember_choice(self, name: str, kept: object, choice: object) -> None:
        """So that this process gets its own objects back."""
        if isinstance(kept, str):
            self._choices[name, kept] = choice

    def _params(self, kept: dict[str, Any]) -> dict[str, Any]:
        known = self._choices
        return {
            name: known[name, one] if (name, one) in known else _values.from_param(one) for name, one in kept.items()
        }

    def _freeze(self, facts: dict[str, Any]) -> FrozenTrial:
        state, metrics = STATES[facts["status"]], facts["metrics"]
        has_values = state in (TrialState.COMPLETE, TrialState.PRUNED) and all(
            key in metrics for key in self.metric_names
        )
        return FrozenTrial(
            run=facts["run"],
            number=facts["number"],
            state=state,
            values=[float(metrics[key]) for key in self.metric_names] if has_values else None,
            params=self._params(facts["params"]),
            user_attrs=facts["tags"],
            times=(_values.time(facts["started"]), facts["ended"] and _values.time(facts["ended"])),
            reason=facts["reason"],
            reports=partial(_reports, self._place, facts["run"], self.metric_names[0], state),
            space=partial(_declared_space, self._place, self.name),
        )


def _ranked_cells(row: dict[str, Any]) -> dict[str, Any]:
    cells = {name: row[name] for name in ("number", "value", "model") if row[name] is not None}
    return cells | {f"params_{name}": value for name, value in row["params"].items()}


def _reports(place: Place, run: str, metric: str, state: TrialState) -> dict[int, float]:
    """A completed trial's last point is its value, and no report."""
    points = _native.series(place.connection(), run, metric)
    return dict(points[:-1] if state == TrialState.COMPLETE else points)


def _declared_space(place: Place, study: str) -> dict[str, distributions.BaseDistribution]:
    return distributions.of_space(_native.Study(place.connection(), study).declared_space())
