"""Adds the new files' complete rows to the training data, and cleans the evaluation data in the same way."""

import sys
from pathlib import Path

import rows

COLUMNS = ["species", "bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


def complete(raw: list[rows.Row]) -> list[rows.Row]:
    return [row for row in raw if all(row[column] for column in COLUMNS)]


def main() -> None:
    new, evaluation, training = map(Path, sys.argv[1:])
    for path in evaluation.glob("*.csv"):
        rows.write(path, COLUMNS, complete(rows.read(path)))

    raw = rows.read_folder(new)
    added = complete(raw)
    table = training / "penguins.csv"
    kept = rows.read(table) if table.exists() else []
    rows.write(table, COLUMNS, kept + added)
    print(f"added {len(added)} of {len(raw)} new rows to {len(kept)}")


if __name__ == "__main__":
    main()
