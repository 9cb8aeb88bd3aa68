"""Where calls go, and this process's connections there."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from graven import _native


class Place(NamedTuple):
    """A home or a server. Objects hold this and no connection, so they can be pickled and forked."""

    home: str | None
    url: str | None

    def connection(self) -> _native.Connection:
        token = _process.tokens.get(self) or os.environ.get("GRAVEN_TOKEN")
        key = (self, token, os.environ.get("GRAVEN_DATABASE_URL"), os.environ.get("GRAVEN_BLOBS_URL"))
        with _process.lock:
            known = _process.connections.get(key)
            if known is None or known[1] != self._identity():
                _process.close_with_multiprocessing()
                if known is not None:
                    _process.replaced.append(known[0])
                known = _process.connections[key] = (_native.Connection(self.home, self.url, token), self._identity())
            return known[0]

    def _identity(self) -> bytes | None:
        """Changes when the home is deleted and made again, which a notebook may well outlive."""
        if self.home is None:
            return None
        try:
            with open(os.path.join(self.home, "blobs", "markers", "store-id"), "rb") as marker:
                return marker.read()
        except FileNotFoundError:
            return None


class _Process:
    def __init__(self) -> None:
        self.chosen: Place | None = None
        self.tokens: dict[Place, str | None] = {}
        self.start_afresh()

    def start_afresh(self) -> None:
        self.lock = threading.RLock()
        self.connections: dict[object, tuple[_native.Connection, bytes | None]] = {}
        self.replaced: list[_native.Connection] = []
        self.at_exit: list[Callable[[], None]] = []
        self.finalizer: object = None

    def open_connections(self) -> list[_native.Connection]:
        return [connection for connection, _ in self.connections.values()] + self.replaced

    def before_fork(self) -> None:
        """SQLite's locks do not cross a fork, so no connection to a home may be open during one."""
        self.lock.acquire()
        for connection in self.open_connections():
            connection.suspend()

    def after_fork(self) -> None:
        for connection in self.open_connections():
            connection.resume()
        self.lock.release()

    def close_with_multiprocessing(self) -> None:
        """Its children leave without running `atexit`."""
        if self.finalizer is None and (util := sys.modules.get("multiprocessing.util")):
            self.finalizer = util.Finalize(None, self.close, exitpriority=0)

    def close(self) -> None:
        while self.at_exit:
            self.at_exit.pop()()
        for connection in self.open_connections():
            connection.close()


_process = _Process()
atexit.register(_process.close)
os.register_at_fork(
    before=_process.before_fork, after_in_parent=_process.after_fork, after_in_child=_process.start_afresh
)


def here() -> Place:
    """What `connect` chose, or else what the command line would use now."""
    return _process.chosen or _locate(None, None)


def at_exit(last_words: Callable[[], None]) -> None:
    """Calls this before the process closes its connections. A forked child does not inherit it."""
    if last_words not in _process.at_exit:
        _process.at_exit.append(last_words)


def _locate(home: str | os.PathLike[str] | None, url: str | None) -> Place:
    folder, server = _native.locate(home, url)
    return Place(None if folder is None else os.fspath(folder), server)


def connect(home: str | os.PathLike[str] | None = None, *, url: str | None = None, token: str | None = None) -> None:
    """Sends later calls to this home or server, whatever `GRAVEN_HOME` and `GRAVEN_URL` say.

    With no argument, they decide again. Studies, runs and models that are open stay where they are.
    """
    _process.chosen = None if home is None and url is None else _locate(home, url)
    if _process.chosen is not None:
        _process.tokens[_process.chosen] = token


def query(graphql: str, variables: dict[str, Any] | None = None) -> dict[str, Any]:
    """The `data` of any GraphQL request."""
    return here().connection().graphql(graphql, variables or {})
