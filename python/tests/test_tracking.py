import math
import signal
import subprocess
import threading

import numpy
import pytest

import graven


def test_a_run_keeps_its_parameters_metrics_and_tags(anywhere, cli):
    params = {"lr": numpy.float32(0.5), "optimizer": {"betas": (0.9, 0.99)}, "depth": None}
    with graven.start_run(name="baseline", params=params, tags={"team": ["a"]}) as run:
        for step in range(3):
            run.log({"loss": numpy.float64(step), "count": numpy.array([step])}, step=numpy.int64(10 * step))
        for value in (math.nan, math.inf):
            run.log({"loss": value})
        run.log_params({"epochs": 3})
    (record,) = graven.search_runs("lr < 1", name="baseline")
    assert record.params == {"lr": 0.5, "optimizer.betas": (0.9, 0.99), "depth": None, "epochs": 3}
    assert repr(record.history("loss")) == "[(0, 0.0), (10, 1.0), (20, 2.0), (21, nan), (22, inf)]"
    shown = cli("run", "show", run.id)
    assert (shown["status"], shown["tags"], shown["metrics"]["count"]) == ("completed", {"team": ["a"]}, 2)
    assert shown["process"]["peak_memory_bytes"] > 1e6 and record.started <= record.ended


def test_bad_values_are_refused_at_once_and_spoil_nothing():
    with graven.start_run() as run:
        for bad in ({"a": 1, "b": "text"}, {"a": numpy.zeros(2)}, {"": 1}, {"a": None}):
            with pytest.raises(graven.InvalidInputError):
                run.log(bad)
        with pytest.raises(graven.InvalidInputError, match="store large content as a file"):
            run.set_tag("big", "x" * 2**21)
        run.log({"a": 2})
    with pytest.raises(graven.ConflictError, match="has ended"):
        run.log({"a": 3})
    assert run.record().history("a") == [(0, 2)]


def test_files_and_models_are_kept_with_their_story(anywhere, cli, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "weights").write_text("1")
    commit = cli("data", "commit", "rows", "out")["commit"]
    with graven.start_run("fit", {"lr": 0.1}) as run:
        run.log_file("out/weights", "best/copy")
        run.log_file("out")
        (tmp_path / "out" / "weights").write_text("2")
        run.log_file("out")
        with pytest.raises(graven.InvalidInputError, match="not a path within a run"):
            run.log_file("out", "../up")
        run.log({"accuracy": 0.9})
        assert run.log_model("out", "net", data="rows") == "net@1"
    run.record().download_files("got")
    assert [(tmp_path / "got" / path).read_text() for path in ("best/copy", "out/weights")] == ["1", "2"]
    model = cli("model", "show", "net")
    assert (model["metrics"], model["metadata"], model["trained_on"]["commit"]) == (
        {"accuracy": 0.9},
        {"lr": 0.1},
        commit,
    )
    assert run.id in repr(cli("audit", "why", "net"))
    cli("audit", "erase", "--run", run.id, "--reason", "private")
    assert cli("run", "files", run.id) == [] and cli("model", "get", "net", "kept")


def test_the_git_commit_is_recorded_and_a_run_ends_with_its_process(script):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    script("import graven; graven.start_run().log({'a': 1})").output()
    script("import graven; graven.start_run().log({'a': 2}); 1 / 0").output(1)
    first, second = graven.search_runs()
    assert (first.name, first.status, first.metrics) == ("script_0", "completed", {"a": 1})
    assert (second.status, second.reason) == ("failed", "ZeroDivisionError: division by zero")
    assert first.git_commit == subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()


def test_threads_log_to_one_run_across_many_batches():
    with graven.start_run() as run:
        threads = [
            threading.Thread(target=lambda key=key: [run.log({key: at}) for at in range(30_000)]) for key in "abc"
        ]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    assert all(run.record().history(key) == [(at, at) for at in range(30_000)] for key in "abc")


LOGGER = """
    import graven, time
    with graven.start_run("long") as run:
        for part in range(3):
            for step in range(1000 * part, 1000 * part + 1000):
                run.log({"loss": step}, step)
            time.sleep(1)
            print("logged")
            input()
"""


def points():
    (run,) = graven.search_runs(name="long")
    return run.status, [step for step, _ in run.history("loss")]


def test_a_killed_script_loses_at_most_a_second_and_its_run_fails(script, wait_until):
    running = script(LOGGER)
    running.line()
    running.kill()
    running.wait()
    wait_until(lambda: points() == ("failed", list(range(1000))))


def test_a_server_restart_loses_nothing(server, script):
    running = script(LOGGER)
    for meanwhile in (server.kill, server.start, lambda: None):
        running.line()
        meanwhile()
        running.go_on()
    running.output()
    assert points() == ("completed", list(range(3000)))


def test_what_a_dead_script_spooled_is_sent_once_though_its_lease_ran_out(server, script, cli, wait_until, tmp_path):
    running = script(LOGGER)
    running.line()
    server.kill()
    for _ in range(2):
        running.go_on()
        running.line()
    running.go_on()
    running.output()
    assert "waits in" in running.said
    wait_until(lambda: cli("run", "list", "--home", server.home)[0]["status"] == "failed")
    server.start()
    spool = tmp_path / ".state" / "graven" / "spool"
    subprocess.run(["cp", "-R", spool, tmp_path / "copy"], check=True)
    assert cli("run", "list")[0]["status"] == "completed" and not list(spool.rglob("*.json"))
    subprocess.run(["cp", "-R", f"{tmp_path}/copy/.", spool], check=True)
    assert points() == ("completed", list(range(3000))) and not list(spool.rglob("*.json"))


def test_a_script_that_slept_past_its_lease_goes_on(server, script, wait_until):
    running = script(LOGGER)
    running.line()
    running.send_signal(signal.SIGSTOP)
    wait_until(lambda: points()[0] == "failed")
    running.send_signal(signal.SIGCONT)
    for _ in range(3):
        running.go_on()
    running.output()
    assert points() == ("completed", list(range(3000)))
