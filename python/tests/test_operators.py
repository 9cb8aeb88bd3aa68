"""The operator library, and learners that users bring."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graven
from graven.distributions import FloatDistribution

SLOPE = """
    import json, sys

    for line in sys.stdin:
        asked = json.loads(line)
        xs = [float(row.split(",")[0]) for row in open(asked["features"])]
        if asked["call"] == "fit":
            products = sum(x * float(y) for x, y in zip(xs, open(asked["labels"])))
            with open(asked["model"], "w") as file:
                file.write(str(products / (sum(x * x for x in xs) + asked["params"]["pull"])))
        else:
            slope = float(open(asked["model"]).read())
            with open(asked["output"], "w") as file:
                file.writelines(f"{slope * x}\\n" for x in xs)
        print("{}", flush=True)
"""


@pytest.fixture
def line():
    x = np.random.default_rng(0).random(200)
    frame = pd.DataFrame({"x": x, "y": 3 * x + 10})
    frame.to_csv("line.csv", index=False)
    return frame


def add(name, source):
    Path("op.py").write_text(textwrap.dedent(source))
    Path("space.toml").write_text("pull = { min = 0.01, max = 1.0, log = true }\n")
    command = [
        "operator",
        "add",
        name,
        "--json",
        "--file",
        "op.py",
        "--space",
        "space.toml",
        "--",
        sys.executable,
        "op.py",
    ]
    done = subprocess.run([sys.executable, "-m", "graven", *command], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_the_library_is_listed_with_its_types_and_spaces(cli):
    listed = {one["name"]: one for one in cli("operator", "list")}
    assert (listed["scale"]["takes"], listed["scale"]["gives"]) == ("dense", "scaled")
    assert [one["name"] for one in listed["linear"]["space"]] == ["l2"]
    assert cli("operator", "show", "linear") == listed["linear"]
    assert graven.operators.list_operators() == list(listed.values())


def test_options_choose_what_is_tried(cli, line):
    fit = ["fit", "line.csv", "--target", "y", "--trials", 5, "--cores", 2, "--concurrency", 1]
    learners = {trial["params"]["learner"] for trial in cli(*fit, "--operators", "linear,neighbours")["top"]}
    assert learners == {"constant", "linear", "neighbours"}
    model = graven.fit(line, "y", trials=3, pipeline="impute > scale > linear(l2=0.001)")
    assert model.predict(pd.DataFrame({"x": [5.0]}))[0] == pytest.approx(25, abs=0.01)
    with pytest.raises(graven.InvalidInputError, match="would get gaps"):
        graven.fit(line, "y", pipeline="scale > linear")


def test_a_command_is_tuned_and_predicts_only_when_allowed(anywhere, cli, line):
    assert add("slope", SLOPE)[0] == 0
    assert cli("operator", "list")[-1]["name"] == "slope"
    report = cli("fit", "line.csv", "--target", "y", "--trials", 4, "--pipeline", "impute > scale > slope")
    assert len({trial["params"].get("slope.pull") for trial in report["top"]}) == 4
    assert report["metrics"]["r2"] > 0.99
    with pytest.raises(graven.InvalidInputError, match="predicts by running"):
        graven.load_model(report["model"]).predict(line)
    predicted = graven.load_model(report["model"], allow_commands=True).predict(line)
    assert np.allclose(predicted, line["y"], atol=0.05)


def test_a_broken_or_slow_command_is_named_or_passed_over(cli, line):
    status, said = add("linear", SLOPE)
    assert status != 0 and "built-in" in said
    add("broken", "raise SystemExit('no licence')")
    with pytest.raises(graven.InvalidInputError, match="no licence"):
        graven.fit(line, "y", trials=2, operators="broken")
    add("slow", "import time; time.sleep(600)")
    report = cli("fit", "line.csv", "--target", "y", "--budget", "4s", "--trials", 3, "--operators", "slow,linear")
    assert report["metrics"]["r2"] > 0.99 and "slow" not in json.dumps(report["top"])


def test_a_python_class_is_tuned_beside_ours():
    class Centroids:
        def __init__(self, sharpness):
            self.sharpness = sharpness

        def fit(self, features, labels):
            print("this is no answer")
            self.centers = np.array([features[labels == one].mean(axis=0) for one in np.unique(labels)])

        def predict_proba(self, features):
            near = np.exp(-self.sharpness * np.linalg.norm(features[:, None] - self.centers, axis=2))
            return near / near.sum(axis=1, keepdims=True)

    graven.operators.register("centroids", Centroids, {"sharpness": FloatDistribution(1, 30, log=True)})
    for count in (2, 3):
        labels = np.arange(150) % count
        frame = pd.DataFrame({"x": labels + np.random.default_rng(0).random(150) / 2, "y": labels})
        model = graven.fit(frame, "y", trials=3, operators="centroids", name=f"classes{count}")
        assert (model.predict(frame) == labels).all()
