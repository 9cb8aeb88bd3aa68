"""What `graven.data` answers."""

from __future__ import annotations

from typing import Any, NamedTuple

from graven import _values
from graven._display import Rows

_SHORT = 12
_KINDS = ("added", "removed", "modified")


class Commit:
    """A version of a dataset. It can be given wherever `graven.data` takes one."""

    def __init__(self, facts: dict[str, Any]) -> None:
        self.dataset: str = facts["dataset"]
        self.commit: str = facts["commit"]
        self.version = f"{self.dataset}@{self.commit}"
        self.parent: str | None = facts["parent"]
        self.branch: str = facts["branch"]
        self.message: str = facts["message"]
        self.files: int = facts["tree"]["files"]
        self.bytes: int = facts["tree"]["bytes"]
        self.bytes_added: int = facts["bytes_added"]
        self.temporary: str | None = facts["temporary"]
        """What became of a temporary commit's branch."""
        self.pruned: bool = facts["pruned"]
        self.time = _values.time(facts["time"])
        self.actor: str = facts["actor"]

    def _cells(self) -> dict[str, Any]:
        cells = {name: getattr(self, name) for name in ("branch", "time", "files", "bytes", "bytes_added", "message")}
        return {"dataset": self.dataset, "commit": self.commit[:_SHORT], **cells}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.dataset}@{self.commit[:_SHORT]}: {self.files} files, {self.bytes} bytes>"

    def _repr_html_(self) -> str:
        return Rows([self._cells()], dict)._repr_html_()


class Committed(Commit):
    """Where a branch stands after a commit or a merge."""

    def __init__(self, facts: dict[str, Any], changed: bool, kept: list[str]) -> None:
        super().__init__(facts)
        self.changed = changed
        """False if the branch had these files already."""
        self.kept = kept
        """The paths at which the version has others' changes, which the folder lacks until it is checked out."""
        self.bytes_added = self.bytes_added if changed else 0

    def _cells(self) -> dict[str, Any]:
        return {**super()._cells(), "changed": self.changed, "kept": len(self.kept)}


class CheckedOut(Commit):
    """The version that a folder now holds, and the paths that were written or deleted for it."""

    def __init__(self, facts: dict[str, Any], changes: list[list[str]], erased: list[dict[str, Any]]) -> None:
        super().__init__(facts)
        self.added, self.removed, self.modified = changes
        self.erased = erased
        """The version's files that were erased, and which the folder therefore lacks."""

    def _cells(self) -> dict[str, Any]:
        return {**super()._cells(), **{kind: len(getattr(self, kind)) for kind in (*_KINDS, "erased")}}


class Change(NamedTuple):
    """A file that differs."""

    path: str
    old_bytes: int | None = None
    new_bytes: int | None = None
    table: dict[str, Any] | None = None
    """For a table: the counts of its `rows`, the changes to its `columns`, and `samples` of the rows."""
    note: str | None = None

    def _cells(self) -> dict[str, Any]:
        cells = {"path": self.path, "old bytes": self.old_bytes, "new bytes": self.new_bytes, "note": self.note}
        cells |= {f"rows {kind}": count for kind, count in (self.table["rows"] if self.table else {}).items()}
        return {name: cell for name, cell in cells.items() if cell is not None}


class Diff:
    """The files that differ. It is false if none does."""

    def __init__(self, facts: dict[str, Any]) -> None:
        self.added, self.removed, self.modified = ([Change(**one) for one in facts[kind]] for kind in _KINDS)

    def _rows(self) -> Rows[dict[str, Any]]:
        return Rows(({"change": kind, **one._cells()} for kind in _KINDS for one in getattr(self, kind)), dict)

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.modified)

    def __repr__(self) -> str:
        return str(self._rows()) if self else "No file differs."

    def _repr_html_(self) -> str:
        return self._rows()._repr_html_() if self else repr(self)


class Status(Diff):
    """What has changed in a folder since `commit`. Its changes have a path and no more."""

    def __init__(self, dataset: str, commit: str, changes: list[list[str]]) -> None:
        super().__init__(
            {kind: [{"path": path} for path in paths] for kind, paths in zip(_KINDS, changes, strict=True)}
        )
        self.dataset, self.commit = dataset, commit
