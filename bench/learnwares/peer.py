"""Hands work to the `learnware` package, which needs an environment of its own: see install.sh."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

SCRIPT = Path(__file__).with_name("peer_call.py")
RECIPE = Path(__file__).with_name("install.sh")
OFFLINE = ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "HF_DATASETS_OFFLINE", "TRANSFORMERS_OFFLINE", "DO_NOT_TRACK")


def add_option(parser: argparse.ArgumentParser) -> None:
    text = "the python of the environment that bench/learnwares/install.sh made"
    parser.add_argument("--learnware", type=Path, required=True, metavar="PYTHON", help=text)


def call(python: Path, job: str, inputs: dict[str, Any]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        source, destination = Path(folder, "input.npz"), Path(folder, "output.json")
        np.savez(source, **inputs)
        # Importing the package makes folders in the home.
        environment = os.environ | dict.fromkeys(OFFLINE, "1") | {"HOME": folder}
        command: list[str | Path] = [python, SCRIPT, job, source, destination]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"learnware failed:\n{done.stderr}")
        return json.loads(destination.read_text())


def cached(cache: Path, python: Path, job: str, inputs: dict[str, Any]) -> Any:
    """For results that hold no timing."""
    digest = hashlib.sha256(SCRIPT.read_bytes() + RECIPE.read_bytes() + job.encode())
    for name, array in inputs.items():
        digest.update(f"{name}{array.shape}".encode() + array.tobytes())
    path = cache / f"{digest.hexdigest()}.json"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(call(python, job, inputs)))
    return json.loads(path.read_text())
