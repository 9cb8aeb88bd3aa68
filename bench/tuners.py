"""graven's samplers and Optuna's, run on a problem in the same way."""

import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import optuna

from build import release
from objectives.problem import Parameter, Params, Problem


@dataclass
class Run:
    """One study: what each trial was worth, what the sampler saw of that, and how long it took to choose."""

    problem: Problem
    seed: int
    true: list[float] = field(default_factory=list)
    seen: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    def evaluate(self, params: Params, seconds: float) -> float:
        noise = np.random.default_rng([self.seed, len(self.true)]).normal() if self.problem.noise else 0.0
        self.true.append(self.problem.loss(params))
        self.seen.append(self.true[-1] + self.problem.noise * noise)
        self.seconds.append(seconds)
        return self.seen[-1]

    def result(self, trials: int) -> float:
        """The true loss of the trial that looked best, which is the one that a user would pick."""
        return self.true[int(np.nanargmin(self.seen[:trials]))]


class Bridge:
    """A `Tuner`, reached through the `bridge` example of graven-samplers. Times are taken inside it."""

    def __init__(self) -> None:
        program = release("-p", "graven-samplers", "--example", "bridge")
        self.process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __enter__(self) -> "Bridge":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def send(self, request: object) -> None:
        print(json.dumps(request), file=self.process.stdin, flush=True)

    def start(self, space: list[Parameter], sampler: str, seed: int) -> None:
        self.send({"start": {"space": space, "sampler": sampler, "seed": seed}})

    def record(self, params: Params, loss: float) -> None:
        self.send({"record": {"params": params, "loss": loss}})

    def suggest(self) -> tuple[Params, float]:
        """The next parameters, and the seconds that it took to choose them."""
        self.send("suggest")
        assert self.process.stdout
        answer = json.loads(self.process.stdout.readline())
        return answer["params"], answer["seconds"]

    def run(self, problem: Problem, sampler: str, seed: int, trials: int) -> Run:
        run = Run(problem, seed)
        self.start(problem.space, sampler, seed)
        for _ in range(trials):
            params, seconds = self.suggest()
            self.record(params, run.evaluate(params, seconds))
        return run


def ask(trial: Any, space: list[Parameter]) -> Params:
    """The parameters of a trial of Optuna's or Rustuna's."""
    params: Params = {}
    for one in space:
        if all(params.get(parent) in wanted for parent, wanted in one["when"].items()):
            if one["type"] == "choice":
                params[one["name"]] = trial.suggest_categorical(one["name"], one["choices"])
            else:
                suggest = trial.suggest_int if one["type"] == "int" else trial.suggest_float
                params[one["name"]] = suggest(one["name"], one["min"], one["max"], log=one["log"])
    return params


def run_optuna(problem: Problem, sampler: Callable[..., Any], seed: int, trials: int) -> Run:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    run, study = Run(problem, seed), optuna.create_study(sampler=sampler(seed=seed))
    for _ in range(trials):
        start = time.perf_counter()
        trial = study.ask()
        params = ask(trial, problem.space)
        study.tell(trial, run.evaluate(params, time.perf_counter() - start))
    return run
