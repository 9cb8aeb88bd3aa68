"""graven's `auto` after 50 trials, beside Optuna's default sampler after 100.

A study's result is the true loss of the trial that looked best. A problem is reached if graven's median over
the seeds is no higher than Optuna's. graven is clearly worse on it if, after 100 trials each, a one-sided
Mann-Whitney test over the seeds gives p < 0.01. A line for each problem goes to stderr.
"""

import argparse
import statistics
import sys
import warnings
from dataclasses import dataclass

import optuna
import sklearn
from scipy.stats import mannwhitneyu
from threadpoolctl import threadpool_limits

from comparison import Comparison, figure
from objectives import problems
from objectives.problem import Problem
from tuners import Bridge, run_optuna

TRIALS = 100
SHARE_TO_REACH = 0.75
SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class Verdict:
    problem: Problem
    reached: bool
    clearly_worse: bool


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--instance", type=int, default=0, help="seeds the shifts, rotations and splits")
    parser.add_argument("--sampler", default="auto")
    parser.add_argument("--only", default="", help="keep the problems whose names hold this text")


def judge(bridge: Bridge, problem: Problem, args: argparse.Namespace) -> Verdict:
    seeds = range(args.seeds)
    ours = [bridge.run(problem, args.sampler, seed, TRIALS) for seed in seeds]
    theirs = [run_optuna(problem, optuna.samplers.TPESampler, seed, TRIALS).result(TRIALS) for seed in seeds]
    medians = [statistics.median(run.result(trials) for run in ours) for trials in range(1, TRIALS + 1)]
    half, goal = medians[TRIALS // 2 - 1], statistics.median(theirs)
    chance = mannwhitneyu([run.result(TRIALS) for run in ours], theirs, alternative="greater").pvalue
    needed = next((str(trials) for trials, median in enumerate(medians, 1) if median <= goal), f"over {TRIALS}")
    name = problem.name + (" (held out)" if problem.held_out else "")
    cells = [name, figure(half), figure(medians[-1]), figure(goal), needed, f"{chance:.2f}"]
    print(f"| {' | '.join(cells)} |", file=sys.stderr)
    return Verdict(problem, reached=half <= goal, clearly_worse=chance < SIGNIFICANCE)


def tally(what: str, count: int, among: int, target: float | None) -> Comparison:
    return Comparison(what, "problems", count, "out of", among, higher_is_better=True, target=target)


def run(args: argparse.Namespace) -> list[Comparison]:
    # Learners are cut short on purpose, and their checks would take longer than their fits.
    warnings.filterwarnings("ignore", module="sklearn")
    warnings.filterwarnings("ignore", "Overriding the parameters from Reference Dataset")
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    print("| Problem | graven, 50 | graven, 100 | Optuna, 100 | Trials to match | p |", file=sys.stderr)
    with Bridge() as bridge, threadpool_limits(1):
        verdicts = [judge(bridge, problem, args) for problem in problems(args.instance) if args.only in problem.name]
    held_out = [verdict for verdict in verdicts if verdict.problem.held_out]
    return [
        tally("Reached in half the trials", sum(one.reached for one in verdicts), len(verdicts), SHARE_TO_REACH),
        tally("The same, held-out problems", sum(one.reached for one in held_out), len(held_out), None),
        tally("Not clearly worse", sum(not one.clearly_worse for one in verdicts), len(verdicts), 1),
    ]
