"""Fitting and predicting from frames, arrays and files."""

import datetime
import decimal
import pickle
import signal
from pathlib import Path

import numpy
import pandas
import polars
import pyarrow
import pytest

import graven

QUICK = {"trials": 2, "threads": 1}


def table(rows=200, seed=0):
    rng = numpy.random.default_rng(seed)
    frame = pandas.DataFrame(
        {
            "size": rng.normal(size=rows),
            "narrow": (5000 + rng.normal(size=rows)).astype("float32"),
            "count": pandas.array(rng.integers(0, 9, rows), dtype="Int64"),
            "flag": rng.random(rows) < 0.5,
            "town": pandas.Categorical(rng.choice(["Bern", "Oslo", "Rome"], rows)),
            "zone": pandas.Categorical(rng.choice([10, 20, 30], rows)),
            "day": pandas.Timestamp("2024-01-01", tz="Asia/Tokyo")
            + pandas.to_timedelta(rng.integers(0, 900, rows), "h"),
        }
    )
    frame["y"] = numpy.where(frame["size"] + frame["flag"] + (frame["town"] == "Oslo") > 0.8, "yes", "no")
    frame.loc[::17, ["size", "count", "town", "day"]] = None
    return frame


def test_a_frame_is_versioned_and_its_model_registered(anywhere, cli):
    frame = table()
    model = graven.fit(frame, target="y", name="towns", **QUICK)
    assert (model.ref, model.task, model.classes.tolist()) == ("towns@1", "binary", ["no", "yes"])
    assert (model.predict(frame) == frame["y"]).mean() > 0.9
    assert model.score == model.metrics["log_loss"] and len(model.leaderboard) == 2
    assert "towns@1" in model._repr_html_()
    model.set_alias("production")
    for same in graven.load_model("towns@production"), pickle.loads(pickle.dumps(model)), *graven.list_models():
        assert same.predict_proba(frame).tolist() == model.predict_proba(frame).tolist()
    model.download("files")
    assert Path("files/model.graven").is_file()
    cli("data", "checkout", "towns", "out")
    assert polars.read_parquet("out/table.parquet")["y"].to_list() == frame["y"].tolist()
    assert [row["prediction"] for row in cli("predict", "towns", "out/table.parquet")] == model.predict(frame).tolist()


def test_every_form_of_a_table_gives_the_same_model_and_predictions():
    frame = table()
    frame.to_csv("t.csv", index=False)
    frame.set_axis(frame.index[::-1].tolist()).to_parquet("t.parquet")
    arrow = pyarrow.Table.from_pandas(frame)
    chunked = pyarrow.concat_tables([arrow[:70], arrow[70:]])
    backed = arrow.to_pandas(types_mapper=pandas.ArrowDtype)
    objects = frame.astype(dict.fromkeys(frame.columns.drop("narrow"), object))
    forms = [frame, "t.csv", Path("t.parquet"), chunked, polars.from_arrow(arrow), backed, objects]
    expected = None
    for learnt in forms:
        model = graven.fit(learnt, "y", **QUICK)
        expected = expected or model.predict_proba(frame).tolist()
        for given in forms:
            assert model.predict_proba(given).tolist() == expected
    assert model.predict_proba(frame[5:6]).tolist() == expected[5:6]


@pytest.mark.parametrize("labels", [[2, 10], [1.0, 2.0], [False, True], ["01", "2"], ["False", "True"], ["a", "b"]])
def test_labels_come_back_as_they_were_given(labels):
    x = numpy.random.default_rng(0).normal(size=(80, 2))
    y = [labels[int(value > 0)] for value in x[:, 0]]
    model = graven.fit(x, target=y, **QUICK)
    for same in model, graven.load_model(model.name):
        assert repr(same.classes.tolist()) == repr(labels)
        assert repr(same.predict([[-2, 0], [2, 0]]).tolist()) == repr(labels)


