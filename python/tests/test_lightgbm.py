"""LightGBM's text models give LightGBM's predictions."""

import re
from pathlib import Path

import lightgbm
import numpy
import pandas
import pytest

import graven

ROWS = 3003


def sample(seed):
    rng = numpy.random.default_rng(seed)
    frame = pandas.DataFrame(
        {
            # These differ only past the digits of a float32.
            "fine": 1e9 + rng.random(ROWS),
            "with gaps": numpy.where(rng.random(ROWS) < 0.2, numpy.nan, rng.normal(size=ROWS)),
            "colour": pandas.Categorical(rng.choice(["Red", "red", "NA", "blue", None], ROWS)),
            "sparse": rng.normal(size=ROWS) * (rng.random(ROWS) < 0.5),
            "shop": pandas.Categorical(rng.integers(0, 150, ROWS) * 7),
        }
    )
    signal = (frame["fine"] - 1e9) * 3 + frame["with gaps"].fillna(2) + frame["sparse"] + (frame["sparse"] == 0)
    return frame, signal + numpy.sin(frame["shop"].astype(int)) * 2 + (frame["colour"] == "red") * 2


def train(data, labels, rounds=12, categorical="auto", **params):
    settings = {"verbose": -1, "num_threads": 1, "min_data_per_group": 5, "min_data_in_leaf": 5, **params}
    return lightgbm.train(settings, lightgbm.Dataset(data, labels, categorical_feature=categorical), rounds)


@pytest.fixture
def add(cli):
    def add(booster):
        booster.save_model("model.txt")
        return graven.load_model(cli("model", "add", "m", "model.txt")["model"])

    return add


@pytest.mark.parametrize(
    "params",
    [
        {"num_leaves": 200},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"reg_sqrt": True},
        {"objective": "poisson"},
        {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5},
        {"min_gain_to_split": 1e9},
        {"objective": "binary", "sigmoid": 0.7},
        {"objective": "multiclass", "num_class": 3},
    ],
    ids=str,
)
def test_predictions_are_lightgbms(add, params):
    (frame, signal), objective = sample(0), params.get("objective")
    labels = {"binary": signal > 3, "multiclass": numpy.digitize(signal, [2, 4]), "poisson": signal.abs()}
    booster = train(frame, labels.get(objective, signal), **params)
    model, fresh = add(booster), sample(1)[0]
    fresh.loc[:50, ["fine", "sparse"]] = numpy.nan
    fresh.loc[51:60, "sparse"] = [1e-36, -1e-36, 1e-34, -1e-34, -0.0, numpy.inf, -numpy.inf, 1e300, 1e-35, -1e-35]
    fresh["shop"] = fresh["shop"].cat.rename_categories({7: 8})
    for rows in (fresh, fresh[:1], fresh[50:61]):
        theirs, shuffled = booster.predict(rows), rows[rows.columns[::-1]]
        ours = model.predict_proba(shuffled) if len(model.classes) else model.predict(shuffled)
        numpy.testing.assert_allclose(ours[:, 1] if objective == "binary" else ours, theirs, rtol=1e-13)


def test_arrays_go_by_place_and_values_at_a_threshold_go_left(add, cli):
    rng = numpy.random.default_rng(2)
    rows = numpy.column_stack([rng.normal(size=ROWS), rng.integers(0, 300, ROWS)])
    booster = train(rows, rows[:, 0] + numpy.sin(rows[:, 1]), categorical=[1])
    model, splits = add(booster), booster.trees_to_dataframe()
    cuts = splits[splits["split_feature"] == "Column_0"]["threshold"].to_numpy(float)
    cuts = numpy.concatenate([cuts, numpy.nextafter(cuts, 9), numpy.nextafter(cuts, -9)])
    codes = rng.choice([*range(0, 400, 3), -1, -0.5, 2.7, 1e12, numpy.nan], 20 * len(cuts))
    fresh = numpy.column_stack([numpy.tile(cuts, 20), codes])
    assert (model.predict(fresh) == booster.predict(fresh)).all()
    pandas.DataFrame(fresh, columns=["a", "b"]).to_csv("t.csv", index=False)
    assert [row["prediction"] for row in cli("predict", "m", "t.csv")] == list(booster.predict(fresh))
    with pytest.raises(graven.InvalidInputError, match="takes 2 columns"):
        model.predict(fresh[:, :1])


def test_an_ordered_category_is_found_unless_another_column_could_be_it(add):
    frame, signal = sample(0)
    frame["size"] = pandas.cut(signal, [-99, 2, 4, 99], labels=["small", "medium", "large"])
    booster = train(frame, signal)
    assert (add(booster).predict(frame) == booster.predict(frame)).all()
    frame["flag"] = (signal > 1).astype(int)
    with pytest.raises(graven.InvalidInputError, match="could belong to several"):
        add(train(frame, signal)).predict(frame)


def test_a_manifest_names_columns_and_classes_and_the_model_can_be_published(cli):
    frame, signal = sample(0)
    frame = frame[["with gaps", "sparse"]].assign(y=numpy.where(signal > 3, "high", "low"))
    booster = train(frame[["sparse", "with gaps"]].to_numpy(), signal > 3, objective="binary")
    Path("m").mkdir()
    Path("m/trees").write_bytes(booster.model_to_string().replace("\n", "\r\n").encode())
    Path("m/predict.toml").write_text('columns = ["sparse", "with gaps"]\nclasses = ["low", "high"]')
    frame.to_csv("t.csv", index=False)
    cli("model", "add", "m", "m")
    ours = [row["proba_high"] for row in cli("predict", "m", "t.csv")]
    numpy.testing.assert_allclose(ours, booster.predict(frame[["sparse", "with gaps"]].to_numpy()), rtol=1e-13)
    cli("market", "publish", "m", "--data", "t.csv", "--target", "y")
    assert "lightgbm" in str(cli("market", "search"))


def test_what_cannot_be_run_is_refused(cli):
    frame, signal = sample(0)
    frame.to_csv("t.csv", index=False)
    text = train(frame, signal, 2).model_to_string()
    for changed, words in [
        (train(frame, signal, 2, linear_tree=True).model_to_string(), "linear trees"),
        (text.replace("objective=regression", "objective=lambdarank"), 'objective "lambdarank"'),
        (text.replace("version=v4", "version=v9"), 'format "v9"'),
        (text[: len(text) // 3], "cut short"),
        (re.sub(r"left_child=\S+", "left_child=0", text), "do not fit together"),
        (re.sub(r"split_feature=\d+", "split_feature=99", text), "feature that the model lacks"),
    ]:
        Path("model.txt").write_text(changed)
        cli("model", "add", "m", "model.txt")
        assert words in cli("predict", "m", "t.csv", status=2)["error"]["message"]
