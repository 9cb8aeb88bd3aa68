"""From a table to a registered model."""

from __future__ import annotations

import json
import numbers
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from graven import _frames, _native, _place, models
from graven.exceptions import InvalidInputError, RejectedError
from graven.models import Model

Budget = float | str | timedelta | None


def fit(
    data: object,
    target: object,
    *,
    budget: Budget = None,
    trials: int | None = None,
    name: str | None = None,
    task: str | None = None,
    metric: str | None = None,
    features: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    validation: object = None,
    top: int = 5,
    require: str | Iterable[str] = (),
    seed: int = 0,
    threads: int | None = None,
    concurrency: int | None = None,
    operators: str | Iterable[str] = (),
    pipeline: str | None = None,
) -> Model:
    """Versions a table, tunes a model on it, tests it on rows that tuning never saw, and registers it.

    `data` is a path, a pandas, polars or pyarrow frame, or an array. `target` is a column's name or a label for each
    row. `budget` is seconds or a text such as `"2m"`; it is 10 s, or an hour with `trials`. `validation` is a table,
    or a pair of a table and its labels. If a condition in `require`, such as `"accuracy>=0.9"`, does not hold, the
    data and the model are discarded and `RejectedError` is raised.

    `operators` names those that may be used, and `pipeline` writes one out, as in `"impute > scale > linear(l2=1)"`.
    `concurrency` is how many folds train at once on the `threads`.
    """
    table, column = _frames.labelled(data, target)
    if column is None:
        raise InvalidInputError("there is no target", "give a column's name, or a label for each row")
    held_out = validation_table(validation, column)
    columns = {"features": _frames.listed(features), "ignore": _frames.listed(ignore)}
    asked = {"target": column, "task": task, "metric": metric, **columns, **effort(budget, trials, seed, threads)}
    asked["concurrency"] = None if concurrency is None else whole("concurrency", concurrency, 1, 4096)
    asked.update(operators=_frames.listed(operators), pipeline=pipeline)
    recording = {"name": name, "numbered": _frames.is_numbered(data), "require": _frames.listed(require)}
    place = _place.here()
    report = _native.fit(place.connection(), table, held_out, asked, {**recording, "top": whole("top", top, 1, 1000)})
    if not report["passed"]:
        missed = (f"{check['condition']} (it is {check['value']})" for check in report["checks"] if not check["held"])
        raise RejectedError(
            f"the gate failed: {'; '.join(missed)}",
            f"the data and the model were discarded; the trials are in study {report['study']}",
        )
    # Any command in it is an operator that this call named, and has run already.
    model = Model(place, _native.model(place.connection(), report["model"]), allow_commands=True)
    model.notes = report["notes"]
    if model.task != "regression" and isinstance(table, _native.Frame):
        _keep_labels(model, table, column)
    return model


def effort(budget: Budget, trials: int | None, seed: int, threads: int | None) -> dict[str, Any]:
    seconds = budget.total_seconds() if isinstance(budget, timedelta) else budget
    return {
        "budget": None if seconds is None else str(seconds),
        "trials": None if trials is None else whole("trials", trials, 1, 2**32 - 1),
        "seed": whole("seed", seed, 0, 2**63 - 1),
        "threads": None if threads is None else whole("threads", threads, 1, 4096),
    }


def whole(name: str, value: object, least: int, most: int) -> int:
    if not (isinstance(value, numbers.Integral) and least <= int(value) <= most):
        raise InvalidInputError(f"{name} is {value!r}", f"give a whole number from {least} to {most}")
    return int(value)


def validation_table(given: object, target: str | None) -> _frames.Table | None:
    if isinstance(given, tuple) and len(given) == 2:
        return _frames.labelled(given[0], given[1], called=target)[0]
    return None if given is None else _frames.table(given)


def _keep_labels(model: Model, frame: _native.Frame, target: str) -> None:
    """A class's name is the same for 1, 1.0 and "1", so the model's metadata says which it was."""
    texts, were_strings = _native.given_labels(frame, target, model._class_names)
    labels = json.dumps(texts if were_strings else models.spelt(texts))
    if labels != json.dumps(models.spelt(model._class_names)):
        _native.describe_model(model._place.connection(), model.ref, {models.LABELS: labels})
        model.metadata[models.LABELS] = labels
