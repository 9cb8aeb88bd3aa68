import math
import pickle
import random
import signal
import time

import numpy
import pytest

import graven
from graven.distributions import FloatDistribution, IntDistribution
from graven.trial import TrialState


def bowl(trial):
    return (trial.suggest_float("x", -5, 5) - 2) ** 2 + trial.suggest_int("n", 0, 10)


def test_a_study_is_in_the_log_when_optimize_returns(anywhere, cli):
    study = graven.create_study(name="bowl", direction="minimize", sampler="tpe", seed=1)
    study.optimize(bowl, n_trials=300)
    (best,) = cli("study", "top", "bowl", "-n", 1)
    assert (best["value"], best["params"]) == (study.best_value, study.best_params)
    assert study.best_value < 0.01 and bowl(study.best_trial) == study.best_value
    assert [trial.number for trial in study.trials] == list(range(300))
    assert all(bowl(trial) == trial.value for trial in study.trials)
    assert cli("audit", "verify")["ok"] and cli("audit", "replay")["differences"] == []


def branching(trial):
    if trial.suggest_categorical("kind", ["line", "net"]) == "line":
        return trial.suggest_float("slope", 0, trial.suggest_float("most", 1, 2))
    return 0.1 * sum(
        trial.suggest_int(f"width_{at}", 1, 64, log=True) for at in range(trial.suggest_int("depth", 1, 3))
    )


@pytest.mark.parametrize("objective", [bowl, branching])
def test_a_seed_gives_the_same_trials_however_long_they_take(objective):
    def tried(name, pause):
        study = graven.create_study(name, sampler="tpe", seed=3)
        study.optimize(lambda trial: time.sleep(pause()) or objective(trial), n_trials=80)
        return [trial.params for trial in study.trials]

    sometimes = random.Random(0)
    assert tried("a", lambda: 0) == tried("b", lambda: 0.006) == tried("c", lambda: 0.006 * (sometimes.random() < 0.1))


def test_the_space_is_versioned_as_it_grows_and_learns_its_conditions(cli):
    study = graven.create_study("tree", sampler="random", seed=2)
    study.optimize(branching, n_trials=100)
    space = cli("study", "show", "tree")["space"]
    when = {
        one["name"]: {key: sorted(values) for key, values in one.get("when", {}).items()} for one in space["parameters"]
    }
    assert space["version"] > 2 and when["slope"] == {"kind": ["line"]} and when["width_2"] == {"depth": [3]}
    for trial in study.trials:
        assert ("slope" in trial.params) != ("depth" in trial.params)
        assert trial.params.get("slope", 0) <= trial.params.get("most", 0)


def test_a_finite_space_is_tried_once_and_a_wider_one_goes_on():
    def cube(most):
        return lambda trial: sum(trial.suggest_int(name, 0, most) for name in "abc")

    study = graven.create_study()
    study.optimize(cube(3), n_trials=100)
    assert len(study.trials) == len({tuple(trial.params.values()) for trial in study.trials}) == 64
    study.optimize(cube(9), n_trials=20)
    assert len(study.trials) == 84


def test_an_objective_with_no_parameters_runs_as_often_as_asked():
    study = graven.create_study()
    study.optimize(lambda trial: 1, n_trials=30)
    assert len(study.trials) == 30


def test_choices_come_back_as_the_objects_that_they_were():
    choices = [None, (8, 8), True, 1, 0.5, "a", math.sin, numpy.int64(7)]
    study = graven.create_study("objects")
    study.optimize(lambda trial: len(repr(trial.suggest_categorical("c", choices))), n_trials=8)
    assert {repr(trial.params["c"]) for trial in study.trials} == {repr(one) for one in [*choices[:-1], 7]}
    assert {None, (8, 8)} <= {trial.params["c"] for trial in graven.load_study("objects").trials}


def test_failures_are_recorded_and_raised_unless_caught():
    study = graven.create_study()
    with pytest.raises(ZeroDivisionError):
        study.optimize(lambda trial: 1 / 0, n_trials=3)
    study.optimize(lambda trial: 1 / 0, n_trials=8, catch=(ZeroDivisionError,))
    answers = iter([math.nan, None, (1, 2), 2, numpy.float32(1)])
    study.optimize(lambda trial: next(answers), n_trials=5)
    assert [trial.state.name for trial in study.trials] == ["FAIL"] * 12 + ["COMPLETE"] * 2
    assert study.trials[0].reason == "ZeroDivisionError: division by zero" and study.best_value == 1


