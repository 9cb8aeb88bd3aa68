"""Metric points stored over HTTP, the cost of a `log` call, and the time to import.

graven logs ten points to a call, and its clock stops when the run has ended and the server has acknowledged it all.
MLflow's stock client sends `log_batch` calls of 1,000 ready-made points. Both servers are on SQLite.
Needs the graven package, built for release.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import graven
from comparison import Comparison
from services import NO_TELEMETRY, graven_server, mlflow_server

KEYS = [f"metric_{at}" for at in range(10)]
LOG_MICROSECONDS, IMPORT_MS = 10, 100


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--points", type=int, nargs="+", default=[100_000, 3_000_000])
    parser.add_argument("--peer-points", type=int, default=50_000)


def ours(points: int) -> tuple[float, float]:
    """Points per second, and microseconds for a call."""
    calls = [{key: random.random() for key in KEYS} for _ in range(points // len(KEYS))]
    began = time.perf_counter()
    with graven.start_run("bench") as run:
        started = time.perf_counter()
        for step, metrics in enumerate(calls):
            run.log(metrics, step)
        logged = time.perf_counter()
    seconds = time.perf_counter() - began
    assert run.record().history(KEYS[-1]) == [(step, metrics[KEYS[-1]]) for step, metrics in enumerate(calls)]
    return points / seconds, 1e6 * (logged - started) / len(calls)


def theirs(url: str, points: int) -> float:
    os.environ.update(NO_TELEMETRY)
    import mlflow

    client = mlflow.MlflowClient(url)
    run = client.create_run("0").info.run_id
    metrics = [mlflow.entities.Metric(KEYS[at % 10], random.random(), at, at // 10) for at in range(points)]
    began = time.perf_counter()
    for at in range(0, points, 1000):
        client.log_batch(run, metrics[at : at + 1000])
    return points / (time.perf_counter() - began)


def import_ms() -> float:
    code = "import time; began = time.perf_counter(); import graven; print(time.perf_counter() - began)"
    return 1000 * statistics.median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9))


def run(args: argparse.Namespace) -> list[Comparison]:
    rows = [Comparison("import graven", "ms", import_ms(), "The limit", IMPORT_MS, False, 1)]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_STATE_HOME"] = scratch
        with mlflow_server(Path(scratch)) as url:
            peer = theirs(url, args.peer_points)
        with graven_server(Path(scratch, "home")) as (url, token):
            graven.connect(url=url, token=token)
            for points in args.points:
                rate, call = ours(points)
                rows += [
                    Comparison(f"{points:,} points", "points/s", rate, "MLflow's log_batch", peer, True, 50),
                    Comparison(f"{points:,} points: a log call", "µs", call, "The limit", LOG_MICROSECONDS, False, 1),
                ]
    return rows
