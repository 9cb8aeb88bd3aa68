"""Versions of folders. A version is `REPO` (its main), `REPO@branch`, `REPO@commit` or `model:MODEL`."""

from __future__ import annotations

import os
from collections.abc import Iterable

from graven import _native, _place
from graven._display import Rows
from graven._versions import Change, CheckedOut, Commit, Committed, Diff, Status

__all__ = [
    "Change",
    "CheckedOut",
    "Commit",
    "Committed",
    "Diff",
    "Status",
    "checkout",
    "commit",
    "diff",
    "discard",
    "log",
    "merge",
    "status",
]

_Path = str | os.PathLike[str]
_Version = str | Commit


def _data() -> _native.Data:
    return _native.Data(_place.here().connection())


def _named(version: _Version) -> str:
    return version.version if isinstance(version, Commit) else version


def _several(given: _Path | Iterable[_Path]) -> list[str]:
    return [os.fspath(one) for one in ([given] if isinstance(given, str | os.PathLike) else given)]


def commit(dataset: str, folder: _Path, *, branch: str = "main", message: str = "", force: bool = False) -> Committed:
    """Makes a folder's files, or one file, the next version. A new branch starts from main.

    What others have committed since the folder was checked out is kept, unless `force` is set.
    """
    return Committed(*_data().commit((dataset, branch), folder, message, force))


def checkout(version: _Version, folder: _Path, *, force: bool = False) -> CheckedOut:
    """Makes a folder hold a version's files. It refuses to lose an uncommitted edit, unless `force` is set."""
    return CheckedOut(*_data().checkout(_named(version), folder, force))


def status(folder: _Path | None = None, *, since: _Version | None = None) -> Status:
    """What has changed in a folder since a version: by default, the one it was last committed as or checked out from.

    With neither, the folder is the nearest that has such a version, from here upwards.
    """
    return Status(*_data().status(folder, None if since is None else _named(since)))


def diff(
    old: _Version, new: _Version, *, paths: _Path | Iterable[_Path] = (), key: Iterable[str] = (), rows: int = 3
) -> Diff:
    """The files that differ between two versions, and the rows of tables.

    `paths` limits it to some files and folders, `key` names the columns by which rows are matched, and `rows` is how
    many changed, removed and added rows of a table are sampled, up to 100.
    """
    return Diff(_data().diff((_named(old), _named(new)), _several(paths), _several(key), rows))


def log(dataset: str, *, all: bool = False) -> Rows[Commit]:
    """A dataset's commits on main, newest first. With `all`, the temporary commits of branches too."""
    return Rows(map(Commit, _data().log(dataset, all)), Commit._cells)


def merge(branch: str) -> Committed:
    """Brings the changes of `REPO@BRANCH` into main, and closes the branch."""
    return Committed(*_data().merge(branch), kept=[])


def discard(branch: str) -> None:
    """Closes `REPO@BRANCH`, and deletes what only it has stored."""
    _data().discard(branch)
