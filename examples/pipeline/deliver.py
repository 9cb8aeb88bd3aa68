"""Plays the field station: `deliver.py N` puts batch N of the penguins into incoming/, beside this file.

Batches 1, 2 and 4 are sound, and batch 3 has the wrong species in every row. No batch shares a penguin with
another, or with holdout/, which the first delivery lays out.
"""

import argparse
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Of every ten penguins in the file, those that go to each place.
HOLDOUT = (0, 5)
BATCHES = {1: (1,), 2: (6,), 3: (2, 4, 7, 9), 4: (3, 8)}
MISLABELLED = 3
MISTAKEN_FOR = {"Adelie": "Chinstrap", "Chinstrap": "Gentoo", "Gentoo": "Adelie"}


def mislabelled(row: str) -> str:
    species, rest = row.split(",", 1)
    return f"{MISTAKEN_FOR[species]},{rest}"


def write(path: Path, header: str, rows: list[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([header, *rows, ""]))
    print(f"{path.relative_to(HERE)}: {len(rows)} rows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batch", type=int, choices=BATCHES)
    batch = parser.parse_args().batch
    header, *rows = (HERE.parent / "penguins.csv").read_text().splitlines()

    def share(places: tuple[int, ...]) -> list[str]:
        return [row for index, row in enumerate(rows) if index % 10 in places]

    holdout = HERE / "holdout" / "penguins.csv"
    if not holdout.exists():
        write(holdout, header, share(HOLDOUT))
    delivered = share(BATCHES[batch])
    if batch == MISLABELLED:
        delivered = [mislabelled(row) for row in delivered]
    write(HERE / "incoming" / f"batch-{batch}.csv", header, delivered)


if __name__ == "__main__":
    main()
