"""The program of an operator that is a Python class. A copy runs beside the pickled class, without graven."""

import json
import os
import sys
from pathlib import Path
from typing import Any

# A fit runs one of these for each core.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

import cloudpickle  # type: ignore[import-not-found, import-untyped, unused-ignore]  # noqa: E402
import numpy as np  # noqa: E402


def fit(request: dict[str, Any], features: Any) -> None:
    labels = np.loadtxt(request["labels"], dtype=int if request["classes"] else float, ndmin=1)
    # A fold may lack a rare class, and some learners take only classes numbered without a gap.
    seen, labels = np.unique(labels, return_inverse=True) if request["classes"] else (None, labels)
    np.random.seed(request["seed"])
    estimator = cloudpickle.loads(bytes.fromhex(Path("estimator.hex").read_text()))(**request["params"])
    estimator.fit(features, labels)
    Path(request["model"]).write_bytes(cloudpickle.dumps((estimator, seen)))


def predict(request: dict[str, Any], features: Any) -> None:
    estimator, seen = cloudpickle.loads(Path(request["model"]).read_bytes())
    if seen is None:
        output = np.ravel(estimator.predict(features))
    else:
        output = np.zeros((len(features), request["classes"]))
        if hasattr(estimator, "predict_proba"):
            output[:, seen] = estimator.predict_proba(features)
        else:
            labels = np.ravel(estimator.predict(features))
            if not np.isin(labels, np.arange(len(seen))).all():
                raise ValueError("the target has classes, but the estimator predicts other numbers")
            output[np.arange(len(features)), seen[labels.astype(int)]] = 1
    np.savetxt(request["output"], output, fmt="%.9g", delimiter=",")


def main() -> None:
    # What the estimator prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        request = json.loads(line)
        features = np.loadtxt(request["features"], delimiter=",", ndmin=2)
        (fit if request["call"] == "fit" else predict)(request, features)
        print("{}", file=answers, flush=True)
    # Unloading the libraries would only keep the fit waiting.
    os._exit(0)


if __name__ == "__main__":
    main()
