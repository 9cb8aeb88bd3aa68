"""Writes NAME.onnx, and in NAME.json what scikit-learn or NumPy predicts for table.csv."""

import csv
import json
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from skl2onnx.common.data_types import (
    DoubleTensorType,
    FloatTensorType,
    Int64TensorType,
    StringTensorType,
)
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

random = np.random.default_rng(0)
x = random.integers(-64, 64, (200, 3)) / 16
x[:, 2] = random.integers(0, 9, 200)
colour = random.choice(["red", "green"], 200)
amount = x @ [1, -2, 0.5] + (colour == "red")
rank = np.digitize(amount, [0, 4])
kind = np.array(["low", "Mid", "high"])[rank]
gapped = x.copy()
gapped[::7, 0] = np.nan


def write_table(name, header, *columns):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([header, *zip(*columns, strict=True)])


def expect(name, predictions, classes=(), probabilities=None):
    columns = {"prediction": [str(p) for p in predictions] if len(classes) else predictions.tolist()}
    for at, label in enumerate(classes):
        columns[f"proba_{label}"] = probabilities[:, at].tolist()
    Path(f"{name}.json").write_text(json.dumps(columns))


def fit(name, model, rows, target, inputs=None, zipmap=None):
    predictions = model.fit(rows, target).predict(rows)
    exported = to_onnx(
        model,
        initial_types=inputs or [("X", FloatTensorType([None, 3]))],
        options=None if zipmap is None else {"zipmap": zipmap},
    )
    onnx.save(exported, f"{name}.onnx")
    classes = getattr(model, "classes_", ())
    certain = predictions[:, None] == np.array(classes) if len(classes) else None
    soft = hasattr(model, "predict_proba")
    expect(name, predictions, classes, model.predict_proba(rows) if soft else certain)


def network(name, batch, weights, **saving):
    """A linear layer that gives logits, as PyTorch exports one."""
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["input", "weights"], ["output"])],
        name,
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, [batch, 3])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, [batch, weights.shape[1]])],
        [numpy_helper.from_array(weights.astype(np.float32), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    Path(name).parent.mkdir(exist_ok=True)
    onnx.save(model, f"{name}.onnx", **saving)
    odds = np.exp(x @ weights)
    expect(name, odds.argmax(1), range(weights.shape[1]), odds / odds.sum(1, keepdims=True))


write_table("table.csv", ["a", "kind", "b", "colour", "child count"], x[:, 0], kind, x[:, 1], colour, x[:, 2])
write_table("gaps.csv", ["a", "b", "c"], *gapped.T)

fit("forest", RandomForestClassifier(10, max_depth=4, random_state=0), x, kind)
fit("plain", LogisticRegression(), x, kind, zipmap=False)
fit("numbered", LogisticRegression(), x, np.array([7, -1, 30])[rank])
fit("binary", RandomForestClassifier(11, max_depth=3, random_state=0), x, rank // 2, zipmap=False)
fit("bayes", GaussianNB(), x, np.array([7, -1, 30])[rank], zipmap=False)
fit("margins", LinearSVC(), x, kind)
fit("boosted", GradientBoostingRegressor(n_estimators=10), x, amount)
fit("double", LinearRegression(), x, amount, [("X", DoubleTensorType([None, 3]))])
fit("single", LinearRegression(), x, amount, [("X", FloatTensorType([1, 3]))])
fit("imputed", make_pipeline(SimpleImputer(), LinearRegression()), gapped, amount)

mixed = np.array([*zip(colour, x[:, 1], x[:, 2].astype(int), strict=True)], dtype=object)
columns = make_column_transformer((OneHotEncoder(), [0]), (StandardScaler(), [1]), (OneHotEncoder(), [2]))
named = [
    ("colour", StringTensorType([None, 1])),
    ("b", FloatTensorType([None, 1])),
    ("child count", Int64TensorType([None, 1])),
]
fit("named", make_pipeline(columns, LogisticRegression()), mixed, kind, named)

weights = random.normal(size=(3, 4))
network("logits", 64, weights)
network("split/net", "rows", weights, save_as_external_data=True, location="net.data", size_threshold=0)
astray = onnx.load("split/net.onnx", load_external_data=False)
astray.graph.initializer[0].external_data[0].value = "../split/net.data"
Path("astray").mkdir()
Path("astray/net.onnx").write_bytes(astray.SerializeToString())
