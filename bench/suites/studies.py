"""Trials per second of a durable study in Python: one script, with ten floats, a free objective and TPE.

The clock runs from `optimize` until it returns, by when every trial is stored. A peer that needs more than `--patience`
is stopped there and credited with its rate so far, which flatters it, since it slows as its study grows.
Needs the graven package, built for release.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import optuna
import rustuna

import graven
from comparison import Comparison
from services import postgres

STRETCH = 50


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trials", type=int, nargs="+", default=[1_000, 10_000])
    parser.add_argument("--patience", type=float, default=60, help="seconds")


def objective(trial: Any) -> float:
    return float(sum((trial.suggest_float(f"x{at}", -5, 5) - 1) ** 2 for at in range(10)))


def ours(trials: int, database: str) -> float:
    with tempfile.TemporaryDirectory() as home:
        os.environ["GRAVEN_DATABASE_URL"] = database
        graven.connect(home)
        study = graven.create_study(sampler=graven.samplers.TPESampler(seed=1))
        began = time.perf_counter()
        study.optimize(objective, n_trials=trials)
        seconds = time.perf_counter() - began
        assert len(study.get_trials(states=[graven.trial.TrialState.COMPLETE])) == trials
        return trials / seconds


def theirs(study: Any, trials: int, patience: float) -> tuple[int, float]:
    """How many trials it ran, and its rate."""
    began, done = time.perf_counter(), 0
    while done < trials and time.perf_counter() - began < patience:
        study.optimize(objective, n_trials=STRETCH)
        done += STRETCH
    return done, done / (time.perf_counter() - began)


def run(args: argparse.Namespace) -> list[Comparison]:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    graven.logging.set_verbosity(graven.logging.WARNING)
    rows = []
    with postgres() as database, tempfile.TemporaryDirectory() as scratch:
        for trials in args.trials:
            file = Path(scratch, str(trials))
            rates = {"SQLite": ours(trials, ""), "PostgreSQL": ours(trials, database())}
            peers = [
                ("SQLite", "Optuna", optuna, f"sqlite:///{file}.db", 100),
                ("PostgreSQL", "Optuna", optuna, database().replace("postgres:", "postgresql:"), 100),
                ("SQLite", "Rustuna's journal file", rustuna, rustuna.storages.JournalFileStorage(f"{file}.log"), 5),
            ]
            for back_end, name, library, storage, target in peers:
                study = library.create_study(storage=storage, sampler=library.samplers.TPESampler(seed=1))
                done, rate = theirs(study, trials, args.patience)
                peer = name if done >= trials else f"{name}, first {done:,}"
                rows.append(
                    Comparison(f"{trials:,} trials, {back_end}", "trials/s", rates[back_end], peer, rate, True, target)
                )
    return rows
