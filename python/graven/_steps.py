"""Functions as the steps of a pipeline: what they take, what is recorded of them, and calling them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from graven import _values
from graven.exceptions import InvalidInputError

_FOLDERS = ("training_commit_data", "new_data", "evaluation_data", "model", "output")
_MISTYPED = 0.85


class Function(NamedTuple):
    call: Callable[..., object]
    arguments: list[str]
    require: list[str] | None
    source: str


def arguments(call: Callable[..., object], step: str, params: Collection[str]) -> list[str]:
    """Those that graven is to give. One with a default is left alone, unless it has nearly a known name."""
    import difflib
    import inspect

    known, wanted = [*_FOLDERS, *params], []
    for one in inspect.signature(call).parameters.values():
        if one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY):
            hint = "name each folder and parameter that it needs; a decorator must use functools.wraps"
            raise InvalidInputError(f'step "{step}" takes `{one}`, which cannot be given by name', hint)
        if one.default is one.empty or difflib.get_close_matches(one.name, known, cutoff=_MISTYPED):
            wanted.append(one.name)
    return wanted


def source(call: Callable[..., object]) -> str:
    import inspect
    import textwrap

    try:
        return textwrap.dedent(inspect.getsource(getattr(call, "func", call)))
    except (OSError, TypeError):
        return "# Python has no source text for this step.\n"


def recorded(params: Mapping[str, object]) -> dict[str, _values.Param]:
    """Steps get what was recorded, so a value that would not come back from the log is refused."""
    kept = {name: _values.param(value) for name, value in params.items()}
    for name, value in params.items():
        back = _values.from_param(kept[name])
        if isinstance(kept[name], str) and not (isinstance(value, type(back)) and back == value):
            hint = "give a number, text, boolean or None, or a list or dict of those; a step can close over anything"
            raise InvalidInputError(f'the parameter "{name}", a {type(value).__name__}, cannot be recorded', hint)
    return kept


class Caller:
    """The runner's way to an execution's functions."""

    def __init__(self, functions: Mapping[str, Function]) -> None:
        self._functions = dict(functions)
        self.execution: str | None = None

    def call(self, call: dict[str, Any]) -> dict[str, object]:
        from pathlib import Path

        function = self._functions[call["step"]]
        given = {name: _values.from_param(value) for name, value in call["params"].items()}
        given |= {name: Path(path) for name, path in call["folders"].items()}
        returned = function.call(**{name: given[name] for name in function.arguments})
        if returned is not None and not isinstance(returned, Mapping):
            hint = "return a dict of metrics, or nothing; a model goes into the folder `output`"
            raise InvalidInputError(f'step "{call["step"]}" returned a {type(returned).__name__}', hint)
        return {str(key): value for key, value in (returned or {}).items()}

    @staticmethod
    def describe(error: BaseException) -> tuple[str, str]:
        import traceback

        return type(error).__name__, "".join(traceback.format_exception(error)).encode(errors="replace").decode()
