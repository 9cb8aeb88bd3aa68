"""Writes scikit-learn's handwritten digits into the folders small, large and holdout: split.py DIR"""

import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

pixels, labels = load_digits(return_X_y=True)
rows = np.column_stack([labels, pixels])
for name, part in {"small": rows[:300], "large": rows[:1400], "holdout": rows[1400:]}.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    np.savetxt(folder / "digits.csv", part, fmt="%d", delimiter=",")
