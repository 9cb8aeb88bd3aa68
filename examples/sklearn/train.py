"""Trains a classifier of digits with the parameters that graven gives it, and reports each epoch."""

import json
import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import accuracy_score, log_loss
from sklearn.neural_network import MLPClassifier

EPOCHS = 15


def load(variable: str) -> tuple[Any, Any]:
    rows = np.loadtxt(Path(os.environ[variable], "digits.csv"), delimiter=",")
    return rows[:, 1:] / 16, rows[:, 0]


def build(params: dict[str, Any]) -> Any:
    if start := os.environ.get("GRAVEN_WARM_START"):
        model = pickle.loads(Path(start, "model.pickle").read_bytes())
    elif params.get("candidate") == "network":
        model = MLPClassifier((params["width"],), solver="sgd", batch_size=32, random_state=0)
    else:
        model = SGDClassifier("log_loss", learning_rate="constant", random_state=0)
    if isinstance(model, MLPClassifier):
        return model.set_params(learning_rate_init=params["rate"], alpha=params["alpha"])
    return model.set_params(eta0=params["rate"], alpha=params["alpha"], penalty=params["penalty"])


def main() -> None:
    (pixels, labels), (check_pixels, check_labels) = load("GRAVEN_DATA"), load("GRAVEN_VALIDATION")
    model = build(json.loads(os.environ["GRAVEN_PARAMS"]))
    for epoch in range(1, EPOCHS + 1):
        model.partial_fit(pixels, labels, classes=np.arange(10.0))
        loss = log_loss(check_labels, model.predict_proba(check_pixels))
        accuracy = accuracy_score(check_labels, model.predict(check_pixels))
        print(f"graven: step={epoch} val_loss={loss} accuracy={accuracy}")
    Path(os.environ["GRAVEN_OUTPUT"], "model.pickle").write_bytes(pickle.dumps(model))


if __name__ == "__main__":
    main()
