"""Building a sketch and searching an island, beside `learnware`; and publishing as the island grows.

Both sides sketch the same 50,000 rows of 30 standardised columns, held in memory, once for the peer's kernel and once
for a median-distance one. MMD² is exact. Both search in process, for the best single learnwares and a mixture, among
sketches of one shape. The peer's scan is linear, so it is measured up to 10,000 learnwares and extrapolated beyond.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from build import release
from comparison import Comparison
from learnwares import peer

COLUMNS, CLUSTERS = 30, 12
PEER_GAMMA = 0.1
PEER_SEARCHES = 3
LARGE = 10_000
"""Searches have a target from this many learnwares up."""
SEARCH_MILLISECONDS = 50
STEADY = 0.8
"""Publishing counts as no slower down to this ratio, which leaves room for the noise of a disk."""
BLOCK = 500

Matrix = NDArray[np.float64]


def options(parser: argparse.ArgumentParser) -> None:
    peer.add_option(parser)
    parser.add_argument("--only", choices=["sketch", "island"], help="measure just this part")
    parser.add_argument("--sketch", type=Path, help="the built example `sketch`; by default a release build is made")
    parser.add_argument("--island", type=Path, help="the built example `market`; by default a release build is made")
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, 100_000], metavar="LEARNWARES")
    parser.add_argument("--seed", type=int, default=0)


def run(args: argparse.Namespace) -> list[Comparison]:
    return [row for part in (sketch, island) if args.only in (None, part.__name__) for row in part(args)]


def output(*command: str | Path) -> list[Any]:
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in printed.splitlines()]


def clustered(count: int, seed: int) -> Matrix:
    """Clusters of unequal size and spread."""
    rng = np.random.default_rng(seed)
    cluster = rng.choice(CLUSTERS, count, p=rng.dirichlet(np.full(CLUSTERS, 2)))
    centres, spreads = rng.normal(size=(CLUSTERS, COLUMNS)), rng.uniform(0.3, 1.2, (CLUSTERS, COLUMNS))
    rows = centres[cluster] + spreads[cluster] * rng.normal(size=(count, COLUMNS))
    return np.asarray(np.round((rows - rows.mean(axis=0)) / rows.std(axis=0), 6))


def inner(left: Matrix, left_weights: Matrix, right: Matrix, right_weights: Matrix, gamma: float) -> float:
    """Of two kernel mean embeddings, under exp(-gamma * distance²)."""
    left_norms, right_norms = (gamma * (side**2).sum(axis=1, keepdims=True) for side in (left, right))
    # With these columns added, one product gives the exponents.
    left = np.hstack([2 * gamma * left, -left_norms, np.ones_like(left_norms)])
    right = np.hstack([right, np.ones_like(right_norms), -right_norms])
    blocks = (slice(at, at + BLOCK) for at in range(0, len(left), BLOCK))
    return float(sum(left_weights[block] @ np.exp(left[block] @ right.T) @ right_weights for block in blocks))


def squared_mmds(rows: Matrix, sketches: list[Any], gamma: float) -> list[float]:
    data = rows, np.full(len(rows), 1 / len(rows))
    own = inner(*data, *data, gamma)
    embeddings = [(np.array(each["points"]), np.array(each["weights"])) for each in sketches]
    return [own - 2 * inner(*each, *data, gamma) + inner(*each, *each, gamma) for each in embeddings]


def sketch(args: argparse.Namespace) -> list[Comparison]:
    program = args.sketch or release("-p", "graven-sketches", "--example", "sketch")
    rows = clustered(args.rows, args.seed)
    median = float(np.median(((rows[1:] - rows[:-1]) ** 2).sum(axis=1)))
    comparisons = []
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "rows.csv")
        # A sketch has its columns in the order of their names.
        np.savetxt(table, rows, "%.6f", ",", header=",".join(f"x{at:02}" for at in range(COLUMNS)), comments="")
        for kernel, gamma in (("learnware's kernel", PEER_GAMMA), ("median-distance kernel", 1 / median)):
            (ours,) = output(program, table, str(gamma))
            theirs = peer.call(args.learnware, "sketch", {"rows": rows, "gamma": gamma})
            our_error, their_error = squared_mmds(rows, [ours, theirs], gamma)
            what = f"Sketch of {args.rows:,} x {COLUMNS}, {kernel}"
            comparisons += [
                Comparison(what, "s", ours["seconds"], "learnware", theirs["seconds"], False, 100),
                Comparison(what, "MMD²", our_error, "learnware", their_error, False, 2),
                Comparison(what, "points", len(ours["points"]), "learnware", len(theirs["points"]), False),
            ]
    return comparisons


def island(args: argparse.Namespace) -> list[Comparison]:
    program = args.island or release("-p", "graven-client", "--example", "market")
    sizes = output(program, *map(str, sorted(args.sizes)))
    scanned = next((size for size in sizes if size["learnwares"] >= LARGE), sizes[-1])
    rows, scan = [], 0.0
    for size in sizes:
        count = size["learnwares"]
        if count <= scanned["learnwares"]:
            shape = {name: size[name] for name in ("learnwares", "columns", "points")}
            scan = statistics.median(peer.call(args.learnware, "search", shape | {"searches": PEER_SEARCHES}))
            rows += searches(size, "learnware", scan)
        else:
            rival = f"learnware, extrapolated from {scanned['learnwares']:,}"
            rows += searches(size, rival, scan * count / scanned["learnwares"])
    first, *later = (1000 * statistics.median(size["publish_seconds"]) for size in sizes)
    for size, took in zip(sizes[1:], later, strict=True):
        start = f"graven among {sizes[0]['learnwares']:,}"
        rows.append(Comparison(f"Publishing among {size['learnwares']:,}", "ms", took, start, first, False, STEADY))
    return rows


def searches(size: Any, rival: str, their_seconds: float) -> list[Comparison]:
    what, ours = f"Search among {size['learnwares']:,}", 1000 * statistics.median(size["search_seconds"])
    return [
        Comparison(what, "ms", ours, rival, 1000 * their_seconds, False, 100 if size["learnwares"] >= LARGE else None),
        Comparison(what, "ms", ours, "the limit", SEARCH_MILLISECONDS, False, 1),
        Comparison(what, "share of the top 10", size["agreement"], "an exact scan", 1, True, 0.95),
    ]
