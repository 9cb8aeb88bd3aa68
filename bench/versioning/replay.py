"""Takes every tool through the same versions, turn by turn, and checks what each gives back."""

import hashlib
import os
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from versioning.tools import PEERS, Graven, Tool

Contents = dict[Path, bytes]


@dataclass
class Record:
    """One tool's figures, by version."""

    commits: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    checkouts: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    stored: list[int] = field(default_factory=list)

    def commit(self, version: int) -> float:
        return statistics.median(self.commits[version])

    def checkout(self, version: int) -> float:
        return statistics.median(self.checkouts[version])

    def slowest_checkout(self) -> float:
        return max(map(self.checkout, self.checkouts))

    def megabytes(self, first: int, last: int) -> float:
        """What these versions, both included, added to the store."""
        return (self.stored[last] - (self.stored[first - 1] if first else 0)) / 1e6


def contents(folder: Path) -> Contents:
    found = {}
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                found[path.relative_to(folder)] = hashlib.file_digest(file, "sha256").digest()
    return found


def timed_commit(tool: Tool) -> tuple[str, float]:
    # The files stay in the page cache, but no tool waits for another's writes.
    os.sync()
    before = tool.seconds
    return tool.commit(), tool.seconds - before


def checked_checkout(tool: Tool, version: str, expected: Contents) -> float:
    shutil.rmtree(tool.data)
    os.sync()
    before = tool.seconds
    tool.checkout(version)
    if contents(tool.data) != expected:
        raise SystemExit(f"{tool.name}'s checkout of {version} is not what was committed")
    return tool.seconds - before


@dataclass(frozen=True)
class Replay:
    program: Path
    peers: list[str]
    scratch: Path
    repeats: int

    def run(self, layers: Callable[[], Iterable[Path]], *, long: bool = False) -> dict[str, Record]:
        """Each layer is a folder of the files that a version writes. A `long` history is made and packed once."""
        records: dict[str, Record] = defaultdict(Record)
        for rounds_left in reversed(range(1 if long else self.repeats)):
            with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
                tools: list[Tool] = [Graven(Path(folder, "graven"), str(self.program))]
                tools += [PEERS[peer](Path(folder, peer)) for peer in self.peers]
                versions = []
                for number, layer in enumerate(layers()):
                    ids = [commit_layer(tool, layer, records[tool.name].commits[number]) for tool in tools]
                    if not rounds_left:
                        versions.append((ids, contents(tools[0].data)))
                        weigh(tools, records, pack=not long)
                if long:
                    for record in records.values():
                        record.stored.pop()
                    weigh(tools, records, pack=True)
                self.check_out(tools, versions, records)
        return records

    def check_out(
        self, tools: list[Tool], versions: list[tuple[list[str], Contents]], records: dict[str, Record]
    ) -> None:
        for _ in range(self.repeats):
            for number, (ids, expected) in enumerate(versions):
                for tool, version in zip(tools, ids, strict=True):
                    records[tool.name].checkouts[number].append(checked_checkout(tool, version, expected))


def commit_layer(tool: Tool, layer: Path, times: list[float]) -> str:
    shutil.copytree(layer, tool.data, copy_function=shutil.copyfile, dirs_exist_ok=True)
    version, seconds = timed_commit(tool)
    times.append(seconds)
    return version


def weigh(tools: list[Tool], records: dict[str, Record], *, pack: bool) -> None:
    for tool in tools:
        if pack:
            tool.pack()
        records[tool.name].stored.append(tool.stored())


def show(title: str, records: dict[str, Record]) -> None:
    """Every figure, on stderr, as soon as a workload ends."""
    print(f"{title}, by version", file=sys.stderr)
    for name, record in records.items():
        versions = range(len(record.stored))
        for what, values in (
            ("commit, s", map(record.commit, versions)),
            ("checkout, s", map(record.checkout, versions)),
            ("added, MB", [record.megabytes(version, version) for version in versions]),
        ):
            print(f"  {name:7}{what:12}", *(f"{value:9.3f}" for value in values), file=sys.stderr)
