"""The versions that each workload commits, as folders of the files that a version writes."""

import hashlib
import math
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from versioning import edits, tables

FILE = "table.csv"
FILES_PER_FOLDER = 200
BLOCK = 200_000
"""Rows of a huge table that are in memory at once."""


def cached(scratch: Path, key: str, make: Callable[[Path], None]) -> list[Path]:
    """The numbered folders that `make` writes, kept until the key or a generator's source changes."""
    sources = b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in ("edits", "inputs", "tables"))
    folder = scratch / f"input-{hashlib.sha256(key.encode() + sources).hexdigest()[:16]}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=scratch) as partial:
            make(Path(partial, "versions"))
            Path(partial, "versions").rename(folder)
    return sorted(folder.iterdir(), key=lambda layer: int(layer.name))


def six_edits(scratch: Path, source: Path | int, seed: int) -> list[Path]:
    """`source` is a real table, or the number of rows of a synthetic one."""

    def make(folder: Path) -> None:
        rng = np.random.default_rng(seed)
        whole = tables.read(source) if isinstance(source, Path) else tables.synthetic(source * 101 // 100, rng)
        for number, table in enumerate(edits.six_in_a_row(whole, rng)):
            (folder / str(number)).mkdir(parents=True)
            table.write(folder / str(number) / FILE)

    identity = hashlib.sha256(source.read_bytes()).hexdigest() if isinstance(source, Path) else source
    return cached(scratch, f"table {identity} {seed}", make)


def small_files(scratch: Path, count: int, seed: int) -> list[Path]:
    """Files of 1 to 8 KB, half of them text and half incompressible, as images are. Then 1% are written anew."""

    def make(folder: Path) -> None:
        rng = np.random.default_rng(seed)
        words = np.array(tables.WORDS, dtype=object)
        for number, indices in enumerate([np.arange(count), edits.one_in_a_hundred(count, rng)]):
            for index in indices:
                size = int(rng.integers(1_000, 8_000))
                data = rng.bytes(size) if index % 2 else " ".join(rng.choice(words, size // 7)).encode()
                path = folder / f"{number}/{index // FILES_PER_FOLDER}/{index}.{'bin' if index % 2 else 'txt'}"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)

    return cached(scratch, f"files {count} {seed}", make)


def history(scratch: Path, rows: int, versions: int, seed: int) -> Iterator[Path]:
    """Each version edits a cell in 1% of the rows. One folder is rewritten, as all of them would fill a disk."""
    rng = np.random.default_rng(seed)
    table = tables.synthetic(rows, rng)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for _ in range(versions):
            table.write(Path(folder, FILE))
            yield Path(folder)
            table = edits.edit_cells(table, rng)


def write_huge(folder: Path, size: float, seed: int, *, edited: bool) -> None:
    """A table of about `size` bytes. The edited one has a cell changed in 1% of its rows, and lacks another 1%.

    Formatting cells is the slow part, so each block draws from one pool of them, column by column, under new ids.
    """
    rng, editor = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    pool = tables.synthetic(BLOCK, rng)
    row_bytes = sum(len(cell) + 1 for column in pool.columns for cell in column.to_pylist()) / BLOCK
    with (folder / FILE).open("wb") as file:
        pool.write_header(file)
        for number in range(math.ceil(size / row_bytes / BLOCK)):
            drawn = [column.take(rng.integers(BLOCK, size=BLOCK)) for column in pool.columns[1:]]
            block = tables.Table(pool.names, [tables.text(np.arange(BLOCK) + number * BLOCK), *drawn])
            (edits.delete_rows(edits.edit_cells(block, editor), editor) if edited else block).write_rows(file)
