"""A top-10 query on a large study, beside the same query on a small one.

Each study has ten parameters and a home of its own, and is filled through the API. The query goes through the
client and GraphQL in process.
"""

import argparse
import json
import statistics
import subprocess

from build import release
from comparison import Comparison

# "As quick" leaves a tenth for noise.
TARGET = 0.9


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--small", type=int, default=1_000)
    parser.add_argument("--large", type=int, default=100_000)


def run(args: argparse.Namespace) -> list[Comparison]:
    command = [str(release("-p", "graven-client", "--example", "leaderboard")), str(args.small), str(args.large)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    small, large = (json.loads(line) for line in output.splitlines())
    peer, size = f"graven, {args.small:,} trials", f"{args.large:,} trials"
    small_ms, large_ms = (1000 * statistics.median(study["seconds"]) for study in (small, large))
    return [
        Comparison(f"Top 10 of {size}", "ms", large_ms, peer, small_ms, higher_is_better=False, target=TARGET),
        Comparison(f"Recording {size}", "trials/s", large["trials_per_second"], peer, small["trials_per_second"], True),
    ]
