"""Made-up losses over spaces with choices, conditions, integers and log ranges."""

import math

import numpy as np

from objectives.problem import Params, Problem, choice, integer, real


def mixed(rng: np.random.Generator) -> Problem:
    """Each choice has a cost, and the first also moves the best rate."""
    costs, rates, best = rng.uniform(0, 1, (3, 4)), rng.uniform(-4.5, -1.5, 4), rng.uniform(0.1, 0.9, 3)
    space = [choice(f"c{index}", "0 1 2 3") for index in range(3)]
    space += [real("rate", 1e-5, 1e-1, log=True), integer("width", 4, 1024, log=True)]
    space += [integer("depth", 1, 12), real("dropout", 0, 1)]

    def loss(params: Params) -> float:
        picks = [int(params[f"c{index}"]) for index in range(3)]
        at = np.array([(math.log2(params["width"]) - 2) / 8, params["depth"] / 12, params["dropout"]])
        off_rate = math.log10(params["rate"]) - rates[picks[0]]
        return float(costs[range(3), picks].sum() + math.log1p(off_rate**2) + 2 * np.sum((at - best) ** 2))

    return Problem("choices, integers and logs, 7-D", space, loss)


def branches(rng: np.random.Generator) -> Problem:
    """Three models with three parameters each, and one that they share."""
    floors, best = rng.permutation([0.0, 0.15, 0.3]), rng.uniform(0.1, 0.9, (3, 4))
    space = [choice("model", "0 1 2"), real("shared", 0, 1)]
    space += [real(f"x{model}{axis}", 0, 1, model=[model]) for model in "012" for axis in range(3)]

    def loss(params: Params) -> float:
        model = int(params["model"])
        off = np.array([params["shared"], *(params[f"x{model}{axis}"] for axis in range(3))]) - best[model]
        return float(floors[model] + 1 - np.exp(-3 * off @ off))

    return Problem("three branches, 11-D", space, loss)


def few_that_matter(rng: np.random.Generator) -> Problem:
    """A training run: the best rate lies beside divergence, more epochs always help, and the rest do little."""
    edge, best = rng.uniform(-3, -1), rng.uniform(0, 1, 10)
    space = [real("rate", 1e-6, 1, log=True), integer("epochs", 1, 50)]
    space += [real(f"x{axis}", 0, 1) for axis in range(10)]

    def loss(params: Params) -> float:
        below = edge - math.log10(params["rate"])
        off = np.array([params[f"x{axis}"] for axis in range(10)]) - best
        trained = 1 - math.exp(-((below - 0.5) ** 2) / 4) + 0.5 / params["epochs"] ** 0.5
        return 2.3 if below < 0 else float(trained + 0.5 ** np.arange(1, 11) @ off**2)

    return Problem("noisy training with a cliff, 12-D", space, loss, noise=0.01)


def lattice(rng: np.random.Generator) -> Problem:
    best, mixing = rng.integers(1, 15, 8), np.eye(8) + rng.normal(0, 0.3, (8, 8))

    def loss(params: Params) -> float:
        return float(np.abs(mixing @ (np.array([params[f"n{axis}"] for axis in range(8)]) - best)).sum())

    return Problem("coupled integers, 8-D", [integer(f"n{axis}", 0, 15) for axis in range(8)], loss, held_out=True)


def nested(rng: np.random.Generator) -> Problem:
    """Conditions two deep."""
    costs, best = rng.uniform(0, 0.4, 5), rng.uniform(0.1, 0.9, 6)
    space = [choice("method", "0 1"), choice("schedule", "2 3 4", method=["0"]), real("x0", 0, 1), real("x1", 0, 1)]
    space += [real("x2", 0, 1, method=["1"]), real("x3", 0, 1, method=["1"])]
    space += [real("x4", 0, 1, schedule=["2", "3"]), real("x5", 0, 1, schedule=["3"])]

    def loss(params: Params) -> float:
        cost = sum(costs[int(params[name])] for name in ("method", "schedule") if name in params)
        return float(cost + sum(abs(params.get(f"x{axis}", best[axis]) - best[axis]) ** 1.5 for axis in range(6)))

    return Problem("nested conditions, 8-D", space, loss, held_out=True)


def problems(instance: int) -> list[Problem]:
    makers = (mixed, branches, few_that_matter, lattice, nested)
    return [make(np.random.default_rng([instance, index])) for index, make in enumerate(makers)]
