"""A problem, and its space in the JSON form that graven reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Parameter = dict[str, Any]
Params = dict[str, Any]


@dataclass(frozen=True)
class Problem:
    name: str
    space: list[Parameter]
    """A parameter follows those that its `when` names."""
    loss: Callable[[Params], float]
    noise: float = 0.0
    """The standard deviation of what is added to the loss that a sampler sees."""
    held_out: bool = False
    """Whether the problem was kept out of the samplers' development."""


def real(name: str, low: float, high: float, log: bool = False, **when: list[str]) -> Parameter:
    return {"name": name, "type": "float", "min": low, "max": high, "log": log, "when": when}


def integer(name: str, low: int, high: int, log: bool = False, **when: list[str]) -> Parameter:
    return {"name": name, "type": "int", "min": low, "max": high, "log": log, "when": when}


def choice(name: str, choices: str, **when: list[str]) -> Parameter:
    return {"name": name, "type": "choice", "choices": choices.split(), "when": when}