def test_labels_join_a_stream_of_several_batches():
    values = numpy.random.default_rng(0).normal(size=100)
    whole = pyarrow.table({"price": [decimal.Decimal(f"{value:.2f}") for value in values]})
    frame = pyarrow.concat_tables([whole[:30], whole[30:]])
    model = graven.fit(
        frame,
        3 * values,
        validation=({"price": values[:20]}, 3 * values[:20] + 0.1),
        budget=datetime.timedelta(minutes=1),
        **QUICK,
    )
    assert numpy.abs(model.predict(frame) - 3 * values).mean() < 0.5
    with pytest.raises(graven.InvalidInputError, match="no probabilities"):
        model.predict_proba(frame)


@pytest.mark.parametrize("make", [pandas.DataFrame, polars.DataFrame, pyarrow.table, dict])
def test_a_column_of_none_alone_is_gaps(make):
    frame = table()[["size", "town", "y"]]
    model = graven.fit(frame, "y", **QUICK)
    row = make({"size": [None], "town": [None]})
    assert model.predict_proba(row).tolist() == model.predict_proba(frame[:1]).tolist()


def test_unnamed_tables_share_a_name_only_if_they_are_versions_of_one():
    first, more = (graven.fit(table(rows), "y", **QUICK) for rows in (60, 80))
    assert (more.name, more.version) == (first.name, 2)
    assert graven.fit(table(60).drop(columns="zone"), "y", **QUICK).name != first.name
    arrays = numpy.random.default_rng(0).normal(size=(2, 40, 3))
    assert len({graven.fit(array, array[:, 0] > 0, **QUICK).name for array in arrays}) == 2


def test_a_missed_gate_keeps_nothing(anywhere):
    with pytest.raises(graven.RejectedError, match=r"accuracy > 1.*it is"):
        graven.fit(table(), "y", require="accuracy>1", **QUICK)
    assert graven.list_models() == []


@pytest.mark.parametrize(
    ("data", "target", "options", "words"),
    [
        (table(), "twon", {}, 'did you mean "town"'),
        (table(), [1, 2], {}, "2 values.*200 rows"),
        (table(), table()["y"], {}, "also column 'y'"),
        (table()[:0], "y", {}, "no rows"),
        (table(), "y", {"budget": -1}, "not a duration"),
        (table(), "y", {"trials": 0}, "trials is 0"),
        (table(), "y", {"metric": "acuracy"}, "accuracy"),
        (pandas.DataFrame({"a": [[1], [2]], "y": [0, 1]}), "y", {}, "column 'a' holds lists"),
        (polars.DataFrame({"a": [[1], [2]], "y": [0, 1]}), "y", {}, 'column "a".*List'),
        (numpy.zeros(4), [0, 1, 0, 1], {}, "1 dimensions"),
        (numpy.zeros((2, 1), dtype=complex), [0, 1], {}, "complex"),
    ],
)
def test_bad_input_is_named(data, target, options, words):
    with pytest.raises(graven.InvalidInputError, match=words):
        graven.fit(data, target, **options)


def test_pandas_needs_no_pyarrow_and_import_needs_no_numpy(script):
    source = """
        import sys
        sys.modules["pyarrow"] = None
        import graven
        assert "numpy" not in sys.modules
        import pandas
        frame = pandas.DataFrame({"word": ["a", "b"] * 30, "noise": [n * 7 % 60 for n in range(60)], "y": [3, 4] * 30})
        print(graven.fit(frame, "y", trials=2).predict(frame[:2]))
    """
    assert script(source).output() == "[3 4]"


def test_other_threads_run_during_a_fit_and_ctrl_c_stops_it(anywhere, script):
    source = """
        import threading, time, numpy, graven
        def watch():
            while not graven.list_studies():
                time.sleep(0.05)
            print("tuning")
        x = numpy.random.default_rng(0).normal(size=(500, 5))
        threading.Thread(target=watch).start()
        try:
            graven.fit(x, x.sum(axis=1), trials=1_000_000)
        except KeyboardInterrupt:
            print("stopped")
    """
    fitting = script(source)
    assert fitting.line() == "tuning"
    fitting.send_signal(signal.SIGINT)
    assert fitting.output() == "stopped"
    assert graven.list_models() == []
