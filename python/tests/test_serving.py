"""Predictions over HTTP, asked for with a stock client of the Open Inference Protocol and with plain rows."""

import gzip
import http.client
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lightgbm
import numpy
import pandas
import pytest
import tritonclient.http as triton
from skl2onnx import to_onnx
from sklearn.linear_model import LinearRegression, LogisticRegression
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

import graven


class Served:
    def __init__(self, server):
        self.address, self.token = server.url.removeprefix("http://"), os.environ["GRAVEN_TOKEN"]
        self.client = triton.InferenceServerClient(self.address)

    @property
    def headers(self):
        """New each time, since the client writes into them."""
        return {"Authorization": f"Bearer {self.token}"}

    def infer(self, model, columns, binary=True, outputs=None, **options):
        inputs = [
            triton.InferInput(name, list(data.shape), np_to_triton_dtype(data.dtype)).set_data_from_numpy(data, binary)
            for name, data in columns.items()
        ]
        wanted = outputs and [triton.InferRequestedOutput(name, binary) for name in outputs]
        return self.client.infer(model, inputs, outputs=wanted, headers=self.headers, **options)

    def send(self, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.address)
        body = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request("GET" if body is None else "POST", path, body, self.headers | headers)
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        return response.status, json.loads(text) if path.startswith("/v2") else text

    def rows(self, model, rows):
        status, answer = self.send(f"/v2/models/{model}/predict", rows)
        assert status == 200, answer
        return answer

    def refusal(self, path, body, status=400, **headers):
        got, answer = self.send(f"/v2/models/{path}", body, **headers)
        assert got == status, answer
        return answer["error"]


@pytest.fixture
def served(server):
    served = Served(server)
    yield served
    served.client.close()


def orders(rows, seed):
    random = numpy.random.default_rng(seed)
    days = random.integers(0, 700, rows)
    frame = pandas.DataFrame(
        {
            "weight": random.normal(50, 10, rows).round(1),
            "count": random.integers(0, 100, rows),
            "day": (numpy.datetime64("2022-01-01") + days).astype(str),
            "grade": random.choice(["1", "2", "3", "4+"], rows),
            "city": random.choice(["Oslo", "Tromsø", 'the "NaN" inn'], rows),
            "urgent": random.random(rows) < 0.5,
        }
    )
    price = frame.weight + frame["count"] / 4 + days / 30 + 15 * (frame.grade == "2") + 9 * frame.urgent
    frame["price"] = price + 12 * (frame.city == "Oslo")
    frame.loc[::9, "weight"] = numpy.nan
    return frame


def fresh_orders():
    """With gaps, a category that training never saw, and one that comes as integers."""
    frame = orders(12, 1).drop(columns="price").assign(grade=[1, 2, 3] * 4)
    frame.loc[1, "city"], frame.loc[2, "city"], frame.loc[3, "day"] = "Bergen", "", ""
    frame.to_csv("fresh.csv", index=False)
    return frame


def tensors(frame):
    return {name: numpy.array(frame[name].tolist(), object if name in ("day", "city") else None) for name in frame}


def texts(array):
    return [text.decode() if isinstance(text, bytes) else text for text in array]


def fit_line(cli, slope):
    """Returns NAME@VERSION of a model that is registered with no alias."""
    pandas.DataFrame({"x": range(100), "y": numpy.arange(100) * slope + 0.5}).to_csv("line.csv", index=False)
    return cli("fit", "line.csv", "--target", "y", "--trials", 1)["model"]


