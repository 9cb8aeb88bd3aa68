"""Python's values as the log keeps them."""

from __future__ import annotations

import math
import os
import re
import sys
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

Param = bool | int | float | str
_LONGEST_REASON = 2000
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def param(value: object) -> Param:
    """What is no number, text or boolean is kept as its `repr` in angle brackets, as in `<None>`."""
    if getattr(value, "ndim", None) == 0:
        value = value.item()  # type: ignore[attr-defined]
    if isinstance(value, bool) or type(value) is str:
        return value
    if isinstance(value, int) and abs(value) < 2**63:
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    return os.fsdecode(value) if isinstance(value, os.PathLike) else f"<{_ADDRESS.sub('', repr(value))}>"


def from_param(kept: Param) -> Any:
    """Undoes `param` where the `repr` was a literal."""
    if not (isinstance(kept, str) and kept.startswith("<") and kept.endswith(">")):
        return kept
    import ast

    try:
        value = ast.literal_eval(kept[1:-1])
    except (ValueError, SyntaxError):
        return kept
    return value if param(value) == kept else kept


def params(given: Mapping[str, object]) -> dict[str, Param]:
    """A nested mapping gives names such as `optimizer.lr`."""

    def flat(prefix: str, mapping: Mapping[Any, object]) -> Iterator[tuple[str, Param]]:
        for name, value in mapping.items():
            if isinstance(value, Mapping) and value:
                yield from flat(f"{prefix}{name}.", value)
            else:
                yield f"{prefix}{name}", param(value)

    return dict(flat("", given))


def tag(value: object) -> Any:
    """JSON. What JSON lacks is kept as its text."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): tag(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [tag(item) for item in value]
    kept = None if value is None else param(value)
    return str(value) if isinstance(kept, str) else kept


def time(text: str) -> datetime:
    """In local time, as Optuna gives it."""
    whole, _, fraction = text.rstrip("Z").partition(".")
    return datetime.fromisoformat(f"{whole}.{fraction[:6]:0<6}+00:00").astimezone().replace(tzinfo=None)


def failure(error: BaseException) -> dict[str, str]:
    """How a run ends that this exception left."""
    if isinstance(error, KeyboardInterrupt):
        return {"status": "stopped", "reason": "it was interrupted"}
    reason = f"{type(error).__name__}: {error}"[:_LONGEST_REASON]
    return {"status": "failed", "reason": reason.encode(errors="replace").decode()}


def script() -> tuple[str, str]:
    """The name of the running script, and the folder whose git commit describes it."""
    file = getattr(sys.modules.get("__main__"), "__file__", None)
    if file is None or not os.path.isfile(file) or "site-packages" in file:
        return "interactive" if file is None else os.path.basename(file), os.getcwd()
    return os.path.basename(file), os.path.dirname(os.path.abspath(file))
