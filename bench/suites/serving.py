"""Single-row requests a second to one LightGBM model, beside MLServer.

`wrk` keeps 16 connections busy from this machine, with a different row in each request. Both servers get the same
bodies and must give the same predictions. graven also checks a stored token. MLServer runs without inference workers
and with one for each core, and its better rate counts. It needs an environment of its own, made with
`pip install mlserver==1.7.0 mlserver-lightgbm==1.7.1 uvloop==0.21.0`: its workers do not start with uvloop 0.24.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import numpy

from comparison import Comparison
from services import graven_server, mlserver

TARGET = 10
NAME = "trees"
BODIES = 1_000
LOAD = """
local requests, at = {}, 0
function init(args)
  local headers = {["Content-Type"] = "application/json", Authorization = args[2]}
  for body in io.lines(args[1]) do requests[#requests + 1] = wrk.format("POST", nil, headers, body) end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
function done(all, latency)
  local e = all.errors
  local failed = e.connect + e.read + e.write + e.status + e.timeout
  print(failed, all.requests / all.duration * 1e6, latency:percentile(99) / 1e3)
end
"""


@dataclass(frozen=True)
class Load:
    rate: float
    slow_ms: float


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mlserver", type=Path, required=True, metavar="PYTHON", help="the Python that has MLServer")
    parser.add_argument("--trees", type=int, default=200)
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--connections", type=int, default=16)
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)


def run(args: argparse.Namespace) -> list[Comparison]:
    random = numpy.random.default_rng(0)
    table = random.normal(size=(20_000, args.columns)).round(4)
    target = numpy.sin(table) @ random.normal(size=args.columns) + table[:, 0] * table[:, -1]
    names = [f"c{at}" for at in range(args.columns)]
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(table, target, feature_name=names), args.trees)
    rows, expected = table[:BODIES].tolist(), float(booster.predict(table[:1])[0])
    matrices = [{"inputs": [tensor("rows", [1, len(row)], row)]} for row in rows]
    objects = [dict(zip(names, row, strict=True)) for row in rows]
    forms: dict[str, tuple[str, list[Any]]] = {
        "one tensor": ("infer", matrices),
        "a tensor for each column": ("infer", [{"inputs": [tensor(k, [1], [o[k]]) for k in o]} for o in objects]),
        "a JSON row": ("predict", [[row] for row in objects]),
    }
    with tempfile.TemporaryDirectory() as temporary:
        model, home = Path(temporary, "lightgbm.txt"), Path(temporary, "home")
        booster.save_model(model)
        peers = []
        for workers in (0, os.cpu_count() or 1):
            with mlserver(args.mlserver, model, NAME, workers) as url:
                peers.append(measure(args, f"{url}/v2/models/{NAME}/infer", "none", matrices, expected))
        graven(home, "model", "add", NAME, str(model))
        token = graven(home, "token", "create", "load", "--role", "read")["token"]
        with graven_server(home) as (url, _):
            ours = {
                form: measure(args, f"{url}/v2/models/{NAME}/{path}", token, bodies, expected)
                for form, (path, bodies) in forms.items()
            }
    best, peer = max(peers, key=lambda load: load.rate), "MLServer, one tensor"
    rates = [Comparison(f"Requests, {form}", "1/s", ours[form].rate, peer, best.rate, True, TARGET) for form in ours]
    slow = Comparison("99th percentile, one tensor", "ms", ours["one tensor"].slow_ms, peer, best.slow_ms, False)
    return [*rates, slow]


def tensor(name: str, shape: list[int], data: list[float]) -> dict[str, Any]:
    return {"name": name, "datatype": "FP64", "shape": shape, "data": data}


def graven(home: Path, *arguments: str) -> Any:
    command = [sys.executable, "-m", "graven", "--json", "--home", str(home), *arguments]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def measure(args: argparse.Namespace, url: str, token: str, bodies: list[Any], expected: float) -> Load:
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(bodies[0]).encode(), headers)) as response:
        answer = json.load(response)
    got = answer["outputs"][0]["data"][0] if "outputs" in answer else answer["predictions"][0]["prediction"]
    if abs(got - expected) > 1e-4:
        raise RuntimeError(f"{url} predicts {got}, and LightGBM {expected}")
    with tempfile.TemporaryDirectory() as temporary:
        script, lines = Path(temporary, "load.lua"), Path(temporary, "bodies")
        script.write_text(LOAD)
        lines.write_text("\n".join(map(json.dumps, bodies)))
        command = ["wrk", "-t1", f"-c{args.connections}", f"-d{args.seconds}", "-s", str(script), url]
        command += ["--", str(lines), headers["Authorization"]]
        outputs = [subprocess.run(command, check=True, capture_output=True).stdout for _ in range(args.repeats)]
    failed, rates, slow = zip(*(map(float, output.splitlines()[-1].split()) for output in outputs), strict=True)
    if any(failed):
        raise RuntimeError(f"{sum(failed):.0f} requests to {url} failed")
    return Load(statistics.median(rates), statistics.median(slow))
