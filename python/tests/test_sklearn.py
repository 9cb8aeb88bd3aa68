"""The estimators, as scikit-learn uses them."""

import pickle

import numpy
import pandas
import polars
import pytest
from sklearn.datasets import make_classification, make_regression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import graven


@pytest.mark.parametrize("kind", [graven.GravenClassifier, graven.GravenRegressor])
def test_the_estimator_checks_pass_and_nothing_is_stored(kind, home):
    results = check_estimator(kind(), on_fail=None, on_skip=None)
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []
    check_dataframe_column_names_consistency(kind.__name__, kind())
    assert list(home.iterdir()) == []


def test_a_pipeline_is_cross_validated_in_other_processes():
    x, y = make_classification(200, 5, class_sep=2, random_state=0)
    pipeline = make_pipeline(StandardScaler(), graven.GravenClassifier(trials=2))
    assert cross_val_score(pipeline, x, y, cv=2, n_jobs=2).min() > 0.8


def test_sampled_trials_repeat_with_the_seed():
    x, y = make_regression(40, 2, random_state=0)
    first, second = (graven.GravenRegressor(trials=14).fit(x, y) for _ in range(2))
    assert first.predict(x).tolist() == second.predict(x).tolist() and first.score(x, y) > 0.8


@pytest.mark.parametrize("library", [pandas, polars])
def test_a_name_records_the_fit_of_a_frame_with_strings(library):
    frame = library.DataFrame({"town": ["Bern", "Oslo"] * 40, "size": numpy.random.default_rng(0).normal(size=80)})
    labels = ["9", "10"] * 40
    estimator = pickle.loads(pickle.dumps(graven.GravenClassifier(trials=2, name="towns").fit(frame, labels)))
    assert estimator.model_.ref == "towns@1"
    assert estimator.predict(frame).tolist() == graven.load_model("towns").predict(frame).tolist() == labels