def test_quantities_are_the_command_lines_however_they_are_asked_for(served, cli):
    orders(600, 0).to_csv("orders.csv", index=False)
    cli("fit", "orders.csv", "--target", "price", "--trials", 2)
    frame = fresh_orders()
    printed = cli("predict", "orders", "fresh.csv")
    expected, columns = [row["prediction"] for row in printed], tensors(frame)
    assert len(set(expected)) == len(frame)
    narrow = columns | {"weight": columns["weight"].astype("f4"), "count": columns["count"].astype("f2")}
    upright = {name: data.reshape(-1, 1) for name, data in reversed(columns.items())}
    for binary in (True, False):
        for given in [columns, upright] + [columns | {"count": columns["count"].astype(t)} for t in "bBhHiIQ"]:
            assert served.infer("orders", given, binary, ["prediction"]).as_numpy("prediction").tolist() == expected
        for at, value in enumerate(expected):
            one = {name: data[at : at + 1] for name, data in columns.items()}
            assert served.infer("orders", one, binary).as_numpy("prediction").tolist() == [value]
    for packing in ("gzip", "deflate"):
        answer = served.infer("orders", narrow, request_compression_algorithm=packing, request_id="r-7")
        assert (answer.as_numpy("prediction").tolist(), answer.get_response()["id"]) == (expected, "r-7")
    rows = frame.to_dict("records")
    assert served.rows("orders", rows)["predictions"] == printed
    assert served.rows("orders", rows * 500)["predictions"] == printed * 500
    strict = json.loads(frame.to_json(orient="records"))
    assert [served.rows("orders", [row])["predictions"][0] for row in strict] == printed

    inputs = served.client.get_model_metadata("orders", headers=served.headers)["inputs"]
    types = {one["name"]: one["datatype"] for one in inputs}
    assert (types["weight"], types["day"], types["city"]) == ("FP64", "BYTES", "BYTES")
    with pytest.raises(InferenceServerException, match='column "city" is not in the request'):
        served.infer("orders", tensors(frame.drop(columns="city")))
    del rows[4]["city"]
    assert 'column "city" is not in row 5' in served.refusal("orders/predict", rows)


def test_classes_come_with_their_probabilities(served, cli):
    frame = orders(600, 0)
    frame["price"] = pandas.qcut(frame.price, 3, labels=["low", "mid", "high"])
    frame.to_csv("orders.csv", index=False)
    cli("fit", "orders.csv", "--target", "price", "--trials", 2)
    frame = fresh_orders()
    printed = cli("predict", "orders", "fresh.csv")
    outputs = served.client.get_model_metadata("orders", headers=served.headers)["outputs"]
    shares = [output["name"] for output in outputs[2:]]
    assert sorted(shares) == ["proba_high", "proba_low", "proba_mid"]
    for binary, wanted in [(True, None), (False, ["probabilities", "prediction"])]:
        answer = served.infer("orders", tensors(frame), binary, wanted)
        assert texts(answer.as_numpy("prediction")) == [row["prediction"] for row in printed]
        assert answer.as_numpy("probabilities").tolist() == [[row[share] for share in shares] for row in printed]
    answer = served.infer("orders", tensors(frame), outputs=["proba_mid"])
    assert answer.as_numpy("proba_mid").tolist() == [row["proba_mid"] for row in printed]
    assert answer.as_numpy("prediction") is None
    assert served.rows("orders", frame.to_dict("records"))["predictions"] == printed
    with pytest.raises(InferenceServerException, match='did you mean "probabilities"'):
        served.infer("orders", tensors(frame), outputs=["probability"])


def test_one_tensor_may_hold_the_training_tables_columns(served, cli):
    matrix = numpy.random.default_rng(0).normal(size=(200, 3)).round(3)
    matrix[:, 1] = 7
    frame = pandas.DataFrame(matrix, columns=["b", "constant", "a"])
    frame.assign(y=frame.b - 3 * frame.a).to_csv("plane.csv", index=False)
    cli("fit", "plane.csv", "--target", "y", "--trials", 1)
    expected = [row["prediction"] for row in cli("predict", "plane", "plane.csv")]
    listed = [one["name"] for one in served.send("/v2/models/plane")[1]["inputs"]]
    for given in (matrix, matrix.astype("f4"), frame[listed].to_numpy()):
        for binary in (True, False):
            assert served.infer("plane", {"all": given}, binary).as_numpy("prediction").tolist() == expected
    with pytest.raises(InferenceServerException, match="the tensor has 6"):
        served.infer("plane", {"all": numpy.hstack([matrix, matrix])})


def test_lightgbms_trees_answer_and_never_guess_the_order_of_keys(served, cli):
    matrix = numpy.random.default_rng(0).normal(size=(200, 3))
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(matrix, matrix @ [1, 2, 3]), 5)
    booster.save_model("trees.txt")
    cli("model", "add", "trees", "trees.txt")
    assert served.infer("trees", {"all": matrix}).as_numpy("prediction") == pytest.approx(booster.predict(matrix))
    assert 'column "Column_0" is not in' in served.refusal("trees/predict", [{"c": 1, "b": 2, "a": 3}])


