"""Batch prediction beside LightGBM's, on the same trees and with a thread for each core.

LightGBM grows the trees on generated rows, and graven runs the text file that it saves. In memory, each side is given
the same array or frame. From file to file, each side is a process that reads CSV and writes CSV; LightGBM's reads and
writes with pyarrow. Its time leaves out starting Python and importing, and graven's does not. Every timed prediction
is checked against LightGBM's.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy
import pandas
import pyarrow
import pyarrow.csv

import graven
from comparison import Comparison

TARGET = 2.0
# "In step" leaves a fifth for noise.
IN_STEP = 0.8
THREADS = len(os.sched_getaffinity(0))
# Rounds and leaves.
TREES = {"small": (100, 31), "deep": (300, 255)}
PEER = """
import sys, time, lightgbm, numpy, pyarrow, pyarrow.csv
model, table, output, threads = sys.argv[1:]
start = time.perf_counter()
rows = numpy.array([column.to_numpy() for column in pyarrow.csv.read_csv(table).columns]).T
predictions = lightgbm.Booster(model_file=model).predict(rows, num_threads=int(threads))
pyarrow.csv.write_csv(pyarrow.table({"prediction": predictions}), output)
print(time.perf_counter() - start)
"""
# A child's peak memory starts from its parent's, so a small process stands between.
METER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
said = subprocess.run(sys.argv[1:], check=True, stdout=subprocess.PIPE, text=True).stdout
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
print(json.dumps({"seconds": time.perf_counter() - start, "peak": peak, "said": said}))
"""


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=300_000, help="the large file has ten times as many")
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--training-rows", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--trees", nargs="+", choices=TREES, default=list(TREES))
    parser.add_argument("--seed", type=int, default=0)


def generated(rng: numpy.random.Generator, rows: int, columns: int) -> pandas.DataFrame:
    """Measures of four decimals, with every fourth column a count and every fifth with gaps."""
    values = rng.normal(size=(rows, columns)).round(4)
    values[:, ::4] = rng.poisson(5, values[:, ::4].shape)
    values[:, 1::5][rng.random(values[:, 1::5].shape) < 0.05] = numpy.nan
    return pandas.DataFrame(values, columns=[f"f{at}" for at in range(columns)])


def grow(rng: numpy.random.Generator, args: argparse.Namespace, trees: str) -> lightgbm.Booster:
    frame, (rounds, leaves) = generated(rng, args.training_rows, args.columns), TREES[trees]
    values = frame.fillna(1).to_numpy()
    signal = numpy.sin(values) @ rng.normal(size=args.columns) + values[:, 1] * values[:, 2]
    rows = lightgbm.Dataset(frame, signal + rng.normal(size=len(frame)))
    return lightgbm.train({"num_leaves": leaves, "verbose": -1, "num_threads": THREADS}, rows, rounds)


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def in_memory(what: str, ours: Callable[[], Any], theirs: Callable[[], Any], repeats: int) -> Comparison:
    turns = [(timed(ours), timed(theirs)) for _ in range(repeats)]
    for (_, got), (_, expected) in turns:
        numpy.testing.assert_allclose(got, expected, rtol=1e-12)
    our_time, their_time = (statistics.median(turn[side][0] for turn in turns) for side in (0, 1))
    return Comparison(what, "s", our_time, "LightGBM", their_time, False, TARGET)


def metered(*command: object) -> Any:
    line = [sys.executable, "-c", METER, sys.executable, *map(str, command)]
    return json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)


def file_to_file(what: str, model: Path, table: Path, repeats: int) -> list[Comparison]:
    """The time, and the peak memory."""
    outputs = table.with_name("ours.csv"), table.with_name("theirs.csv")
    ours, theirs = [], []
    for _ in range(repeats):
        ours.append(metered("-m", "graven", "predict", model.stem, table, "--output", outputs[0]))
        theirs.append(metered("-c", PEER, model, table, outputs[1], THREADS))
        got, expected = (pyarrow.csv.read_csv(output)["prediction"].to_numpy() for output in outputs)
        numpy.testing.assert_allclose(got, expected, rtol=1e-12)
    our_time = statistics.median(turn["seconds"] for turn in ours)
    their_time = statistics.median(float(turn["said"]) for turn in theirs)
    our_peak, their_peak = (max(turn["peak"] for turn in side) for side in (ours, theirs))
    return [
        Comparison(what, "s", our_time, "LightGBM with pyarrow", their_time, False, TARGET),
        Comparison(f"{what}, peak memory", "MB", our_peak, "LightGBM with pyarrow", their_peak, False),
    ]


def compare(args: argparse.Namespace, trees: str, folder: Path, frame: pandas.DataFrame) -> list[Comparison]:
    booster, file = grow(numpy.random.default_rng(args.seed + 1), args, trees), folder / f"{trees}.txt"
    booster.save_model(file)
    subprocess.run([sys.executable, "-m", "graven", "model", "add", trees, file], check=True, capture_output=True)
    model, about = graven.load_model(trees), "{} trees of {} leaves".format(*TREES[trees])
    model.predict(frame[:1])
    rows = []
    for kind, data in {"array": numpy.ascontiguousarray(frame), "frame": frame}.items():
        ours, theirs = partial(model.predict, data), partial(booster.predict, data, num_threads=THREADS)
        rows.append(in_memory(f"{about}, {kind} of {args.rows:,} rows", ours, theirs, args.repeats))
    small = file_to_file(f"{about}, file of {args.rows:,} rows", file, folder / "small.csv", args.repeats)
    large = file_to_file(f"{about}, file of {10 * args.rows:,} rows", file, folder / "large.csv", 1)
    peer = f"graven, ten times {args.rows:,} rows"
    growth = Comparison(large[0].what, "s", large[0].ours, peer, 10 * small[0].ours, False, IN_STEP)
    return [*rows, *small, *large, growth]


def run(args: argparse.Namespace) -> list[Comparison]:
    rng = numpy.random.default_rng(args.seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(GRAVEN_HOME=str(folder / "home"), GRAVEN_URL="", GRAVEN_DATABASE_URL="", GRAVEN_BLOBS_URL="")
        for size, rows in {"large": 10 * args.rows, "small": args.rows}.items():
            frame = generated(rng, rows, args.columns)
            pyarrow.csv.write_csv(pyarrow.Table.from_pandas(frame), folder / f"{size}.csv")
        return [row for trees in args.trees for row in compare(args, trees, folder, frame)]