def test_ask_and_tell_also_across_processes(anywhere, script):
    study = graven.create_study("told", seed=1)
    trials = [study.ask({"x": FloatDistribution(0, 1)}) for _ in range(8)]
    assert len({trial.params["x"] for trial in trials}) == 8
    assert study.tell(trials[0], 0.5).value == 0.5 and study.tell(1, state=TrialState.PRUNED).state == TrialState.PRUNED
    with pytest.raises(ValueError, match="has ended"):
        study.tell(trials[0], 1)
    asked = script("import graven; print(graven.load_study('told').ask().suggest_float('x', 0, 1))").output()
    study.tell(8, 0.25)
    assert study.best_params == {"x": float(asked)}


def test_queued_values_come_first_even_in_part():
    study = graven.create_study()
    study.enqueue_trial({"x": 2, "n": 0}, user_attrs={"why": "known"})
    study.enqueue_trial({"x": 7.5})
    study.enqueue_trial({"x": 2}, skip_if_exists=True)
    study.optimize(bowl, n_trials=3)
    first, second, third = study.trials
    assert (first.value, first.user_attrs, second.params["x"]) == (0, {"why": "known"}, 7.5) and third.params["x"] != 2


def curve(trial):
    x = trial.suggest_float("x", 0, 1)
    for step in range(5):
        trial.report(x + 1 / (step + 1), step)
        if trial.should_prune():
            raise graven.TrialPruned
    return x


@pytest.mark.parametrize(
    "pruner", [None, graven.pruners.HyperbandPruner(), graven.pruners.ThresholdPruner(upper=1.5)], ids=type
)
def test_pruners_end_the_worse_trials(pruner):
    study = graven.create_study(sampler="random", seed=1, pruner=pruner)
    study.optimize(curve, n_trials=40)
    pruned, done = (study.get_trials(states=[state]) for state in (TrialState.PRUNED, TrialState.COMPLETE))
    assert len(pruned) > 8 and numpy.mean([t.params["x"] for t in pruned]) > numpy.mean([t.params["x"] for t in done])
    assert list(study.best_trial.intermediate_values) == [0, 1, 2, 3, 4]


def test_a_sampler_can_be_a_class():
    class Counting(graven.samplers.BaseSampler):
        def sample_relative(self, study, trial, search_space):
            return {"n": trial.number}

        def sample_independent(self, study, trial, name, distribution):
            return distribution.high

    study = graven.create_study(sampler=Counting())
    study.optimize(bowl, n_trials=11)
    assert [trial.params for trial in study.trials] == [{"n": n, "x": 5} for n in range(11)]
    assert study.trials[3].distributions["n"] == IntDistribution(0, 10)
    with pytest.raises(graven.InvalidInputError, match="n = 11 is outside"):
        study.optimize(bowl, n_trials=1)
    grid = graven.create_study(sampler=graven.samplers.GridSampler({"x": [1, 2], "n": [0, 5, 6]}))
    grid.optimize(bowl)
    assert sorted(trial.value for trial in grid.trials) == [0, 1, 5, 6, 6, 7]


def test_threads_callbacks_timeouts_and_attributes(capsys):
    study, seen = graven.create_study(directions=["minimize", "maximize"]), []

    def objective(trial):
        trial.set_user_attr("scores", numpy.arange(2))
        return (x := trial.suggest_float("x", 0, 1)), x

    study.optimize(
        objective, 60, n_jobs=4, callbacks=[lambda _, trial: seen.append(trial.number)], show_progress_bar=True
    )
    assert sorted(seen) == list(range(60)) and len(study.best_trials) == 60 and "60/60" in capsys.readouterr().err
    study.optimize(objective, callbacks=[graven.study.MaxTrialsCallback(65)])
    study.optimize(objective, timeout=0)
    study.set_user_attr("owner", {"team": "<b>"})
    frame = study.trials_dataframe()
    times = ["datetime_start", "datetime_complete", "duration"]
    assert list(frame) == ["number", "values_0", "values_1", *times, "params_x", "user_attrs_scores", "state"]
    assert len(frame) == 65 and pickle.loads(pickle.dumps(study)).user_attrs == {"owner": {"team": "<b>"}}


