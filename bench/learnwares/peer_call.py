"""Runs `learnware`, at its defaults, in its own interpreter: `peer_call.py JOB INPUT.npz OUTPUT.json`."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from learnware.learnware import Learnware
from learnware.market import BaseUserInfo
from learnware.market.easy.searcher import EasyStatSearcher
from learnware.specification import RKMETableSpecification, Specification, generate_rkme_table_spec


def shelf(specifications: list[Any]) -> list[Any]:
    """A search by specification never runs a model, so these have none."""
    return [
        Learnware(str(at), {}, Specification(stat_spec={spec.type: spec}), "") for at, spec in enumerate(specifications)
    ]


def first_pick(searcher: Any, learnwares: list[Any], wanted: Any) -> Any:
    return searcher(learnwares, BaseUserInfo(stat_info={wanted.type: wanted})).get_single_results()[0].learnware


def rank(inputs: Any) -> list[list[int]]:
    """For each user, every owner, best first."""

    def specifications(role: str) -> list[Any]:
        count = sum(name.startswith(role) for name in inputs)
        return [generate_rkme_table_spec(inputs[f"{role}{at}"]) for at in range(count)]

    # Nothing here is timed, and on small tables threads only wait for each other.
    torch.set_num_threads(1)
    learnwares, users = shelf(specifications("owner")), specifications("user")
    searcher = EasyStatSearcher(organizer=None)
    # The public search cuts its list short, and a pick among some of the owners needs all of it.
    first = first_pick(searcher, learnwares, users[0])
    rankings = [searcher._search_by_rkme_spec_single(learnwares, user)[1] for user in users]
    if rankings[0][0] is not first:
        raise RuntimeError("the searcher's scan and its public result disagree")
    return [[int(learnware.id) for learnware in ranking] for ranking in rankings]


def sketch(inputs: Any) -> dict[str, Any]:
    rows, gamma = inputs["rows"], float(inputs["gamma"])
    # What torch loads on first use is not part of the time.
    generate_rkme_table_spec(rows[:500], gamma=gamma)
    started = time.perf_counter()
    spec = generate_rkme_table_spec(rows, gamma=gamma)
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "points": spec.get_z().tolist(), "weights": spec.get_beta().tolist()}


def search(inputs: Any) -> list[float]:
    """The seconds of each search. The specifications are filled in as `load` fills them."""
    rng = np.random.default_rng(0)
    points, columns = int(inputs["points"]), int(inputs["columns"])

    def made_up() -> Any:
        spec = RKMETableSpecification()
        spec.z = torch.from_numpy(rng.normal(size=columns) + rng.normal(size=(points, columns)))
        spec.beta = torch.from_numpy(rng.dirichlet(np.ones(points)))
        return spec

    learnwares = shelf([made_up() for _ in range(int(inputs["learnwares"]))])
    searcher = EasyStatSearcher(organizer=None)
    seconds = []
    for wanted in [made_up() for _ in range(int(inputs["searches"]))]:
        started = time.perf_counter()
        first_pick(searcher, learnwares, wanted)
        seconds.append(time.perf_counter() - started)
    return seconds


if __name__ == "__main__":
    job, source, destination = sys.argv[1:]
    result = {"rank": rank, "sketch": sketch, "search": search}[job](np.load(source))
    Path(destination).write_text(json.dumps(result))
