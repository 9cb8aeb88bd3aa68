"""What graven raises. Every failure is a `GravenError`, with the code and the hint that the command line shows."""

from __future__ import annotations


class GravenError(Exception):
    """A failure, with a stable `code`, a `message` that names the cause, and maybe a `hint` at what to do."""

    def __init__(self, message: str, hint: str | None = None, code: str | None = None) -> None:
        super().__init__(message, hint, code)
        self.message = message
        self.hint = hint
        self.code = code or next((name for name, kind in _KINDS.items() if isinstance(self, kind)), "INTERNAL")

    def __str__(self) -> str:
        return self.message if self.hint is None else f"{self.message}\nhint: {self.hint}"


class InvalidInputError(GravenError, ValueError):
    """The call or its input is wrong."""


class NotFoundError(GravenError, KeyError):
    """There is no study, model, dataset or file of that name."""


class ConflictError(GravenError):
    """The call is well formed, but the present state does not allow it."""


class RejectedError(GravenError):
    """A check, such as a gate, looked at what was offered, and its answer is no."""


class AccessError(GravenError):
    """The token is missing, is wrong, or lacks the role."""


class ServiceError(GravenError):
    """A database, blob store, disk or server failed, or holds damaged bytes."""


class DuplicatedStudyError(ConflictError):
    """A study of that name exists."""


class TrialPruned(Exception):
    """Raise this in an objective to end its trial early."""


class ExperimentalWarning(Warning):
    """Never given. Scripts written for Optuna filter it."""


_KINDS: dict[str, type[GravenError]] = {
    "INVALID_INPUT": InvalidInputError,
    "NOT_FOUND": NotFoundError,
    "CONFLICT": ConflictError,
    "LEASE_LOST": ConflictError,
    "REJECTED": RejectedError,
    "FORBIDDEN": AccessError,
    "UNAUTHENTICATED": AccessError,
    "UNAVAILABLE": ServiceError,
    "CORRUPT": ServiceError,
}


def of(code: str, message: str, hint: str | None) -> BaseException:
    """The exception for an error's code."""
    return KeyboardInterrupt() if code == "INTERRUPTED" else _KINDS.get(code, GravenError)(message, hint, code)