def test_an_onnx_model_answers_once_someone_who_may_run_code_has_deployed_it(served, cli, monkeypatch):
    matrix = numpy.random.default_rng(0).normal(size=(40, 3)).round(2).astype("f4")
    labels = numpy.where(matrix[:, 0] > matrix[:, 2], "up", "down")
    Path("signs.onnx").write_bytes(to_onnx(LogisticRegression().fit(matrix, labels), matrix[:1]).SerializeToString())
    pandas.DataFrame(matrix, columns=list("cba")).to_csv("rows.csv", index=False)
    cli("model", "add", "signs", "signs.onnx")
    printed = cli("predict", "signs", "rows.csv")
    with monkeypatch.context() as writer:
        writer.setenv("GRAVEN_TOKEN", cli("token", "create", "ci", "--role", "write")["token"])
        cli("model", "alias", "signs@1", "production")
        assert "run role" in cli("model", "deploy", "signs@1", status=2)["error"]["message"]
    assert "graven model deploy signs@1" in served.refusal("signs/ready", None, 409)
    cli("model", "deploy", "signs@1")
    answer = served.infer("signs", {"X": matrix})
    assert texts(answer.as_numpy("prediction")) == [row["prediction"] for row in printed]
    assert answer.as_numpy("probabilities")[:, 1].tolist() == [row["proba_up"] for row in printed]
    assert served.send("/v2/models/signs")[1]["inputs"] == [{"name": "input", "datatype": "FP64", "shape": [-1, 3]}]
    assert "keys have no order" in served.refusal("signs/predict", [{"c": 1, "b": 2, "a": 3}])

    Path("named").mkdir()
    line = to_onnx(LinearRegression().fit(matrix, matrix @ [1, 10, 100]), matrix[:1])
    Path("named/model.onnx").write_bytes(line.SerializeToString())
    Path("named/predict.toml").write_text('columns = ["c", "b", "a"]')
    cli("model", "deploy", cli("model", "add", "named", "named")["model"])
    [row] = served.rows("named", [{"a": 3, "c": 1, "b": 2}])["predictions"]
    assert row["prediction"] == pytest.approx(321, abs=0.01)


def test_moving_an_alias_drops_no_request_and_holds_for_the_next(served, cli):
    models = [graven.load_model(fit_line(cli, slope)) for slope in (1, -1)]
    expected = {model.ref: served.rows(model.ref, [{"x": 70}])["predictions"] for model in models}
    assert len({str(rows) for rows in expected.values()}) == 2
    models[0].deploy()
    done = threading.Event()

    def keep_asking():
        seen = set()
        while not done.is_set():
            answer = served.rows("line@production", [{"x": 70}])
            assert answer["predictions"] == expected[answer["model"]]
            seen.add(answer["model"])
        return seen

    with ThreadPoolExecutor(4) as pool:
        askers = [pool.submit(keep_asking) for _ in range(4)]
        try:
            for model in models[::-1] * 15:
                model.deploy()
                assert served.rows("line@production", [{"x": 70}])["model"] == model.ref
        finally:
            done.set()
    assert set().union(*(asker.result() for asker in askers)) == set(expected)
    x = {"x": numpy.array([70])}
    for name, version in [("line", ""), ("line@production", ""), ("line", "production"), ("line", "1")]:
        assert served.infer(name, x, model_version=version).get_response()["model_version"] == "1"


def test_each_rollback_goes_further_back_and_is_on_record(served, server, cli, wait_until):
    versions = [fit_line(cli, slope) for slope in (1, 2, 3, 4)]
    for version in versions:
        cli("model", "deploy", version, "-m", "new data")
    served.rows(versions[2], [{"x": 1}])
    cli("audit", "erase", "--model", versions[2], "--reason", "on request")
    assert "was erased" in served.refusal(f"{versions[2]}/predict", [{"x": 1}], 404)
    wait_until(lambda: "graven_models_loaded 3" in served.send("/metrics")[1])
    assert "was erased" in cli("model", "deploy", versions[2], status=2)["error"]["message"]

    # Another process on the server's home is heard at once, too.
    assert served.rows("line", [{"x": 1}])["model"] == versions[3]
    report = cli("model", "rollback", "line", "-m", "too steep", "--home", server.home)
    assert served.rows("line", [{"x": 1}])["model"] == report["model"] == versions[1]
    assert [move["reason"] for move in report["alias_history"][-2:]] == ["deployed: new data", "rolled back: too steep"]
    assert "rolled back: too steep" in json.dumps(cli("audit", "why", versions[1]))
    assert graven.load_model("line").rollback().ref == versions[0]
    assert "no earlier version" in cli("model", "rollback", "line", status=2)["error"]["message"]

    cli("model", "deploy", versions[1])
    cli("model", "protect", "line")
    for move in (["deploy", versions[3]], ["rollback", "line"]):
        assert "passed no gate" in cli("model", *move, status=2)["error"]["message"]
    assert cli("model", "deploy", versions[3], "--alias", "canary")["aliases"] == ["canary"]
    assert served.rows("line", [{"x": 1}])["model"] == versions[1]


