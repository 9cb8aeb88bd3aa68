"""CSV tables whose cells stay as they were written, so that an edit changes no other byte."""

import gzip
import re
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Indices = NDArray[np.int64]

CELL = re.compile(rb'("(?:[^"]|"")*"|[^,\r\n]*)(,|\r?\n)')
BATCH = 50_000
"""Rows joined at a time."""
COUNTRIES = ["US", "DE", "FR", "GB", "JP", "BR", "IN", "CA", "AU", "NG", "MX", "SE"]
DEPARTMENTS = ["electronics", "garden", "books", "groceries", "clothing", "toys", "sports", "furniture"]


@dataclass(frozen=True)
class Table:
    names: list[bytes]
    columns: list[pa.Array]
    newline: bytes = b"\n"

    def __len__(self) -> int:
        return len(self.columns[0])

    def take(self, rows: Indices) -> "Table":
        return Table(self.names, [column.take(rows) for column in self.columns], self.newline)

    def with_column(self, index: int, cells: pa.Array) -> "Table":
        return Table(self.names, [*self.columns[:index], cells, *self.columns[index + 1 :]], self.newline)

    def write_header(self, file: BinaryIO) -> None:
        file.write(b",".join(self.names) + self.newline)

    def write_rows(self, file: BinaryIO) -> None:
        for start in range(0, len(self), BATCH):
            lines = pc.binary_join_element_wise(*(column.slice(start, BATCH) for column in self.columns), b",")
            file.write(self.newline.join(lines.to_pylist()) + self.newline)

    def write(self, path: Path) -> None:
        with path.open("wb") as file:
            self.write_header(file)
            self.write_rows(file)


def read(path: Path) -> Table:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    rows: list[list[bytes]] = [[]]
    newline = b"\n"
    for cell, end in CELL.findall(data.rstrip(b"\r\n") + (b"\r\n" if b"\r\n" in data else b"\n")):
        rows[-1].append(cell)
        if end != b",":
            rows.append([])
            newline = end
    names, *body = rows[:-1]
    for number, row in enumerate(body, 1):
        if len(row) != len(names):
            raise SystemExit(f"row {number} of {path} has {len(row)} cells, and the header has {len(names)}")
    if len(body) < 200:
        raise SystemExit(f"{path} has {len(body)} rows; editing 1% of them needs at least 200")
    return Table(names, [pa.array(column, pa.binary()) for column in zip(*body, strict=True)], newline)


def text(values: object) -> pa.Array:
    return pa.array(values).cast(pa.string()).cast(pa.binary())


def decimals(values: NDArray[np.float64], places: int) -> pa.Array:
    return text(np.round(values, places))


def synthetic(rows: int, rng: np.random.Generator) -> Table:
    """Orders of about 145 bytes a row: a key, a time, a random token, categories, free text and numbers."""

    def pick(words: list[str]) -> pa.Array:
        weights = 1 / np.arange(1, len(words) + 1)
        return text(words).take(rng.choice(len(words), rows, p=weights / weights.sum()))

    ids = np.arange(rows)
    tokens = np.frombuffer(rng.bytes(8 * rows).hex().encode(), "S16")
    columns = {
        "id": text(ids),
        "time": text((1_600_000_000 + 20 * ids + rng.integers(20, size=rows)).astype("datetime64[s]")),
        "session": text(tokens),
        "country": pick(COUNTRIES),
        "department": pick(DEPARTMENTS),
        "note": pc.binary_join_element_wise(*(pick(WORDS) for _ in range(6)), b" "),
        "member": text(rng.random(rows) < 0.3),
        "customer": text(rng.integers(1_000_000, size=rows)),
        "quantity": text(rng.geometric(0.1, rows)),
        "latitude": decimals(rng.uniform(-60, 70, rows), 6),
        "longitude": decimals(rng.uniform(-180, 180, rows), 6),
        "price": decimals(rng.lognormal(5, 1.2, rows), 2),
    }
    return Table([name.encode() for name in columns], list(columns.values()))


def vocabulary(size: int) -> list[str]:
    rng = np.random.default_rng(0)
    return ["".join(rng.choice(list("etaoinshrdlucmfwyp"), rng.integers(3, 10))) for _ in range(size)]


WORDS = vocabulary(1_000)
