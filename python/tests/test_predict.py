"""`graven predict` on files of many parts, what it records, and batch jobs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy
import pandas
import pytest

import graven

# With these long cells, a file of this many rows is read in several parts.
MANY, PADDING = 40_000, "p" * 1000
RECORDS = '{ model(key: "m") { predictions { totalCount nodes { rows tables { input output } job { data into } } } } }'


def table(rows, seed=0):
    x = numpy.random.default_rng(seed).normal(size=rows)
    return pandas.DataFrame({"id": range(rows), "x": x, "note": PADDING})


def predict(*args, **how):
    return subprocess.run([sys.executable, "-m", "graven", "predict", *args], capture_output=True, **how)


def records():
    return graven.query(RECORDS)["model"]["predictions"]["nodes"]


def read(path):
    return pandas.read_csv(path, engine="pyarrow")


@pytest.fixture
def booster(cli):
    rows = table(200)
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(rows[["x"]], rows["x"] ** 2), 5)
    booster.save_model("model.txt")
    cli("model", "add", "m", "model.txt")
    rows.to_csv("t.csv", index=False)
    return booster


def test_a_large_file_keeps_its_order_and_a_late_error_leaves_the_old_output(booster, cli):
    rows = table(MANY)
    rows.to_csv("big.csv", index=False)
    assert cli("predict", "m", "big.csv", "--keep", "id", "-o", "out.csv")["rows"] == MANY
    expected = rows[["id"]].assign(prediction=booster.predict(rows[["x"]]))
    assert read("out.csv").equals(expected)
    assert cli("predict", "m", "big.csv", "--keep", "id")[-1] == {
        "id": str(MANY - 1),
        "prediction": expected["prediction"].iloc[-1],
    }
    with open("big.csv", "a") as file:
        file.write("7,seven,p\n")
    before = sorted(os.listdir())
    for output in (["-o", "out.csv"], ["-o", "new.csv"], []):
        assert '"seven"' in cli("predict", "m", "big.csv", *output, status=2)["error"]["message"]
    assert sorted(os.listdir()) == before and read("out.csv").equals(expected)
    assert len(records()) == 2


def test_classes_that_only_some_parts_have_head_every_row(cli):
    Path("m").mkdir()
    labels = f'NR == 1 ? "prediction" : $1 == 0 ? "b" : $1 == {MANY - 1} ? "a" : 1'
    Path("m/predict.sh").write_text(f"echo >> {Path.cwd()}/calls; awk -F, '{{ print ({labels}) }}'")
    cli("model", "add", "m", "m")
    table(MANY).to_csv("big.csv", index=False)
    cli("predict", "m", "big.csv", "--allow-commands", "-o", "out.csv")
    assert len(Path("calls").read_text()) > 2
    lines = Path("out.csv").read_text().splitlines()
    assert lines[0] == "prediction,proba_1,proba_a,proba_b"
    assert lines[1:] == ["b,0.0,0.0,1.0", *["1,1.0,0.0,0.0"] * (MANY - 2), "a,0.0,1.0,0.0"]


def test_pipes_links_and_permissions_stay_what_they_are(booster, cli):
    plain = predict("m", "t.csv").stdout
    assert predict("m", "/dev/stdin", input=Path("t.csv").read_bytes()).stdout == plain
    assert predict("m", "t.csv", "-o", "/dev/stdout").stdout.startswith(plain)
    Path("real.csv").touch(0o600)
    Path("link.csv").symlink_to("real.csv")
    cli("predict", "m", "t.csv", "-o", "link.csv")
    assert Path("link.csv").is_symlink() and Path("real.csv").read_bytes() == plain
    assert Path("real.csv").stat().st_mode & 0o777 == 0o600
    assert len(records()) == 4 and all(record == records()[0] for record in records())
    assert "overwrite" in cli("predict", "m", "real.csv", "-o", "link.csv", status=2)["error"]["message"]


def test_the_record_has_the_files_hashes_and_no_path(booster, cli):
    report = cli("predict", "m", "t.csv", "-o", "out.csv", "--keep", "x")
    # The output is the next one's input, so two ways of hashing must agree on it.
    again = cli("predict", "m", "out.csv", "-o", "again.csv")
    assert again["input_hash"] == report["output_hash"] != report["input_hash"]
    hashes = {"input": report["input_hash"], "output": report["output_hash"]}
    assert records()[0] == {"rows": 200, "tables": [hashes], "job": None}
    events = cli("audit", "log", "--type", "PredictionMade")
    assert len(events) == 2 and ".csv" not in json.dumps(events)
    assert report["output_hash"] in json.dumps(cli("audit", "why", "m@1"))


def test_a_reader_predicts_and_is_told_that_nothing_was_recorded(server, booster, cli):
    token = cli("token", "create", "reader", "--role", "read")["token"]
    done = predict("m", "t.csv", env=os.environ | {"GRAVEN_TOKEN": token}, text=True)
    assert done.returncode == 0 and len(done.stdout.splitlines()) == 201
    assert "nothing was recorded" in done.stderr and records() == []


def test_a_job_goes_from_one_version_to_a_new_one(anywhere, booster, cli):
    Path("in/more").mkdir(parents=True)
    table(30, 1).to_csv("in/a.csv.gz", index=False)
    table(20, 2).to_parquet("in/more/b.parquet")
    Path("in/README.md").write_text("About these")
    source = graven.data.commit("rows", "in")
    made = graven.predict_dataset("m", source, "scores", keep="id")
    assert (made.model, made.data, made.rows, made.skipped, made.changed) == ("m@1", source.version, 50, 1, True)
    graven.data.checkout(made, "out")
    assert (read("out/a.csv")["prediction"] == booster.predict(table(30, 1)[["x"]])).all()
    alone = cli("predict", "m", "in/more/b.parquet", "--keep", "id", "-o", "b.csv")
    assert Path("b.csv").read_bytes() == Path("out/more/b.csv").read_bytes()
    assert records()[0]["job"] == {"data": source.version, "into": made.version}
    assert records()[0]["tables"][1] == {"input": alone["input_hash"], "output": alone["output_hash"]}
    assert made.version in json.dumps(cli("audit", "why", source.version))

    job = ["predict", "m", "--data", "rows", "--into"]
    assert cli(*job, "scores", "--keep", "id")["changed"] is False
    assert cli(*job, "some", "--path", "./more")["rows"] == 20
    assert "replace" in cli(*job, "rows", status=2)["error"]["message"]
    assert "no table" in cli(*job, "some", "--path", "c.csv", status=2)["error"]["message"]
    Path("in/z.csv").write_text("other\n1\n")
    graven.data.commit("rows", "in")
    assert "z.csv" in cli(*job, "scores", status=2)["error"]["message"]
    assert len(graven.data.log("scores")) == 1 and cli("audit", "verify")["ok"]
