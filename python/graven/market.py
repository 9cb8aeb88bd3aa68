"""Publishing models, and finding and reusing other people's. Tables stay on this machine.

The market is the home's or server's own, unless `market=` or `GRAVEN_MARKET_URL` names someone else's, whose token is
in `GRAVEN_MARKET_TOKEN`.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from graven import _fit, _frames, _native, _place
from graven._display import Rows
from graven.exceptions import InvalidInputError
from graven.models import Model

__all__ = ["Findings", "Hit", "Offer", "publish", "reuse", "search"]

_Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Offer:
    """A model that is on the market."""

    learnware: str
    island: str
    model: str
    version: int
    founded: bool
    replaced: str | None
    scores: dict[str, float]
    held_out: bool
    notes: list[str]


@dataclass(frozen=True)
class Hit:
    """A learnware that a search found. A higher `score` is better; `metrics` are on your rows, if it was tested."""

    learnware: str
    model: str
    score: float
    description: str
    tags: list[str]
    island: str | None
    needs: list[str]
    metrics: dict[str, float] | None

    def _cells(self) -> dict[str, Any]:
        cells = {"learnware": self.learnware, "model": self.model, "score": self.score, **(self.metrics or {})}
        return cells | {"tags": ", ".join(self.tags), "description": self.description}


class Findings(Rows[Hit]):
    """The hits, best first. `mixture` has weights for `reuse`."""

    def __init__(self, facts: dict[str, Any]) -> None:
        super().__init__((_record(Hit, hit) for hit in facts["results"]), Hit._cells)
        self.island: str | None = facts["island"]
        self.method: str = facts["method"]
        self.good_fit: bool = facts["good_fit"]
        self.mixture: dict[str, float] = {part["learnware"]: part["weight"] for part in facts["mixture"]}
        self.notes: list[str] = facts["notes"]


def publish(
    model: Model | _Path,
    data: object,
    target: object = None,
    *,
    tags: str | Iterable[str] = (),
    description: str = "",
    island: str | None = None,
    validation: object = None,
    new: bool = False,
    replaces: str | None = None,
    kind: str | None = None,
    ignore: str | Iterable[str] = (),
    spec: _Path | None = None,
    allow_commands: bool = False,
    market: str | None = None,
) -> Offer:
    """Offers a model with a sketch of `data`. Raises `RejectedError` if it fails the quality check.

    `model` is a `Model`, a registered model's name, or the `Path` of an .onnx file or a model folder.
    """
    if new and replaces:
        raise InvalidInputError("a new learnware replaces none", "leave out new or replaces")
    place, own = (model._place, model.target) if isinstance(model, Model) else (_place.here(), None)
    table, column = _frames.labelled(data, target, called=own)
    named = model.ref if isinstance(model, Model) else os.fspath(model)
    asked = {
        "model": named,
        "is_path": isinstance(model, os.PathLike) or "/" in named or named.endswith(".onnx"),
        "target": column,
        "tags": _frames.listed(tags),
        "description": description,
        "island": island,
        "new": new,
        "replaces": replaces,
        "sketching": _sketching(kind, ignore, spec),
        "commands": allow_commands,
    }
    held_out = _fit.validation_table(validation, column or own)
    return _record(Offer, _native.market_publish(place.connection(), market, table, held_out, asked))


def search(
    text: str = "",
    *,
    tags: str | Iterable[str] = (),
    data: object = None,
    target: object = None,
    share_spec: bool = False,
    kind: str | None = None,
    ignore: str | Iterable[str] = (),
    spec: _Path | None = None,
    island: str | None = None,
    n: int = 10,
    allow_commands: bool = False,
    market: str | None = None,
) -> Findings:
    """Finds models by words and tags, or by testing them here on `data`. Only `share_spec` sends a sketch of it."""
    table, column = _rows(data, target)
    asked = {
        "text": text,
        "tags": _frames.listed(tags),
        "target": column,
        "share_spec": share_spec,
        "sketching": _sketching(kind, ignore, spec),
        "island": island,
        "n": _fit.whole("n", n, 1, 100),
        "commands": allow_commands,
    }
    return Findings(_native.market_search(_place.here().connection(), market, table, asked))


def reuse(
    learnwares: str | Hit | Iterable[str | Hit] | Mapping[str, float],
    *,
    data: object = None,
    target: object = None,
    method: str | None = None,
    name: str | None = None,
    seed: int = 0,
    allow_commands: bool = False,
    market: str | None = None,
) -> Model:
    """Registers a model made of one learnware, several, or a mapping to their weights, adapted to labelled `data`."""
    if isinstance(learnwares, Mapping):
        parts: list[tuple[str, float | None]] = [(id, float(weight)) for id, weight in learnwares.items()]
    else:
        several = [learnwares] if isinstance(learnwares, str | Hit) else learnwares
        parts = [(one.learnware if isinstance(one, Hit) else one, None) for one in several]
    if not parts:
        raise InvalidInputError("there is no learnware to reuse", "give a hit of a search, or its id")
    place, (table, column) = _place.here(), _rows(data, target)
    asked = {"learnwares": parts, "target": column, "method": method, "name": name, "commands": allow_commands}
    seed = _fit.whole("seed", seed, 0, 2**63 - 1)
    reused = _native.market_reuse(place.connection(), market, table, {**asked, "seed": seed})
    model = Model(place, _native.model(place.connection(), reused["model"]), allow_commands)
    model.notes = reused["notes"]
    return model


def _rows(data: object, target: object) -> tuple[_frames.Table | None, str | None]:
    if data is None and target is not None:
        raise InvalidInputError("there is a target but no table", "give data too")
    return (None, None) if data is None else _frames.labelled(data, target)


def _sketching(kind: str | None, ignore: str | Iterable[str], spec: _Path | None) -> dict[str, Any]:
    if spec is not None and kind is not None:
        raise InvalidInputError("a given sketch has its own kind", "leave out kind or spec")
    return {"kind": kind, "ignore": _frames.listed(ignore), "spec": None if spec is None else os.fspath(spec)}


_Record = TypeVar("_Record", Offer, Hit)


def _record(kind: type[_Record], facts: dict[str, Any]) -> _Record:
    return kind(**{field.name: facts[field.name] for field in fields(kind)})
