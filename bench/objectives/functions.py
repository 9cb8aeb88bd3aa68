"""Classic test functions, each with its optimum moved to a random place and, mostly, its axes rotated."""

import zlib
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from objectives.problem import Params, Problem, real

Vector = NDArray[np.float64]
Shape = Callable[[Vector], float]


def sphere(z: Vector) -> float:
    return float(z @ z)


def ellipsoid(z: Vector) -> float:
    return float(np.logspace(0, 4, len(z)) @ z**2)


def terraces(z: Vector) -> float:
    return float(np.logspace(0, 1, len(z)) @ np.round(z) ** 2)


def rosenbrock(z: Vector) -> float:
    x = z + 1
    return float(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + z[:-1] ** 2))


def rastrigin(z: Vector) -> float:
    return float(np.sum(z**2 + 10 - 10 * np.cos(2 * np.pi * z)))


def ackley(z: Vector) -> float:
    return float(20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(z**2))) - np.exp(np.mean(np.cos(2 * np.pi * z))))


def levy(z: Vector) -> float:
    w = z / 4
    inner = np.sum(w[:-1] ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2))
    return float(np.sin(np.pi * w[0]) ** 2 + inner + w[-1] ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2))


def styblinski_tang(z: Vector) -> float:
    x = z - 2.903534
    return float(np.sum((x**4 - 16 * x**2 + 5 * x) / 2 + 39.16617))


def griewank(z: Vector) -> float:
    return float(1 + z @ z / 4000 - np.prod(np.cos(z / np.sqrt(np.arange(1, len(z) + 1)))))


def different_powers(z: Vector) -> float:
    return float(np.sqrt(np.sum(np.abs(z) ** np.linspace(2, 6, len(z)))))


def schaffer(z: Vector) -> float:
    radii = np.hypot(z[1:], z[:-1])
    return float(np.mean(np.sqrt(radii) * (1 + np.sin(50 * radii**0.2) ** 2)) ** 2)


def cone(z: Vector) -> float:
    return float(np.linspace(1, 3, len(z)) @ np.abs(z))


def moved(
    instance: int,
    shape: Shape,
    dimensions: int,
    width: float,
    rotated: bool = True,
    noise: float = 0.0,
    held_out: bool = False,
) -> Problem:
    """`shape` has its optimum at 0, which lands anywhere in the middle four fifths of a box `width` wide."""
    name = f"{'noisy ' if noise else ''}{shape.__name__.replace('_', ' ')}, {dimensions}-D"
    rng = np.random.default_rng([instance, zlib.crc32(name.encode())])
    optimum = rng.uniform(0.1, 0.9, dimensions) * width
    rotation = np.linalg.qr(rng.normal(size=(dimensions, dimensions)))[0] if rotated else np.eye(dimensions)
    names = [f"x{axis}" for axis in range(dimensions)]

    def loss(params: Params) -> float:
        return shape(rotation @ (np.array([params[name] for name in names]) - optimum))

    return Problem(name, [real(name, 0, width) for name in names], loss, noise, held_out)


def problems(instance: int) -> list[Problem]:
    return [
        moved(instance, sphere, 20, 10),
        moved(instance, ellipsoid, 8, 10),
        moved(instance, rosenbrock, 4, 4),
        moved(instance, rastrigin, 5, 10),
        moved(instance, ackley, 10, 40),
        moved(instance, levy, 2, 20),
        moved(instance, styblinski_tang, 6, 8, rotated=False),
        moved(instance, terraces, 6, 10),
        moved(instance, sphere, 6, 2, noise=0.3),
        moved(instance, griewank, 10, 1200, held_out=True),
        moved(instance, different_powers, 14, 10, held_out=True),
        moved(instance, schaffer, 3, 10, held_out=True),
        moved(instance, cone, 4, 2, noise=0.4, held_out=True),
    ]
