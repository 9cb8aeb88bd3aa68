"""Appends of one event each by 64 writer threads, beside plain batched inserts of the same bytes.

Both sides use the same database with the same durability, and take turns. The writers either wait for each
acknowledgement, beside batches of 64, or keep 64 appends in flight each, beside batches of 1,000. The plain
side is one connection whose rows are ready before its clock starts. It fills two tables: one with the columns
of an event store and a unique index on stream and version, and a bare one with only position and body.
"""

import argparse
import json
import statistics
import subprocess

from build import release
from comparison import Comparison

BACK_ENDS = {"sqlite": "SQLite", "postgres": "PostgreSQL"}
TABLES = {"indexed": "table indexed by stream", "bare": "bare table"}
TARGET = 0.7


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--back-ends", nargs="+", choices=BACK_ENDS, default=list(BACK_ENDS))
    parser.add_argument("--rounds", type=int, default=9, help="turns of each side; the median counts")
    parser.add_argument("--appends", type=int, default=500, help="by each writer in each round")


def run(args: argparse.Namespace) -> list[Comparison]:
    program = release("-p", "graven-store", "--example", "appends")
    comparisons = []
    for back_end in args.back_ends:
        for writers in ("waiting", "pipelined"):
            command = [str(program), back_end, writers, str(args.rounds), str(args.appends)]
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
            rounds = [json.loads(line) for line in output.splitlines()]
            median = {side: statistics.median(turn[side] for turn in rounds) for side in rounds[0]}
            comparisons += [
                Comparison(
                    what=f"{BACK_ENDS[back_end]}, 64 {writers} writers",
                    unit="events/s",
                    ours=median["appends"],
                    peer=f"batches of {median['batch']:,.0f}, {description}",
                    theirs=median[table],
                    higher_is_better=True,
                    target=TARGET,
                )
                for table, description in TABLES.items()
            ]
    return comparisons