def test_a_command_is_never_run_and_a_broken_model_is_never_deployed(served, cli, tmp_path):
    for folder, file in [("script", "predict.sh"), ("broken", "model.graven")]:
        Path(folder).mkdir()
        Path(folder, file).write_text(f"touch {tmp_path}/ran")
        cli("model", "add", folder, folder)
    assert "running a command" in served.refusal("script/predict", [{"x": 1}])
    assert "running a command" in cli("model", "deploy", "script@1", status=2)["error"]["message"]
    assert not (tmp_path / "ran").exists()
    with pytest.raises(graven.GravenError, match="broken@1 cannot be served"):
        graven.load_model("broken").deploy()
    assert cli("model", "show", "broken")["aliases"] == []


def test_few_models_stay_in_memory(served, cli):
    graven.load_model(fit_line(cli, 1)).download("files")
    files = json.dumps(served.rows("line", [{"x": 5}])["predictions"])
    with graven.start_run() as run:
        copies = [run.log_model("files", "copy") for _ in range(66)]
    for copy in copies:
        assert json.dumps(served.rows(copy, [{"x": 5}])["predictions"]) == files
    assert "graven_models_loaded 64" in served.send("/metrics")[1]
    assert json.dumps(served.rows("line", [{"x": 5}])["predictions"]) == files


def test_callers_and_their_requests_are_checked(served, cli):
    fit_line(cli, 1)
    assert served.client.is_server_live()
    assert served.client.is_server_ready()
    assert served.client.is_model_ready("line", headers=served.headers)
    assert not served.client.is_model_ready("line", "9", headers=served.headers)
    assert served.client.get_server_metadata(served.headers)["extensions"] == ["binary_tensor_data"]
    with pytest.raises(InferenceServerException, match="needs a token"):
        served.client.get_model_metadata("line")

    row = [{"x": 1}]
    reader, market = (f"Bearer {cli('token', 'create', role, '--role', role)['token']}" for role in ("read", "market"))
    assert served.send("/v2/models/line/predict", row, Authorization=reader)[0] == 200
    assert "read role" in served.refusal("line/predict", row, 403, Authorization=market)
    assert "may not call" in served.refusal("line/predict", row, 403, Authorization=reader, Origin="http://localhost:1")
    assert "host" in served.refusal("line/predict", row, 403, Authorization=reader, Host="other.example")
    cli("token", "revoke", "read")
    assert "revoked" in served.refusal("line/predict", row, 401, Authorization=reader)

    assert 'did you mean "line"' in served.refusal("lime/predict", row, 404)
    assert "no such path" in served.refusal("line/config", None, 404)
    for body, cause in [
        ([], "0 rows"),
        (row * 100_001, "100001 rows"),
        (b"[{", "cannot read"),
        (b'[{"x": 1, "x": 2}]', "twice"),
        ([{"x": [1]}], "expected a number"),
        ([{"x": "tall"}], "is not a number"),
    ]:
        assert cause in served.refusal("line/predict", body)
    packed = gzip.compress(b" " * (33 << 20))
    assert "32 MiB" in served.refusal("line/predict", packed, **{"Content-Encoding": "gzip"})
    x = {"name": "x", "datatype": "FP64", "shape": [2], "data": [1, 2]}
    for inputs, cause in [
        ([], "0 columns"),
        ([x, x], "twice"),
        ([x | {"shape": [3]}], "but 2 elements"),
        ([x | {"shape": [2, 1, 1]}], "has the shape"),
        ([x | {"shape": [100_000, 101]}], "more than 10000000 elements"),
        ([x | {"datatype": "FLOAT"}], "FP64"),
        ([x, x | {"name": "z", "shape": [1], "data": [1]}], '"z" has 1'),
        ([x | {"data": None, "parameters": {"binary_data_size": 16}}], "not all in the body"),
    ]:
        assert cause in served.refusal("line/infer", {"inputs": inputs})
    assert "graven_predicted_rows_total 1\n" in served.send("/metrics")[1]
