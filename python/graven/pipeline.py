"""Pipelines, which keep their data and their model only if the model passes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar, overload

from graven import _native, _place, _steps, _values
from graven._display import Rows
from graven.exceptions import ConflictError, InvalidInputError, NotFoundError
from graven.execution import Execution

_Path = str | os.PathLike[str]
_F = TypeVar("_F", bound=Callable[..., object])


class Pipeline:
    """Steps that are functions of this process. `name` is also that of its dataset and its model.

    `input` is a folder where raw files arrive, and is never changed; with `keep_input` they are versioned too.
    `evaluation` is a folder or a dataset version. `params` are recorded, and given to the steps that name them.
    """

    def __init__(
        self,
        name: str,
        *,
        input: _Path | None = None,
        evaluation: _Path | None = None,
        params: Mapping[str, object] | None = None,
        keep_input: bool = False,
    ) -> None:
        self.name = name
        self._place = _place.here()
        self._functions: dict[str, _steps.Function] = {}
        self._declared: dict[str, Any] = {
            "folder": os.getcwd(),
            "input": None if input is None else os.fspath(input),
            "evaluation": None if evaluation is None else os.fspath(evaluation),
            "keep_input": keep_input,
            "params": _steps.recorded(params or {}),
        }

    def __repr__(self) -> str:
        return f"<Pipeline {self.name}: {', '.join(self._functions) or 'no steps'}>"

    @overload
    def step(self, function: _F, /, *, name: str | None = None, require: Iterable[str] | None = None) -> _F: ...

    @overload
    def step(self, /, *, name: str | None = None, require: Iterable[str] | None = None) -> Callable[[_F], _F]: ...

    def step(
        self, function: _F | None = None, /, *, name: str | None = None, require: Iterable[str] | None = None
    ) -> _F | Callable[[_F], _F]:
        """Adds a function as the next step, and returns it unchanged. A step that is defined again keeps its place.

        By their names, it is given the parameters and these folders: `training_commit_data`, which turns versioning
        on, `new_data`, `evaluation_data`, `model` and `output`. It may return a dict of metrics. `require` makes it
        the gate, with conditions such as `"accuracy >= 0.9"`.
        """
        gate = None if require is None else [require] if isinstance(require, str) else list(require)

        def add(call: _F) -> _F:
            own = name or getattr(call, "__name__", "<lambda>")
            if not callable(call) or own == "<lambda>":
                hint = 'write pipeline.step(function, name="train"), with `name` and `require` as keywords'
                raise InvalidInputError("a step must be a function that has a name", hint)
            if own in self._functions and _are_twins(self._functions[own].call, call):
                raise InvalidInputError(f'two steps are named "{own}"', "give each its own, with `name=`")
            arguments = _steps.arguments(call, own, self._declared["params"])
            self._functions[own] = _steps.Function(call, arguments, gate, _steps.source(call))
            return call

        return add if function is None else add(function)

    def run(self, /, **params: object) -> Execution:
        """Runs the steps on this thread, with these values in place of the declared parameters.

        A model that misses the gate gives the status `discarded`. A step's exception fails the execution and is raised.
        """
        return self._execute(params, None)

    def resume(self, execution: Execution | str | None = None) -> Execution:
        """Goes on after the last good step of an execution that failed: by default, of the pipeline's newest.

        The parameters and the gate stay as they were. The functions are those of now.
        """
        return self._execute({}, self._id(execution))

    def discard(self, execution: Execution | str | None = None) -> None:
        """Gives up an execution that failed, by default the pipeline's newest, and deletes its data and models."""
        _native.discard_execution(self._place.connection(), self._id(execution))

    def executions(self) -> Rows[Execution]:
        """Newest first."""
        found = _native.executions(self._place.connection(), self.name)
        return Rows((Execution(*one) for one in found), Execution._cells)

    def _id(self, execution: Execution | str | None) -> str:
        chosen = next(iter(self.executions()), None) if execution is None else execution
        if chosen is None:
            raise NotFoundError(f'the pipeline "{self.name}" has not been run', "call pipeline.run()")
        return chosen.id if isinstance(chosen, Execution) else chosen

    def _execute(self, params: Mapping[str, object], resume: str | None) -> Execution:
        steps = [
            {"name": name, "arguments": step.arguments, "require": step.require, "source": step.source}
            for name, step in self._functions.items()
        ]
        declared = {**self._declared, "name": self.name, "set": _steps.recorded(params), "steps": steps}
        connection, caller = self._place.connection(), _steps.Caller(self._functions)
        try:
            _native.run_functions(connection, declared, _values.script(), resume, caller)
        except BaseException as error:
            if caller.execution is not None:
                note = f'graven: pipeline.resume("{caller.execution}") goes on after the last good step'
                vars(error).setdefault("__notes__", []).append(note)
            raise
        assert caller.execution is not None
        return _ended(connection, caller.execution, f'pipeline.resume("{caller.execution}")')


def _are_twins(one: object, other: object) -> bool:
    """Made by one `def`, as in a loop. A notebook's cell that is run again is compiled again."""
    return one is not other and getattr(one, "__code__", one) is getattr(other, "__code__", other)


def _ended(connection: _native.Connection, id: str, resume: str) -> Execution:
    execution = Execution(*_native.execution(connection, id))
    if execution.status == "failed":
        raise ConflictError(f"execution {id} failed: {execution.reason}", f"{resume} goes on after the last good step")
    return execution


def run_pipeline(file: _Path, /, **params: object) -> Execution:
    """Runs a pipeline's TOML file, with these values in place of its `[params]`. A step that fails raises."""
    connection = _place.here().connection()
    id = _native.run_pipeline(connection, file, [f"{name}={value}" for name, value in params.items()])
    return _ended(connection, id, f"`graven pipeline resume {id}`")
