"""Pipelines whose steps are functions."""

import json
import multiprocessing
import signal
import subprocess
import sys
import threading
import traceback
from pathlib import Path

import pytest

import graven


def deliver(name, text):
    Path("incoming", name).write_text(text)


@pytest.fixture
def reviews(anywhere):
    """Its model is the number of lines that were kept, and a line with "bad" spoils it."""
    Path("incoming").mkdir()
    Path("holdout").mkdir()
    Path("holdout/rows.txt").write_text("held out")
    deliver("1.txt", "a b c\na\n")
    pipeline = graven.Pipeline("reviews", input="incoming", evaluation="holdout", params={"min_words": 2})
    pipeline.calls, pipeline.trouble = [], []

    @pipeline.step
    def clean(new_data, training_commit_data, min_words):
        pipeline.calls.append("clean")
        for file in new_data.iterdir():
            kept = [line for line in file.read_text().splitlines() if len(line.split()) >= min_words]
            (training_commit_data / file.name).write_text("\n".join(kept))
        return {"files": len(list(new_data.iterdir()))}

    @pipeline.step
    def train(training_commit_data, output):
        assert threading.current_thread() is threading.main_thread()
        if pipeline.trouble:
            (training_commit_data / "half.txt").write_text("half written")
            raise pipeline.trouble.pop()
        lines = [line for file in training_commit_data.iterdir() for line in file.read_text().splitlines()]
        (output / "model.txt").write_text("0" if "bad row" in lines else str(len(lines)))

    @pipeline.step(require=["score >= current.score"])
    def evaluate(model, evaluation_data):
        assert (evaluation_data / "rows.txt").read_text() == "held out"
        return {"score": int((model / "model.txt").read_text())}

    return pipeline


def main_files():
    graven.data.checkout("reviews", "main")
    return {file.name: file.read_text() for file in Path("main").iterdir()}


def test_two_passes_and_a_miss(reviews, cli):
    first = reviews.run()
    assert (first.status, first.model, first.metrics) == ("merged", "reviews@1", {"score": 1})
    deliver("2.txt", "d\ne f\n")
    second = reviews.run(min_words=1)
    assert (second.params, second.metrics) == ({"min_words": 1}, {"score": 3, "current.score": 1})
    assert graven.get_run(second.steps[0].run).metrics == {"files": 1}

    deliver("3.txt", "bad row")
    third = reviews.run()
    assert (third.status, third.passed, third.model) == ("discarded", False, None)
    assert third.checks == [("score >= current.score", 0, 3, False)]
    assert "score &gt;= current.score" in third._repr_html_()
    assert main_files() == {"1.txt": "a b c", "2.txt": "d\ne f"}
    assert [one.id for one in reviews.executions()] == [third.id, second.id, first.id]

    shown = cli("pipeline", "show", second.id)
    assert (shown["commit"], shown["steps"][1]["command"][0]) == (second.commit, "train()")
    assert second.id in json.dumps(cli("audit", "why", "reviews@2"))


def test_an_exception_is_raised_and_the_execution_resumes(reviews, cli):
    reviews.trouble.append(ValueError("a private cell"))
    with pytest.raises(ValueError, match="a private cell") as caught:
        reviews.run(min_words=1)
    failed = reviews.executions()[0]
    assert traceback.extract_tb(caught.tb)[-1].name == "train"
    assert failed.id in caught.value.__notes__[0]
    assert [step.status for step in failed.steps] == ["completed", "failed", "pending"]
    assert "ValueError" in failed.reason and "private" not in json.dumps(cli("audit", "log"))
    assert "a private cell" in json.dumps(cli("run", "logs", failed.steps[1].run))
    assert "pipeline.resume" in cli("pipeline", "resume", failed.id, status=2)["error"]["hint"]

    assert (reviews.resume(failed).status, reviews.calls) == ("merged", ["clean"])
    assert main_files() == {"1.txt": "a b c\na"}


