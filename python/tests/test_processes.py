"""Forks, spawned processes, notebooks and scripts that were written for Optuna."""

import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest

import graven

POOL = """
    import graven, multiprocessing, sys

    def work(study, run, number):
        run.log({f"child_{number}": number})
        study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=30)
        with graven.start_run("child") as own:
            own.log({"number": number})

    if __name__ == "__main__":
        study, context = graven.create_study("pool", sampler="tpe"), multiprocessing.get_context(sys.argv[1])
        with graven.start_run("parent") as run:
            work(study, run, 0)
            children = [context.Process(target=work, args=(study, run, number)) for number in (1, 2, 3)]
            for child in children:
                child.start()
                run.log({"started": 1})
            for child in children:
                child.join()
                assert child.exitcode == 0
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_children_work_on_their_parents_study_and_run(anywhere, script, cli, method):
    script(POOL, method).output()
    (parent,) = graven.search_runs(name="parent")
    assert parent.metrics == {"started": 1} | {f"child_{number}": number for number in range(4)}
    assert len(parent.history("started")) == 3 and len(graven.search_runs(name="child")) == 4
    assert [trial.state.name for trial in graven.load_study("pool").trials] == ["COMPLETE"] * 120
    assert cli("audit", "verify")["ok"]


def test_a_child_can_log_to_a_run_that_has_only_just_started(script):
    script("""
        import graven, multiprocessing
        with graven.start_run("young") as run:
            child = multiprocessing.get_context("fork").Process(target=run.log, args=({"a": 1},))
            child.start()
            child.join()
    """).output()
    assert graven.search_runs()[0].metrics == {"a": 1}


def test_a_forked_child_that_outlives_its_parent_loses_nothing(script):
    script("""
        import graven, os, time
        graven.start_run("parent").log({"a": 1})
        parent = os.getpid()
        if os.fork() == 0:
            with graven.start_run("child") as run:
                run.flush()
                while os.getppid() == parent:
                    time.sleep(0.05)
                run.log({"a": 2})
        else:
            time.sleep(1)
    """).output()
    assert [(run.status, run.metrics) for run in graven.search_runs()] == [("completed", {"a": n}) for n in (1, 2)]


def test_a_home_that_is_deleted_under_a_process_is_made_again(home, cli):
    graven.create_study("old")
    shutil.rmtree(home)
    graven.create_study("new")
    assert [study["study"] for study in cli("study", "list")] == ["new"]


def test_a_notebook_shows_tables_in_which_text_stays_text():
    first = """
import graven
study = graven.create_study("<i>")
study.optimize(lambda trial: len(trial.suggest_categorical("c", ["<script>", "b"])), n_trials=2)
study"""
    cells = [first, "study.top()", "study.trials", "graven.search_runs()"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    nbclient.NotebookClient(notebook).execute()
    for cell in notebook.cells:
        page = cell.outputs[-1].data["text/html"]
        assert "<table" in page and "&lt;script&gt;" in page and "<script>" not in page and "<i>" not in page


def test_importing_loads_no_large_library(script):
    loaded = script("import graven, sys; print(*sys.modules)").output().split()
    assert "graven" in loaded and not {"numpy", "pandas", "sklearn", "tqdm"} & set(loaded)


@pytest.mark.parametrize("name", ["forest.py", "boosting.py", "two_objectives.py"])
def test_the_examples_for_optuna_users_run(script, name):
    script((Path(__file__).parents[2] / "examples" / "python" / name).read_text()).output()
    (study,) = graven.list_studies()
    assert study["completed"] > 0 and study["failed"] == 0 and (study["pruned"] > 0) == (name == "boosting.py")
