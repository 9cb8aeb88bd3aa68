"""The servers that benchmarks start, on loopback and for as long as a `with` block lasts."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from build import ROOT

NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}


@contextmanager
def postgres() -> Iterator[Callable[[], str]]:
    """Gives a function that makes a new database and returns its URL."""
    command = ["cargo", "run", "-q", "-p", "graven-testbed", "--example", "postgres"]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def database() -> str:
            assert server.stdin and server.stdout
            print(file=server.stdin, flush=True)
            return str(server.stdout.readline()).strip()

        yield database


@contextmanager
def _group(command: list[str], variables: dict[str, str], stdout: int) -> Iterator["subprocess.Popen[str]"]:
    environment = os.environ | variables
    with subprocess.Popen(
        command, env=environment, stdout=stdout, stderr=subprocess.DEVNULL, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def graven_server(home: Path, database: str | None = None) -> Iterator[tuple[str, str]]:
    """Gives its URL and a token."""
    command = [sys.executable, "-m", "graven", "serve", "--json", "--home", str(home), "--listen", "127.0.0.1:0"]
    with _group(command, {"GRAVEN_DATABASE_URL": database or ""}, subprocess.PIPE) as server:
        assert server.stdout
        hello = json.loads(server.stdout.readline())
        yield hello["url"], hello["token"]


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


def _wait_for(url: str) -> None:
    deadline = time.monotonic() + 180
    while True:
        try:
            urllib.request.urlopen(url).close()
            return
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


@contextmanager
def mlserver(python: Path, model: Path, name: str, workers: int) -> Iterator[str]:
    """Serves a LightGBM model with no access log, metrics or compression, and gives the server's URL."""
    port, folder = _free_port(), model.parent
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": _free_port(), "parallel_workers": workers}
    quick = {"debug": False, "metrics_endpoint": None, "gzip_enabled": False}
    folders = {"metrics_dir": str(folder / ".metrics"), "environments_dir": str(folder / ".envs")}
    (folder / "settings.json").write_text(json.dumps(settings | quick | folders))
    runtime = {"name": name, "implementation": "mlserver_lightgbm.LightGBMModel", "parameters": {"uri": str(model)}}
    (folder / "model-settings.json").write_text(json.dumps(runtime))
    command, url = [str(python.with_name("mlserver")), "start", str(folder)], f"http://127.0.0.1:{port}"
    with _group(command, NO_TELEMETRY | {"OTEL_SDK_DISABLED": "true", "OMP_NUM_THREADS": "1"}, subprocess.DEVNULL):
        _wait_for(f"{url}/v2/models/{name}/ready")
        yield url


@contextmanager
def mlflow_server(folder: Path, database: str | None = None) -> Iterator[str]:
    """Gives its URL. It has one worker for each core."""
    port = _free_port()
    store = database.replace("postgres:", "postgresql:") if database else f"sqlite:///{folder}/mlflow.db"
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", store, "--artifacts-destination", str(folder / "artifacts")]
    command += ["--workers", str(os.cpu_count())]
    url = f"http://127.0.0.1:{port}"
    with _group(command, NO_TELEMETRY | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}, subprocess.DEVNULL):
        _wait_for(f"{url}/health")
        yield url
