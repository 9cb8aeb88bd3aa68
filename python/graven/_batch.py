"""Batch jobs: predictions for a dataset version, committed as a version of another dataset."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from graven import _native, _place
from graven._versions import Commit, Committed

if TYPE_CHECKING:
    from graven.models import Model


class Predicted(Committed):
    """The version that holds a batch job's predictions."""

    def __init__(self, facts: dict[str, Any]) -> None:
        super().__init__(facts["into"], facts["changed"], [])
        self.model: str = facts["model"]
        """NAME@VERSION."""
        self.data: str = facts["data"]
        """The REPO@COMMIT that was read."""
        self.rows: int = facts["rows"]
        self.tables: list[dict[str, Any]] = facts["tables"]
        """Each one's `path`, `output_path` and `rows`, and the hashes `input` and `output`."""
        self.skipped: int = facts["skipped"]
        """How many files were not named as tables."""


def predict_dataset(
    model: str | Model,
    data: str | Commit,
    into: str,
    *,
    path: str | os.PathLike[str] | None = None,
    keep: str | Iterable[str] = (),
    allow_commands: bool = False,
) -> Predicted:
    """Predicts for each table of a dataset version, and commits a CSV file for each as the next version of `into`.

    `path` chooses one file or folder of the version, and `keep` names columns to copy into the output.
    """
    version = data.version if isinstance(data, Commit) else data
    job = {"data": version, "into": into, "path": None if path is None else os.fspath(path)}
    columns = [keep] if isinstance(keep, str) else list(keep)
    name = model if isinstance(model, str) else model.ref
    return Predicted(_native.predict_dataset(_place.here().connection(), name, job, columns, allow_commands))
