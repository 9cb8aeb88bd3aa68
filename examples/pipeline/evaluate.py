"""Leaves the model's predictions beside the true species in $GRAVEN_OUTPUT, for graven to score."""

import heapq
import json
import os
import statistics
import sys
from pathlib import Path

import rows


def predict(penguin: rows.Row, neighbours: int, scales: dict[str, float], known: list[rows.Row]) -> str:
    def distance(other: rows.Row) -> float:
        return sum(((float(penguin[name]) - float(other[name])) / scale) ** 2 for name, scale in scales.items())

    return statistics.mode(row["species"] for row in heapq.nsmallest(neighbours, known, key=distance))


def main() -> None:
    folder, evaluation = map(Path, sys.argv[1:])
    model = json.loads((folder / "model.json").read_text())
    predictions = [
        {"prediction": predict(row, model["neighbours"], model["scales"], model["rows"]), "label": row["species"]}
        for row in rows.read_folder(evaluation)
    ]
    rows.write(Path(os.environ["GRAVEN_OUTPUT"], "predictions.csv"), ["prediction", "label"], predictions)


if __name__ == "__main__":
    main()
