"""How much graven says on stderr, through the standard logger named `graven`."""

import logging
from logging import CRITICAL, DEBUG, ERROR, INFO, WARNING

__all__ = [
    "CRITICAL",
    "DEBUG",
    "ERROR",
    "INFO",
    "WARNING",
    "disable_default_handler",
    "enable_propagation",
    "get_logger",
    "get_verbosity",
    "set_verbosity",
]

logger = logging.getLogger("graven")
_handler = logging.StreamHandler()
logger.addHandler(_handler)
logger.setLevel(INFO)
logger.propagate = False


def set_verbosity(verbosity: int) -> None:
    logger.setLevel(verbosity)


def get_verbosity() -> int:
    return logger.getEffectiveLevel()


def get_logger(name: str) -> logging.Logger:
    """graven has one logger, whatever the name."""
    return logger


def disable_default_handler() -> None:
    logger.removeHandler(_handler)


def enable_propagation() -> None:
    logger.propagate = True
