"""Each test has a working folder with a home in it, and can start a server."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import textwrap
import time

import pytest

import graven


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GRAVEN_", "AWS_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".graven").mkdir()
    yield tmp_path / ".graven"
    graven.connect()
    graven._place._process.close()


@pytest.fixture
def cli():
    """Runs a command with --json, and returns what it printed."""

    def run(*args, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "graven", *map(str, args), "--json"], capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)

    return run


class Script(subprocess.Popen):
    def line(self):
        line = self.stdout.readline()
        assert line, self.stderr.read()
        return line.strip()

    def go_on(self):
        print(file=self.stdin, flush=True)

    def output(self, status=0):
        out, self.said = self.communicate(timeout=120)
        assert self.returncode == status, out + self.said
        return out.strip()


@pytest.fixture
def script(tmp_path):
    """Starts a Python script in a process of its own."""
    started = []

    def start(source, *args):
        file = tmp_path / f"script_{len(started)}.py"
        file.write_text(textwrap.dedent(source))
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        started.append(
            Script([sys.executable, "-u", file, *map(str, args)], text=True, start_new_session=True, **pipes)
        )
        return started[-1]

    yield start
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Server:
    def __init__(self, home):
        self.home, self.url = home, "http://127.0.0.1:0"
        self.start()

    def start(self):
        """On the same port again, after the first time."""
        command = ["serve", "--json", "--home", self.home, "--listen", self.url.removeprefix("http://")]
        self.process = subprocess.Popen([sys.executable, "-m", "graven", *command], stdout=subprocess.PIPE, text=True)
        self.url = json.loads(self.process.stdout.readline())["url"].rstrip("/")

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def server(tmp_path, monkeypatch, cli):
    """A server with a home of its own, which this process and its scripts are pointed at."""
    token = cli("token", "create", "ada", "--role", "admin", "--home", tmp_path / ".server")["token"]
    server = Server(tmp_path / ".server")
    monkeypatch.setenv("GRAVEN_URL", server.url)
    monkeypatch.setenv("GRAVEN_TOKEN", token)
    yield server
    graven._place._process.close()
    server.kill()


@pytest.fixture(params=["home", "server"])
def anywhere(request):
    """Runs a test both embedded and against a server."""
    request.getfixturevalue(request.param)


@pytest.fixture
def wait_until():
    def wait(holds):
        deadline = time.monotonic() + 60
        while not holds():
            assert time.monotonic() < deadline, "it never came true"
            time.sleep(0.1)

    return wait
