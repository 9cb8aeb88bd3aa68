"""How long a suggestion takes, without the objective.

TPE: graven and Rustuna get the same random history over ten floats, then take turns to suggest. Each
suggestion is added to its own side's history, and the median counts. `auto`: the mean over a study's first
100 trials, beside Optuna's GPSampler, which needs PyTorch. Its slowest suggestion is looked for over sizes of
space and of history, both in whole studies and on a tuner that was just rebuilt.
"""

import argparse
import statistics
import time
from collections.abc import Iterator

import numpy as np
import optuna
import rustuna
from threadpoolctl import threadpool_limits

from comparison import Comparison
from objectives import structured
from objectives.functions import ackley, levy, moved, rosenbrock
from objectives.problem import Params, Problem
from tuners import Bridge, ask, run_optuna

TPE_HISTORIES = (100, 1_000, 10_000)
TPE_TURNS = 21
SLOWEST_DIMENSIONS = (2, 10, 25, 100, 200, 1_000)
SLOWEST_HISTORIES = (100, 999, 10_000)
SLOWEST_MS = 100


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))


def random_history(problem: Problem, trials: int) -> Iterator[tuple[Params, float]]:
    rng, names = np.random.default_rng(0), [one["name"] for one in problem.space]
    for _ in range(trials):
        params = dict(zip(names, rng.uniform(0, problem.space[0]["max"], len(names)).tolist(), strict=True))
        yield params, problem.loss(params)


def tpe_after(bridge: Bridge, trials: int) -> Comparison:
    problem = moved(0, levy, 10, 20)
    study = rustuna.create_study(sampler=rustuna.samplers.TPESampler(seed=0))
    bridge.start(problem.space, "tpe", 0)
    for params, loss in random_history(problem, trials):
        bridge.record(params, loss)
        study.enqueue_trial(params)
        trial = study.ask()
        assert ask(trial, problem.space) == params
        study.tell(trial.number, loss)
    ours, theirs = [], []
    for _ in range(TPE_TURNS):
        params, seconds = bridge.suggest()
        bridge.record(params, problem.loss(params))
        ours.append(seconds)
        start = time.perf_counter()
        trial = study.ask()
        params = ask(trial, problem.space)
        theirs.append(time.perf_counter() - start)
        study.tell(trial.number, problem.loss(params))
    mine, peer = (1000 * statistics.median(seconds) for seconds in (ours, theirs))
    return Comparison(f"TPE at {trials:,} trials", "ms", mine, "Rustuna", peer, higher_is_better=False, target=2)


def tpe(bridge: Bridge) -> Iterator[Comparison]:
    return (tpe_after(bridge, trials) for trials in TPE_HISTORIES)


def first_hundred(bridge: Bridge) -> Iterator[Comparison]:
    problems = [moved(0, rosenbrock, 3, 4), moved(0, levy, 10, 20), moved(0, ackley, 20, 40), structured.problems(0)[0]]
    # Loads PyTorch before the clock starts.
    run_optuna(problems[0], optuna.samplers.GPSampler, 0, 12)
    for problem in problems:
        with threadpool_limits(1):
            runs = bridge.run(problem, "auto", 0, 100), run_optuna(problem, optuna.samplers.GPSampler, 0, 100)
        ours, theirs = (1000 * statistics.mean(run.seconds) for run in runs)
        yield Comparison(f"auto, {problem.name}", "ms", ours, "GPSampler", theirs, higher_is_better=False, target=10)


def slowest(bridge: Bridge) -> Iterator[Comparison]:
    for dimensions in SLOWEST_DIMENSIONS:
        problem = moved(0, ackley, dimensions, 40, rotated=False)
        seconds = bridge.run(problem, "auto", 0, 150).seconds
        bridge.start(problem.space, "auto", 0)
        # No suggestion is recorded, so each is made from a history that the tuner has only been told.
        for trials, (params, loss) in enumerate(random_history(problem, max(SLOWEST_HISTORIES)), 1):
            bridge.record(params, loss)
            if trials in SLOWEST_HISTORIES:
                seconds.append(bridge.suggest()[1])
        what = f"auto's slowest, {dimensions:,}-D"
        yield Comparison(what, "ms", 1000 * max(seconds), "the limit", SLOWEST_MS, higher_is_better=False, target=1)


PARTS = {"tpe": tpe, "first-hundred": first_hundred, "slowest": slowest}


def run(args: argparse.Namespace) -> list[Comparison]:
    with Bridge() as bridge:
        return [comparison for part in args.parts for comparison in PARTS[part](bridge)]
