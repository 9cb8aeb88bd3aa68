"""Fits a nearest-neighbours model on the columns that features.txt lists, and leaves it in $GRAVEN_OUTPUT."""

import json
import os
import statistics
import sys
from pathlib import Path

import rows


def main() -> None:
    listed = Path("features.txt")
    if not listed.exists():
        sys.exit("features.txt is missing")
    training = rows.read_folder(Path(sys.argv[1]))
    features = listed.read_text().split()
    if len(training) < 2:
        sys.exit("there are too few rows to train on: run deliver.py first")
    scales = {name: statistics.stdev(float(row[name]) for row in training) for name in features}
    model = {"neighbours": json.loads(os.environ["GRAVEN_PARAMS"])["neighbours"], "scales": scales, "rows": training}
    Path(os.environ["GRAVEN_OUTPUT"], "model.json").write_text(json.dumps(model))
    print(f"trained on {len(training)} rows")


if __name__ == "__main__":
    main()
