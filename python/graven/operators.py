"""The operators that `fit` forms its pipelines from, and adding a learner of your own."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from graven import _native, _place
from graven.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from graven.exceptions import InvalidInputError


def list_operators() -> list[dict[str, Any]]:
    """Every operator, built in or registered, with what it takes and gives and its search space."""
    return _native.operators(_place.here().connection())


def register(
    name: str,
    estimator: Callable[..., object],
    space: Mapping[str, BaseDistribution] | None = None,
    *,
    takes: str = "scaled",
) -> dict[str, Any]:
    """Adds a learner, or a new version of one, that `fit` tunes when `operators` or `pipeline` names it.

    `estimator` is called with a point of `space` as keywords. What it returns has scikit-learn's `fit(X, y)`, and
    `predict_proba(X)` or `predict(X)`. It runs in a process of its own, under this Python. `takes` is `"features"`,
    `"dense"` or `"scaled"`.
    """
    if not callable(estimator):
        raise InvalidInputError(f"{estimator!r} cannot be called", "give the class itself, not an instance")
    files = {"run.py": Path(__file__).with_name("_operator.py").read_text(), "estimator.hex": _pickled(estimator).hex()}
    program = {"command": [sys.executable, "run.py"], "files": files}
    parameters = [{"name": key, **_range(key, value)} for key, value in (space or {}).items()]
    definition = {"takes": takes, "space": parameters, "program": program}
    return _native.add_operator(_place.here().connection(), name, definition)


def _pickled(estimator: Callable[..., object]) -> bytes:
    """An installed class goes by its name, and any other with its code."""
    try:
        import cloudpickle  # type: ignore[import-not-found, import-untyped, unused-ignore]
    except ImportError:
        raise InvalidInputError("registering a Python class needs cloudpickle", "pip install cloudpickle") from None
    module = sys.modules.get(getattr(estimator, "__module__", ""))
    file = getattr(module, "__file__", None)
    by_value = file is not None and not {"site-packages", "dist-packages"} & set(Path(file).parts)
    if by_value and getattr(module, "__name__", "") not in sys.stdlib_module_names:
        cloudpickle.register_pickle_by_value(module)
        try:
            return bytes(cloudpickle.dumps(estimator))
        finally:
            cloudpickle.unregister_pickle_by_value(module)
    return bytes(cloudpickle.dumps(estimator))


def _range(name: str, given: object) -> dict[str, Any]:
    if isinstance(given, CategoricalDistribution):
        return {"type": "choice", "choices": list(given.choices)}
    if isinstance(given, (FloatDistribution, IntDistribution)):
        kind = "int" if isinstance(given, IntDistribution) else "float"
        return {"type": kind, "min": given.low, "max": given.high, "log": given.log, "step": given.step}
    raise InvalidInputError(f"parameter {name!r} is {given!r}", "give one of graven.distributions")