def test_an_interrupted_execution_can_be_discarded(reviews):
    reviews.trouble.append(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        reviews.run()
    assert reviews.executions()[0].status == "failed"
    reviews.discard()
    with pytest.raises(graven.ConflictError, match="discarded"):
        reviews.resume()


def test_a_step_that_is_defined_again_keeps_its_place(reviews):
    @reviews.step
    def train(output):
        return None

    with pytest.raises(graven.ConflictError, match="no model in `output`"):
        reviews.run()

    @reviews.step(name="train")
    def mended(output):
        (output / "model.txt").write_text("7")

    assert reviews.resume().metrics == {"score": 7}


def test_ctrl_c_stops_a_step_whose_source_and_commit_are_recorded(script, cli):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "start"], check=True)
    running = script("""
        import signal, time, graven
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pipeline = graven.Pipeline("slow")
        @pipeline.step
        def wait():
            print("waiting")
            time.sleep(600)
        pipeline.run()
    """)
    assert running.line() == "waiting"
    running.send_signal(signal.SIGINT)
    running.output(status=-signal.SIGINT)
    [execution] = cli("pipeline", "list")
    source = execution["steps"][0]["source"]
    assert execution["status"] == "failed"
    assert source["commit"] == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert source["tree"]["bytes"] == len('@pipeline.step\ndef wait():\n    print("waiting")\n    time.sleep(600)\n')


def test_without_the_training_folder_nothing_is_versioned(anywhere, cli):
    params = {"sizes": [1, -2], "rate": 1.0, "depth": None}
    pipeline = graven.Pipeline("plain", params=params)

    @pipeline.step
    def train(sizes, rate, depth, output=None, own=5):
        assert repr((sizes, rate, depth, own)) == "([1, -2], 1.0, None, 5)"
        with multiprocessing.get_context("fork").Pool(1) as pool:
            return {"total": sum(pool.map(abs, sizes))}

    assert train([1, -2], 1.0, None) == {"total": 3}
    execution = pipeline.run()
    assert (execution.status, execution.commit, execution.params) == ("completed", None, params)
    assert cli("data", "list") == []


@pytest.mark.parametrize(
    ("step", "require", "cause"),
    [
        (lambda training_comit_data: None, None, 'did you mean "training_commit_data"'),
        (lambda min_word=3: None, None, 'did you mean "min_words"'),
        (lambda new_data: None, None, "has no `input`"),
        (lambda **rest: None, None, "cannot be given by name"),
        (lambda: None, "a >= current.a", "cannot score `current`"),
        (lambda model: None, "accuracy is good", "accuracy is good"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(step, require, cause):
    pipeline = graven.Pipeline("reviews", params={"min_words": 3})
    pipeline.step(lambda: pytest.fail("it ran"), name="first")
    with pytest.raises(graven.InvalidInputError, match=cause):
        pipeline.step(step, name="second", require=require)
        pipeline.run()
    assert pipeline.executions() == []


def test_bad_parameters_and_results_name_their_cause():
    pipeline = graven.Pipeline("reviews", params={"min_words": 3})
    pipeline.step(lambda min_words: {"a": "text"} if min_words else [1], name="first")
    cases = [({"min_word": 1}, "did you mean"), ({"min_words": object()}, "cannot be recorded")]
    for params, cause in [*cases, ({}, "not one number"), ({"min_words": 0}, "returned a list")]:
        with pytest.raises(graven.InvalidInputError, match=cause):
            pipeline.run(**params)
    with pytest.raises(graven.InvalidInputError, match="two steps"):
        for _ in range(2):
            pipeline.step(lambda: None, name="same")


def test_a_file_runs_too(anywhere):
    Path("job").mkdir()
    command = json.dumps([sys.executable, "-c", "raise SystemExit({status})"])
    Path("job/p.toml").write_text(f'name = "job"\n[params]\nstatus = 1\n[[step]]\nname = "a"\ncommand = {command}\n')
    assert graven.run_pipeline("job/p.toml", status=0).status == "completed"
    with pytest.raises(graven.ConflictError, match="status 1"):
        graven.run_pipeline("job/p.toml")
