"""Test loss of `graven fit` at 2 s and 10 s, beside FLAML at 10 s and default LightGBM.

Each table is split once: row `i` is a test row when `splitmix64(i) % 4 == 0`. Every tool learns from the same
training file on the same two cores. The loss is log loss or RMSE. graven's wall time is that of the whole
process, from reading the file to storing the model; FLAML's budget starts with the table already in memory.
"""

import argparse
import csv
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from flaml.automl.automl import AutoML
from lightgbm import LGBMClassifier, LGBMRegressor

from build import release
from comparison import Comparison

CORES = 2
SHORT, LONG = 2, 10
"""Budgets, in seconds."""
OVERRUN = 1.1
"""The wall time allowed, as a multiple of the budget."""


@dataclass(frozen=True)
class Split:
    name: str
    target: str
    task: str
    train: Path
    test: Path

    def read(self, path: Path) -> pd.DataFrame:
        return pd.read_csv(path, dtype=None if self.task == "regression" else {self.target: str})

    def loss(self, predicted: pd.DataFrame) -> float:
        """`predicted` is laid out as `graven predict` writes it."""
        truth = self.read(self.test)[self.target]
        if self.task == "regression":
            return float(np.sqrt(np.mean((predicted["prediction"].to_numpy() - truth.to_numpy()) ** 2)))
        columns = predicted.columns.get_indexer("proba_" + truth)
        if (columns < 0).any():
            raise ValueError(f"{self.name}: a class of the test rows has no probability")
        given = predicted.to_numpy()[np.arange(len(truth)), columns].astype(float)
        return float(-np.log(np.maximum(given, 1e-15)).mean())


@dataclass(frozen=True)
class Measured:
    name: str
    ours: dict[int, float]
    """The test loss for each budget."""
    seconds: dict[int, float]
    flaml: float
    lightgbm: float


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tables", type=Path, required=True, help="a folder with tables.json and NAME.csv.gz")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="measure just these tables")
    parser.add_argument("--graven", type=Path, help="a built program; by default a release build is made")


def run(args: argparse.Namespace) -> list[Comparison]:
    tables = {table["name"]: table for table in json.loads((args.tables / "tables.json").read_text())}
    if unknown := set(args.only or []) - set(tables):
        sys.exit(f"not in tables.json: {', '.join(sorted(unknown))}")
    program = args.graven or release("--bin", "graven")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    results = []
    for name in args.only or tables:
        with tempfile.TemporaryDirectory() as folder:
            results.append(measure(program, split_table(args.tables, tables[name], Path(folder))))
        print(results[-1], file=sys.stderr)
    return [row for result in results for row in per_table(result)] + overall(results)


def splitmix64(value: int) -> int:
    mask = 2**64 - 1
    value = (value + 0x9E3779B97F4A7C15) & mask
    value = ((value ^ (value >> 30)) * 0xBF58476D1CE4E5B9) & mask
    value = ((value ^ (value >> 27)) * 0x94D049BB133111EB) & mask
    return value ^ (value >> 31)


def split_table(tables: Path, table: dict[str, Any], folder: Path) -> Split:
    split = Split(table["name"], table["target"], table["task"], folder / "train.csv", folder / "test.csv")
    with gzip.open(tables / f"{split.name}.csv.gz", "rt", encoding="utf-8", newline="") as source:
        header, *rows = csv.reader(source)
    for path, is_test in ((split.train, False), (split.test, True)):
        with path.open("w", encoding="utf-8", newline="") as file:
            chosen = (row for at, row in enumerate(rows) if (splitmix64(at) % 4 == 0) == is_test)
            csv.writer(file).writerows([header, *chosen])
    return split


def measure(program: Path, split: Split) -> Measured:
    ours, seconds = {}, {}
    for budget in (SHORT, LONG):
        ours[budget], seconds[budget] = graven(program, split, budget)
    return Measured(split.name, ours, seconds, flaml(split), lightgbm(split))


def graven(program: Path, split: Split, budget: int) -> tuple[float, float]:
    """The test loss, and the seconds that `fit` took."""
    folder = split.train.parent
    command: list[str | Path] = [program, "--home", folder / f"home-{budget}"]
    fit = ["--target", split.target, "--task", split.task, "--budget", f"{budget}s", "--json"]
    started = time.perf_counter()
    report = subprocess.run([*command, "fit", split.train, *fit], check=True, stdout=subprocess.PIPE).stdout
    seconds = time.perf_counter() - started
    output = folder / f"predictions-{budget}.csv"
    predict = ["predict", json.loads(report)["model"], split.test, "--output", output]
    subprocess.run([*command, *predict], check=True, stdout=subprocess.DEVNULL)
    return split.loss(pd.read_csv(output)), seconds


def peer_inputs(split: Split) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    """Training features, their target, and test features. Text becomes categories, as both peers advise."""
    train = split.read(split.train)
    features = pd.concat([train, split.read(split.test)], ignore_index=True).drop(columns=split.target)
    # LightGBM refuses punctuation in names.
    features.columns = [f"column_{at}" for at in range(features.shape[1])]
    features = features.astype(dict.fromkeys(features.select_dtypes(exclude=["number", "bool"]), "category"))
    target = train[split.target] if split.task == "regression" else train[split.target].astype(object)
    return features[: len(train)], target, features[len(train) :]


def peer_loss(split: Split, model: Any, test: pd.DataFrame) -> float:
    if split.task == "regression":
        return split.loss(pd.DataFrame({"prediction": model.predict(test)}))
    return split.loss(pd.DataFrame(model.predict_proba(test), columns=[f"proba_{name}" for name in model.classes_]))


def flaml(split: Split) -> float:
    features, target, test = peer_inputs(split)
    task, metric = ("regression", "rmse") if split.task == "regression" else ("classification", "log_loss")
    model = AutoML()
    model.fit(features, target, task=task, metric=metric, time_budget=LONG, n_jobs=CORES, seed=0, verbose=0)
    return peer_loss(split, model, test)


def lightgbm(split: Split) -> float:
    features, target, test = peer_inputs(split)
    learner = LGBMRegressor if split.task == "regression" else LGBMClassifier
    return peer_loss(split, learner(n_jobs=CORES, verbose=-1).fit(features, target), test)


def per_table(result: Measured) -> list[Comparison]:
    pairs = [
        (SHORT, f"FLAML at {LONG} s", result.flaml),
        (LONG, f"FLAML at {LONG} s", result.flaml),
        (LONG, "default LightGBM", result.lightgbm),
    ]
    return [
        Comparison(f"{result.name} at {budget} s", "test loss", result.ours[budget], peer, theirs, False)
        for budget, peer, theirs in pairs
    ]


def overall(results: list[Measured]) -> list[Comparison]:
    rows = []
    for budget in (SHORT, LONG):
        median = statistics.median(result.ours[budget] / result.flaml for result in results)
        slowest = max(result.seconds[budget] for result in results)
        rows += [
            Comparison(f"Median at {budget} s", "loss over FLAML's", median, f"FLAML at {LONG} s", 1, False, 1),
            Comparison(f"Slowest fit at {budget} s", "s", slowest, "the budget", budget, False, 1 / OVERRUN),
        ]
    wins = sum(result.ours[LONG] < result.lightgbm for result in results)
    what = f"Tables where {LONG} s beats default LightGBM"
    return [*rows, Comparison(what, "tables", wins, "all tables", len(results), True, 0.75)]