def test_a_taken_name_follows_the_rule_of_the_word_that_gave_it():
    graven.create_study("s", direction="minimize").optimize(bowl, n_trials=2)
    again = graven.create_study("s", direction="minimize")
    assert len(again.trials) == 2 and set(again.space) == {"x", "n"}
    assert graven.create_study(study_name="s").name == "s-2"
    with pytest.raises(graven.exceptions.DuplicatedStudyError):
        graven.create_study(study_name="s", storage="sqlite:///s.db")
    with pytest.raises(graven.ConflictError, match="other objectives"):
        graven.create_study("s", direction="maximize")
    with pytest.raises(KeyError, match='did you mean "s-2"'):
        graven.load_study("s-22")


def test_fusing_shrinking_and_beginning_from_another_study():
    def plane(trial):
        return abs(trial.suggest_float("x", -5, 5) - 1) + 0.01 * trial.suggest_float("y", 0, 1)

    study = graven.create_study("first", sampler="random", seed=1)
    study.optimize(plane, n_trials=60)
    assert study.fuse(plane) == study.trials[-1].params and next(iter(study.importance())) == "x"
    study.shrink()
    study.optimize(plane, n_trials=30)
    assert all(abs(trial.params["x"] - 1) < 2 for trial in study.trials[-30:])
    second = graven.create_study("second", from_study="first")
    second.optimize(plane, n_trials=1)
    assert second.best_params == study.best_params


def test_the_top_n_keep_their_models_and_are_retrained_from_them(anywhere, cli, tmp_path):
    def train(trial):
        before = (trial.warm_start / "seen").read_text() if trial.warm_start else ""
        (trial.output / "seen").write_text(before + (trial.data / "rows").read_text())
        return trial.suggest_float("x", 0, 1)

    def commit(text):
        (tmp_path / "data").mkdir(exist_ok=True)
        (tmp_path / "data" / "rows").write_text(text)
        cli("data", "commit", "rows", "data")

    commit("a")
    study = graven.create_study("net", data="rows", top=2)
    study.optimize(train, n_trials=6)
    commit("b")
    again = study.retrain(train, "rows")
    assert [row["params"] for row in again.top()] == [row["params"] for row in study.top()]
    cli("model", "get", again.top()[0]["model"], "got")
    assert (tmp_path / "got" / "seen").read_text() == "ab"
    assert repr(study.best_params["x"]) in repr(cli("audit", "why", study.top()[0]["model"]))
    chain = graven.create_study("chain", data="rows", warm_start="best", direction="maximize")
    chain.optimize(lambda trial: train(trial) + trial.number, n_trials=3)
    cli("model", "get", chain.top()[0]["model"], "last")
    assert (tmp_path / "last" / "seen").read_text() == "bbb"


WORKER = """
    import graven
    study = graven.create_study("shared", direction="minimize", sampler="tpe")
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if x < 0.2:
            trial.set_user_attr("number", trial.number)
        return x
    study.optimize(objective, n_trials=150)
"""


def test_processes_share_a_study_and_each_trial_knows_its_number(anywhere, script):
    for worker in [script(WORKER) for _ in range(3)]:
        worker.output()
    trials = graven.load_study("shared").trials
    assert [trial.number for trial in trials] == list(range(450))
    assert all(t.value == t.params["x"] and t.user_attrs.get("number", t.number) == t.number for t in trials)


def test_sampling_ahead_gives_way_to_another_worker():
    study, begun = graven.create_study("shared", sampler="random"), {}
    other = graven.load_study("shared")

    def objective(trial):
        if len(begun) % 50 == 49:
            other.tell(other.ask(), 9)
        begun[trial.run] = trial
        return trial.suggest_float("x", 0, 1)

    study.optimize(objective, n_trials=200)
    assert len(study.trials) == 204
    assert all(begun[trial.run].number == trial.number for trial in study.trials if trial.run in begun)


def test_ctrl_c_ends_the_trial_and_keeps_the_others(script):
    running = script("""
        import graven, time
        def objective(trial):
            if trial.number == 20:
                print("waiting")
                time.sleep(60)
            return trial.suggest_float("x", 0, 1)
        graven.create_study("cut").optimize(objective)
    """)
    running.line()
    running.send_signal(signal.SIGINT)
    running.output(-signal.SIGINT)
    assert [trial.state.name for trial in graven.load_study("cut").trials] == ["COMPLETE"] * 20 + ["FAIL"]
