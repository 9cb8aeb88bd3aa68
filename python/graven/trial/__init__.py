"""Trials: one that is running, and the record of one."""

from graven.trial._frozen import BaseTrial, FixedTrial, FrozenTrial, TrialState
from graven.trial._live import Trial

__all__ = ["BaseTrial", "FixedTrial", "FrozenTrial", "Trial", "TrialState"]
