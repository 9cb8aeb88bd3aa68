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


@contextmanager
def mlflow_server(folder: Path, database: str | None = None) -> Iterator[str]:
    """Gives its URL. It has one worker for each core."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    store = database.replace("postgres:", "postgresql:") if database else f"sqlite:///{folder}/mlflow.db"
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", store, "--artifacts-destination", str(folder / "artifacts")]
    command += ["--workers", str(os.cpu_count())]
    url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 180
    with _group(command, NO_TELEMETRY | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}, subprocess.DEVNULL):
        while True:
            try:
                urllib.request.urlopen(f"{url}/health").close()
                break
            except OSError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)
        yield url
