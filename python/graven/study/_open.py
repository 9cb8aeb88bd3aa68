"""Creating and finding studies."""

from __future__ import annotations

import itertools
import os
from collections.abc import Sequence
from typing import Any

from graven import _native, _place, _values
from graven._display import Rows
from graven._place import Place
from graven.exceptions import DuplicatedStudyError, InvalidInputError, NotFoundError
from graven.logging import logger
from graven.pruners import BasePruner, MedianPruner
from graven.study._record import StudyDirection
from graven.study._study import Sampler, Study, sampler_names


def create_study(
    name: str | None = None,
    *,
    direction: str | StudyDirection | None = None,
    directions: Sequence[str | StudyDirection] | None = None,
    sampler: Sampler | None = None,
    pruner: BasePruner | None = None,
    seed: int | None = None,
    metrics: Sequence[str] | None = None,
    top: int = 5,
    data: str | None = None,
    validation: str | None = None,
    from_study: str | None = None,
    warm_start: str | None = None,
    load_if_exists: bool | None = None,
    study_name: str | None = None,
    storage: object = None,
) -> Study:
    """Creates a study, or goes on with the one called `name`.

    Args:
        direction: "minimize", the default, or "maximize". `directions` has one for each of several objectives.
        sampler: a name such as "auto" or "tpe", a list of names to share out the trials, or a sampler object.
        pruner: by default, the worse half of the trials at each reported step is pruned.
        metrics: what the objectives are called; by default "value", or "value_0", "value_1" and so on.
        top: how many of the best trials keep what they leave in `trial.output`.
        data: the dataset version that trials find in `trial.data`; likewise `validation`.
        from_study: an earlier study, whose trials the sampler learns from and whose best are run first.
        warm_start: a model that trials find in `trial.warm_start`, or "best" for the study's best so far.
        load_if_exists: False refuses a name that is taken.
        study_name: Optuna's word for `name`, with its rule for a name that is taken: with `storage` it is refused,
            and without, the study is a new one with a number after its name.
        storage: only that. Studies are kept in graven's home or server.
    """
    place = _place.here()
    if name is None:
        name = _free_name(place, study_name, fresh=storage is None and not load_if_exists)
        load_if_exists = bool(load_if_exists)
    if load_if_exists is False and _exists(place, name):
        raise DuplicatedStudyError(f'study "{name}" exists', "pass load_if_exists=True to go on with it")
    if direction is None and directions is None and _exists(place, name):
        return load_study(name, sampler=sampler, pruner=pruner, warm_start=warm_start)
    objectives = _objectives(direction, directions, metrics)
    settings = {
        "samplers": sampler_names(sampler or "auto") or ["random"],
        "seed": getattr(sampler, "seed", None) if seed is None else int(seed),
        "pruner": (pruner or MedianPruner()).rule if len(objectives) == 1 else None,
        "stop": {},
        "top": top,
    }
    space = [] if from_study is None else _native.Study(place.connection(), from_study).declared_space()
    sources = {"data": data, "validation": validation, "from_study": from_study}
    _native.Study(place.connection(), name).open(
        {"objectives": objectives, "space": space, "settings": settings} | sources
    )
    logger.info('study "%s" is kept in %s', name, place.home or "the server's log")
    return Study(place, name, sampler, pruner, warm_start)


def load_study(
    name: str | None = None,
    *,
    sampler: Sampler | None = None,
    pruner: BasePruner | None = None,
    warm_start: str | None = None,
    study_name: str | None = None,
    storage: object = None,
) -> Study:
    """Opens a study, with the sampler and pruner that it has unless others are given.

    With no name, there must be just one study. `study_name` and `storage` are as in `create_study`.
    """
    names = [name or study_name] if name or study_name else get_all_study_names()
    if len(names) != 1:
        raise InvalidInputError(f"there are {len(names)} studies", "name the one to load")
    study = Study(_place.here(), str(names[0]), None, None, warm_start)
    if sampler is not None:
        study.sampler = sampler
    if pruner is not None:
        study.pruner = pruner
    return study


def list_studies() -> Rows[dict[str, Any]]:
    """Each study, as `graven study list --json` gives it."""
    return Rows(_native.studies(_place.here().connection()), _cells)


def get_all_study_names(storage: object = None) -> list[str]:
    return [facts["study"] for facts in list_studies()]


def _cells(facts: dict[str, Any]) -> dict[str, Any]:
    cells = {name: facts[name] for name in ("study", "completed", "pruned", "failed", "running")}
    return cells | {"best": facts["best"] and facts["best"]["value"]}


def _exists(place: Place, name: str) -> bool:
    try:
        _native.Study(place.connection(), name).declared_space()
    except NotFoundError:
        return False
    return True


def _free_name(place: Place, wanted: str | None, fresh: bool) -> str:
    if wanted is None:
        return f"{_values.script()[0].removesuffix('.py').replace('@', '_')}-{os.urandom(4).hex()}"
    names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not (fresh and _exists(place, name)))


def _objectives(
    direction: str | StudyDirection | None,
    directions: Sequence[str | StudyDirection] | None,
    metrics: Sequence[str] | None,
) -> list[dict[str, str]]:
    if direction is not None and directions is not None:
        raise InvalidInputError("give `direction` or `directions`, and not both")
    ways = [str(getattr(way, "name", way)).lower() for way in directions or [direction or "minimize"]]
    if not set(ways) <= {"minimize", "maximize"}:
        raise InvalidInputError(f'a direction is "minimize" or "maximize", and not one of {ways}')
    names = metrics or (["value"] if len(ways) == 1 else [f"value_{at}" for at in range(len(ways))])
    if len(set(names)) != len(ways):
        raise InvalidInputError("`metrics` needs a name of its own for each direction")
    return [{"metric": metric, "direction": way} for metric, way in zip(names, ways, strict=True)]
