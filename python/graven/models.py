"""Registered models: finding them, and predicting with them."""

from __future__ import annotations

import html
import json
import os
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy

from graven import _frames, _native, _place, _values
from graven._display import Rows
from graven._place import Place
from graven.exceptions import InvalidInputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

LABELS = "labels"
"""The key in a model's metadata for labels that its classes' names do not spell, as JSON."""


class Model:
    """One version of a registered model. Its files are fetched at the first prediction, and then kept."""

    def __init__(self, place: Place, facts: dict[str, Any], allow_commands: bool = False) -> None:
        self._place, self._allow_commands = place, allow_commands
        table = facts["table"] or {}
        self.ref: str = facts["model"]
        """NAME@VERSION."""
        self.name: str = facts["name"]
        self.version: int = facts["version"]
        self.created = _values.time(facts["created"])
        self.metrics: dict[str, float] = {key: float(value) for key, value in facts["metrics"].items()}
        self.metadata: dict[str, Any] = facts["metadata"]
        self.tags: list[str] = facts["tags"]
        self.aliases: list[str] = facts["aliases"]
        self.study: str | None = facts["study"]
        self.execution: str | None = facts["execution"]
        self.dataset: str | None = (facts["trained_on"] or {}).get("dataset")
        self.target: str | None = table.get("target")
        self.task: str | None = table.get("task")
        self.metric: str | None = table.get("metric")
        self.score = self.metrics.get(self.metric or "")
        """Its `metric` on rows that tuning never saw."""
        self.notes: list[str] = []
        """What the call that made it left out or guessed."""
        self._columns = [name for name in table.get("columns", ()) if name != self.target]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_predictor"}

    def __repr__(self) -> str:
        return f"Model({self.ref!r}, metrics={self.metrics})"

    def _repr_html_(self) -> str:
        summary = Rows([self], Model._cells)._repr_html_()
        notes = "".join(f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(note)}</p>' for note in self.notes)
        return summary + notes + (self.leaderboard._repr_html_() if self.study else "")

    def _cells(self) -> dict[str, Any]:
        return {"model": self.ref, "aliases": ", ".join(self.aliases), "created": self.created, **self.metrics}

    @cached_property
    def _predictor(self) -> _native.Predictor:
        return _native.Predictor.fetch(self._place.connection(), self.ref, self._allow_commands)

    @cached_property
    def _class_names(self) -> list[str]:
        return self._predictor.classes()

    @property
    def features(self) -> list[str]:
        """The columns that a table must have."""
        return self._predictor.features()

    @property
    def classes(self) -> NDArray[Any]:
        """The labels, in the order of `predict_proba`'s columns. Empty for a regression."""
        return self._labels(self._class_names)

    @property
    def leaderboard(self) -> Rows[dict[str, Any]]:
        """The best trials of the study that made it."""
        top = _native.leaderboard(self._place.connection(), self.study) if self.study else []
        return Rows(top, lambda row: {"trial": row["number"], self.metric or "value": row["value"], **row["params"]})

    def predict(self, data: object) -> NDArray[Any]:
        """A label or a value for each row of a file, a data frame or an array."""
        classes, numbers = self._run(data)
        return self._labels(classes)[numbers.argmax(axis=1)] if classes else numbers

    def predict_proba(self, data: object) -> NDArray[numpy.float64]:
        """For each row, the probability of each of `classes`."""
        classes, numbers = self._run(data)
        if not classes:
            raise InvalidInputError(f"{self.ref} predicts quantities, which have no probabilities", "call predict")
        return numbers

    def set_alias(self, alias: str, reason: str | None = None) -> None:
        """Points an alias, such as `production`, at this version."""
        self._move(alias, False, reason)

    def remove_alias(self, alias: str, reason: str | None = None) -> None:
        self._move(alias, True, reason)

    def deploy(self, alias: str = "production", reason: str | None = None) -> None:
        """Checks that this version can be served, and points the alias at it."""
        _native.deploy_model(self._place.connection(), self.ref, alias, reason)
        self._read_aliases()

    def rollback(self, alias: str = "production", reason: str | None = None) -> Model:
        """Deploys the version of this name that the alias named before, and returns it."""
        earlier = _native.roll_back_model(self._place.connection(), self.name, alias, reason)
        self._read_aliases()
        return Model(self._place, _native.model(self._place.connection(), earlier), self._allow_commands)

    def download(self, folder: str | os.PathLike[str]) -> None:
        """Writes its files into a new or empty folder."""
        _native.download_model(self._place.connection(), self.ref, folder)

    def _move(self, alias: str, remove: bool, reason: str | None) -> None:
        _native.move_alias(self._place.connection(), self.ref, alias, remove, reason)
        self._read_aliases()

    def _read_aliases(self) -> None:
        self.aliases = _native.model(self._place.connection(), self.ref)["aliases"]

    def _run(self, data: object) -> tuple[list[str], NDArray[numpy.float64]]:
        self._class_names, numbers = run(self._predictor, _frames.table(data, self._columns or None), None)
        return self._class_names, numbers

    def _labels(self, classes: list[str]) -> NDArray[Any]:
        labels = json.loads(self.metadata[LABELS]) if LABELS in self.metadata else spelt(classes)
        return numpy.array(labels, dtype=object if labels and isinstance(labels[0], str) else None)


def run(
    predictor: _native.Predictor, table: _frames.Table, threads: int | None
) -> tuple[list[str], NDArray[numpy.float64]]:
    """The classes and each row's probabilities, or no classes and each row's value."""
    classes, raw = predictor.predict(table, threads)
    numbers = numpy.frombuffer(raw, dtype=numpy.float64).copy()
    return classes, numbers.reshape(-1, len(classes)) if classes else numbers


def spelt(texts: list[str]) -> list[Any]:
    """The booleans or the numbers that all of these spell, or else the texts."""
    try:
        values = [json.loads(text) for text in texts]
    except ValueError:
        return texts
    kinds = set(map(type, values))
    return values if kinds == {bool} or kinds <= {int, float} else texts


def load_model(model: str, *, allow_commands: bool = False) -> Model:
    """`NAME@3`, `NAME@alias`, or `NAME`: its `production` alias if it has one, else its newest version.

    `allow_commands` lets a model run its own predict command on this machine.
    """
    place = _place.here()
    return Model(place, _native.model(place.connection(), model), allow_commands)


def list_models(
    name: str | None = None,
    *,
    text: str = "",
    tags: str | Iterable[str] = (),
    where: str | Iterable[str] = (),
    sort: str | None = None,
    reverse: bool = False,
    limit: int | None = None,
) -> Rows[Model]:
    """The versions that have these words and tags and meet conditions such as `"accuracy > 0.9"`."""
    place = _place.here()
    wanted = {"name": name, "text": text, "tags": _frames.listed(tags), "filters": _frames.listed(where)}
    found = _native.models(place.connection(), {**wanted, "sort": sort, "reverse": reverse, "limit": limit})
    return Rows((Model(place, facts) for facts in found), Model._cells)
