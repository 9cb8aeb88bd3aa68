"""Verifying, rebuilding the views, proving and starting up, on one SQLite log at several sizes.

The log holds studies of 10,000 trials, each trial with five parameters and five events. Calls go through the client
and GraphQL in process. Starting up is opening the home and answering one small query.
"""

import argparse
import json
import statistics
import subprocess
from pathlib import Path

from build import release
from comparison import Comparison

VERIFIED_PER_SECOND, REBUILT_PER_SECOND, PROOF_MS = 500_000, 100_000, 5
# "Does not grow" leaves a fifth for noise.
FLAT = 0.8


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--events", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--program", type=Path, help="the built example; by default a release build is made")


def run(args: argparse.Namespace) -> list[Comparison]:
    program = args.program or release("-p", "graven-client", "--example", "audit")
    output = subprocess.run([str(program), *map(str, args.events)], check=True, stdout=subprocess.PIPE, text=True)
    sizes = [json.loads(line) for line in output.stdout.splitlines()]
    first_start = 1000 * statistics.median(sizes[0]["start_seconds"])
    rows = []
    for size in sizes:
        title = f"{size['events']:,} events"
        scan, verify, rebuild = (size["events"] / size[f"{what}_seconds"] for what in ("scan", "verify", "rebuild"))
        proof, start = (1000 * statistics.median(size[f"{what}_seconds"]) for what in ("proof", "start"))
        rows += [
            Comparison(f"{title}: verify", "events/s", verify, "The target", VERIFIED_PER_SECOND, True, 1),
            Comparison(f"{title}: verify", "events/s", verify, "A bare scan", scan, True),
            Comparison(f"{title}: rebuild", "events/s", rebuild, "The target", REBUILT_PER_SECOND, True, 1),
            Comparison(f"{title}: a proof", "ms", proof, "The limit", PROOF_MS, False, 1),
            Comparison(f"{title}: start-up", "ms", start, "At the smallest size", first_start, False, FLAT),
        ]
    return rows
