"""The problems on which samplers are compared. All are minimised."""

from objectives import functions, learners, structured
from objectives.problem import Problem


def problems(instance: int) -> list[Problem]:
    """`instance` seeds the shifts, the rotations and the splits of the tables."""
    return [problem for family in (functions, structured, learners) for problem in family.problems(instance)]
