"""What a pipeline's steps do to a table. No edit needs a key."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from versioning.tables import Indices, Table, decimals

SIX = ["append 1%", "edit a cell in 1% of rows", "delete 1% of rows", "rewrite a column", "add a column", "shuffle"]


def six_in_a_row(whole: Table, rng: np.random.Generator) -> Iterator[Table]:
    """Seven versions. The first lacks the table's last rows, so that the appended ones are as real as the rest."""
    yield whole.take(np.arange(len(whole) * 100 // 101))
    yield (table := whole)
    yield (table := edit_cells(table, rng))
    yield (table := delete_rows(table, rng))
    yield (table := rewrite_column(table))
    scores = decimals(rng.random(len(table)), 5)
    yield (table := Table([*table.names, b"score"], [*table.columns, scores], table.newline))
    yield table.take(rng.permutation(len(table)))


def one_in_a_hundred(count: int, rng: np.random.Generator) -> Indices:
    return rng.choice(count, max(1, count // 100), replace=False)


def edit_cells(table: Table, rng: np.random.Generator) -> Table:
    """In 1% of the rows, a cell in a random column takes a different value from elsewhere in that column."""
    rows = one_in_a_hundred(len(table), rng)
    varied = [index for index, column in enumerate(table.columns) if pc.any(pc.not_equal(column, column[0])).as_py()]
    chosen = rng.choice(varied, len(rows))
    for index in varied:
        column, sources, pending = table.columns[index], np.arange(len(table)), rows[chosen == index]
        while len(pending):
            sources[pending] = rng.integers(len(table), size=len(pending))
            pending = pending[np.array(pc.equal(column.take(sources[pending]), column.take(pending)))]
        table = table.with_column(index, column.take(sources))
    return table


def delete_rows(table: Table, rng: np.random.Generator) -> Table:
    return table.take(np.delete(np.arange(len(table)), one_in_a_hundred(len(table), rng)))


def rewrite_column(table: Table) -> Table:
    """Standardises the last column of numbers or, in a table with none, swaps the case of the last column."""
    for index, column in reversed(list(enumerate(table.columns))):
        try:
            values = column.cast(pa.string()).cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            continue
        if values.std() > 0:
            return table.with_column(index, decimals((values - values.mean()) / values.std(), 6))
    swapped = [cell.swapcase() for cell in table.columns[-1].to_pylist()]
    return table.with_column(len(table.columns) - 1, pa.array(swapped, pa.binary()))
