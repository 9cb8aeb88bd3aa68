"""Bytes, seconds and memory of dataset versions, beside DVC, Oxen, restic and git.

The tools take turns on the same files, with a warm page cache, and every checkout is compared with what was
committed. Bytes are those of a tool's whole store, git's after `git gc`, whose time is not charged. Oxen runs through
its Python API, and is not charged for starting Python. git, restic and GNU time must be on PATH.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from build import ROOT, release
from comparison import Comparison
from versioning import inputs
from versioning.edits import SIX
from versioning.replay import Record, Replay, checked_checkout, contents, show, timed_commit
from versioning.tools import PEERS, Graven

WORKLOADS = ["table", "files", "history", "huge"]
LEVEL = 0.9
"""Being level with a peer leaves a tenth for noise."""
HISTORY_SLOWDOWN = 3
MEMORY_MB = 500


def options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--workloads", nargs="*", choices=WORKLOADS, default=WORKLOADS, help="with none, only each --table runs")
    add("--table", type=Path, action="append", default=[], help="a real CSV, or .csv.gz, to edit too; may be repeated")
    add("--peers", nargs="*", choices=list(PEERS), default=list(PEERS), help="`history` runs beside git alone")
    add("--graven", type=Path, help="a built program; by default a release build is made")
    add("--scratch", type=Path, default=ROOT / "target" / "datasets", help="for the stores, and the cached inputs")
    add("--seed", type=int, default=0)
    add("--repeats", type=int, default=3, help="times are medians of this many")
    add("--rows", type=int, default=1_400_000, help="of the synthetic table")
    add("--files", type=int, default=20_000)
    add("--versions", type=int, default=100, help="of the history")
    add("--history-rows", type=int, default=200_000)
    add("--gigabytes", type=float, default=10, help="of the huge table; the disk needs twice as much free")


def run(args: argparse.Namespace) -> list[Comparison]:
    scratch = args.scratch.resolve()
    scratch.mkdir(parents=True, exist_ok=True)
    replay = Replay((args.graven or release("--bin", "graven")).resolve(), args.peers, scratch, args.repeats)
    rows: list[Comparison] = []
    for source in ([args.rows] if "table" in args.workloads else []) + args.table:
        title = source.name if isinstance(source, Path) else f"{source:,} synthetic rows"
        rows += table(title, replay, inputs.six_edits(scratch, source, args.seed))
    if "files" in args.workloads:
        rows += files(f"{args.files:,} files", replay, inputs.small_files(scratch, args.files, args.seed))
    if "history" in args.workloads:
        rows += history(replay, args.history_rows, args.versions, args.seed)
    if "huge" in args.workloads:
        rows += huge(replay, args.gigabytes, args.seed)
    return rows


@dataclass(frozen=True)
class Results:
    title: str
    records: dict[str, Record]

    def beside(
        self, what: str, unit: str, figure: Callable[[Record], float], *only: str, **targets: float
    ) -> Iterator[Comparison]:
        """A row for each peer that ran, or for those in `only`. `targets` are by the peer's name."""
        ours = figure(self.records["graven"])
        for peer, record in self.records.items():
            if peer != "graven" and (not only or peer in only):
                yield Comparison(f"{self.title}: {what}", unit, ours, peer, figure(record), False, targets.get(peer))


def table(title: str, replay: Replay, layers: list[Path]) -> Iterator[Comparison]:
    records = replay.run(lambda: layers)
    show(title, records)
    beside, last = Results(title, records).beside, len(SIX)
    yield from beside("first version", "MB", lambda record: record.megabytes(0, 0))
    for number, edit in enumerate(SIX, 1):
        yield from beside(edit, "MB", partial(Record.megabytes, first=number, last=number), "git")
    yield from beside("all six edits", "MB", lambda record: record.megabytes(1, last), git=2, DVC=50)
    yield from beside("first commit", "s", lambda record: record.commit(0), DVC=2)
    for number, edit in enumerate(SIX, 1):
        yield from beside(f"commit, {edit}", "s", partial(Record.commit, version=number), "DVC", DVC=1)
    yield from beside("mean next commit", "s", lambda record: statistics.mean(map(record.commit, range(1, last + 1))))
    yield from beside("checkout of the first", "s", lambda record: record.checkout(0), DVC=2)
    yield from beside("checkout of the last", "s", lambda record: record.checkout(last), DVC=2)
    yield from beside("slowest checkout", "s", Record.slowest_checkout, "DVC", DVC=2)


def files(title: str, replay: Replay, layers: list[Path]) -> Iterator[Comparison]:
    records = replay.run(lambda: layers)
    show(title, records)
    beside = Results(title, records).beside
    yield from beside("first commit", "s", lambda record: record.commit(0), **dict.fromkeys(records, 2))
    yield from beside("commit, 1% changed", "s", lambda record: record.commit(1), git=LEVEL)
    yield from beside("checkout", "s", lambda record: record.checkout(1), git=LEVEL)
    yield from beside("both versions", "MB", lambda record: record.megabytes(0, 1))


def history(replay: Replay, rows: int, versions: int, seed: int) -> Iterator[Comparison]:
    # git is the one peer that keeps chains of deltas; the others store each version whole.
    replay = replace(replay, peers=[peer for peer in replay.peers if peer == "git"])
    records = replay.run(lambda: inputs.history(replay.scratch, rows, versions, seed), long=True)
    title, last = f"{versions} versions of {rows:,} rows", versions - 1
    beside = Results(title, records).beside
    yield from beside("whole history", "MB", lambda record: record.megabytes(0, last))
    yield from beside("checkout of the first", "s", lambda record: record.checkout(0))
    ours = records["graven"]
    limit, named = HISTORY_SLOWDOWN * ours.checkout(0), f"{HISTORY_SLOWDOWN} times graven's first"
    for what, figure in (
        ("checkout of the last", partial(Record.checkout, version=last)),
        ("slowest checkout", partial(Record.slowest_checkout)),
    ):
        yield from beside(what, "s", figure)
        yield Comparison(f"{title}: {what}", "s", figure(ours), named, limit, False, 1)


def huge(replay: Replay, gigabytes: float, seed: int) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory(dir=replay.scratch) as folder:
        # Linux starts a child's peak at its parent's size, so a small program has to be the parent.
        peak = Path(folder, "peak")
        graven = Graven(Path(folder), "time", "--format=%M", f"--output={peak}", str(replay.program))

        def memory(what: str, seconds: float, target: float | None) -> Comparison:
            what = f"{gigabytes:g} GB table: peak memory, {what} ({seconds:.0f} s)"
            return Comparison(what, "MB", int(peak.read_text()) * 1024 / 1e6, "The limit", MEMORY_MB, False, target)

        versions = {}
        for which in ("first", "next"):
            inputs.write_huge(graven.data, gigabytes * 1e9, seed, edited=which == "next")
            version, seconds = timed_commit(graven)
            yield memory(f"{which} commit", seconds, 1)
            versions[which] = version, contents(graven.data)
        for which, (version, expected) in versions.items():
            yield memory(f"checkout of the {which}", checked_checkout(graven, version, expected), None)
