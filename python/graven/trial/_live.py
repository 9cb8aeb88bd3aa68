"""A trial that is running in this process."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from graven import _native, _values
from graven.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from graven.exceptions import InvalidInputError
from graven.trial._frozen import STATES, BaseTrial, FrozenTrial, TrialState

if TYPE_CHECKING:
    from tempfile import TemporaryDirectory

    from graven.study import Study

_Choice = TypeVar("_Choice")


class Trial(BaseTrial):
    """Asks for parameters as the objective needs them. The study's space is worked out from these calls."""

    def __init__(self, study: Study, native: _native.Trial) -> None:
        self.study, self._native = study, native
        self.params, self.user_attrs = {}, {}
        self.distributions: dict[str, BaseDistribution] = {}
        self.datetime_start = datetime.now()
        self._reports: dict[int, float] = {}
        self._relative: dict[str, Any] = {}
        self._folders: list[TemporaryDirectory[str]] = []
        self._end: tuple[dict[str, Any], list[float], datetime] | None = None

    def __reduce__(self) -> NoReturn:
        raise TypeError("a running trial stays in its process; pass on its `params`, or the study")

    @property
    def run(self) -> str:
        """The id that `graven run show` and `get_run` take."""
        return self._native.id

    @cached_property
    def number(self) -> int:
        """Its place in the study, from 0."""
        return self._native.number()

    def suggest_float(
        self, name: str, low: float, high: float, *, step: float | None = None, log: bool = False
    ) -> float:
        """A float from `low` to `high`, both included: any, on a log scale, or in steps."""
        among = FloatDistribution(low, high, log, step)
        return self._keep(name, among, float(self._native.suggest_float(name, among, self._choose(name, among))))

    def suggest_int(self, name: str, low: int, high: int, step: int = 1, log: bool = False) -> int:
        """An integer from `low` to `high`, both included."""
        among = IntDistribution(int(low), int(high), log, int(step))
        return self._keep(name, among, int(self._native.suggest_int(name, among, self._choose(name, among))))

    def suggest_categorical(self, name: str, choices: Sequence[_Choice]) -> _Choice:
        """One of the choices, which may be any objects that their `repr` tells apart."""
        among, kept = CategoricalDistribution(tuple(choices)), dict[tuple[bool, _values.Param], _Choice]()
        for choice in among.choices:
            text = _values.param(choice)
            other = kept.setdefault((isinstance(text, bool), text), choice)
            if other is not choice and isinstance(text, str) and text.startswith("<") and other != choice:
                raise InvalidInputError(
                    f'two choices of "{name}" read {text}', "suggest a name, and look the object up"
                )
        value = self._native.suggest_choice(name, [text for _, text in kept], self._choose(name, among))
        choice = kept.get((isinstance(value, bool), value), self.params.get(name, value))
        self.study._remember_choice(name, value, choice)
        return self._keep(name, among, choice)

    def _suggest(self, name: str, among: BaseDistribution) -> None:
        if isinstance(among, CategoricalDistribution):
            self.suggest_categorical(name, among.choices)
        elif isinstance(among, IntDistribution):
            self.suggest_int(name, among.low, among.high, among.step, among.log)
        else:
            self.suggest_float(name, among.low, among.high, step=among.step, log=among.log)

    def _choose(self, name: str, among: BaseDistribution) -> _values.Param | None:
        """The value from a sampler class, if the study has one and the trial has none yet."""
        sampler = self.study._own_sampler
        if sampler is None or self._native.has(name):
            return None
        if name in self._relative:
            return _values.param(self._relative[name])
        return _values.param(sampler.sample_independent(self.study, self._frozen(), name, among))

    def _keep(self, name: str, among: BaseDistribution, value: _Choice) -> _Choice:
        self.params[name] = value
        self.distributions.setdefault(name, among)
        return value

    def report(self, value: float, step: int) -> None:
        """Records the objective's value part of the way, for `should_prune`."""
        self._reports[step] = self._native.report(None, value, step)

    def log(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        """Records other metrics, by which trials can be ranked and filtered too."""
        for key, value in metrics.items():
            self._native.report(key, value, step)

    def should_prune(self) -> bool:
        """Whether the study's pruner would end the trial now. If so, raise `TrialPruned`."""
        pruner = self.study._own_pruner
        if pruner is not None:
            return bool(pruner.prune(self.study, self._frozen()))
        is_due = (len(self._reports) - 1) % getattr(self.study.pruner, "interval_steps", 1) == 0
        return is_due and self._native.should_prune()

    def set_user_attr(self, key: str, value: Any) -> None:
        """Records any JSON with the trial, as a tag of its run."""
        self._native.tag({key: _values.tag(value)})
        self.user_attrs[key] = value

    @cached_property
    def output(self) -> Path:
        """An empty folder. What the trial leaves there is its model, which is kept while it is in the top N."""
        return self._folder()

    @cached_property
    def warm_start(self) -> Path | None:
        """A folder with the model to begin from, if there is one."""
        if self._native.warm_start is None:
            return None
        folder = self._folder()
        self.study._calls().restore_model(self._native.warm_start, folder)
        return folder

    @property
    def data(self) -> Path | None:
        """A folder with the study's training data, which its trials share and must not change."""
        return self.study._data(validation=False)

    @property
    def validation(self) -> Path | None:
        """Like `data`, for the validation data."""
        return self.study._data(validation=True)

    def _folder(self) -> Path:
        from tempfile import TemporaryDirectory

        self._folders.append(TemporaryDirectory(prefix="graven-"))
        return Path(self._folders[-1].name)

    def _start(self) -> None:
        if (sampler := self.study._own_sampler) is not None:
            frozen = self._frozen()
            sampler.before_trial(self.study, frozen)
            space = sampler.infer_relative_search_space(self.study, frozen)
            self._relative = sampler.sample_relative(self.study, frozen, space)

    def _finish(self, outcome: dict[str, Any], values: list[float]) -> dict[str, Any]:
        left = "output" in self.__dict__ and bool(os.listdir(self.output))
        outcome = self._native.end(outcome, values, self.output if left else None)
        self._end = (outcome, values, datetime.now())
        for folder in self._folders:
            folder.cleanup()
        if (sampler := self.study._own_sampler) is not None:
            frozen = self._frozen()
            sampler.after_trial(self.study, frozen, frozen.state, frozen.values)
        return outcome

    def _frozen(self) -> FrozenTrial:
        outcome, values, ended = self._end or ({"status": "running"}, [], None)
        state = STATES[outcome["status"]]
        last = list(self._reports.values())[-1:]
        return FrozenTrial(
            run=self.run,
            number=self.number,
            state=state,
            values={TrialState.COMPLETE: values, TrialState.PRUNED: last}.get(state) or None,
            params=dict(self.params),
            user_attrs=dict(self.user_attrs),
            times=(self.datetime_start, ended),
            reason=outcome.get("reason"),
            reports=self._reports.copy,
            space=self.distributions.copy,
        )
