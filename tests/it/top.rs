//! The top N: which models are kept, and the work that starts from them.

use serde_json::{Value, json};

use crate::home::{Home, column};

const LEAVES_X: &str = "echo $x > $GRAVEN_OUTPUT/w; report $x";

/// A study that runs just these values of `x`, in this order.
fn queued(home: &Home, script: &str, settings: &str, values: &[f64]) -> Value {
    home.tune(script, &format!("{settings}\nstop.trials = 1\n[space]\nx = [{:?}]", values[0]));
    home.json("study edit s --set 'x = { min = 0.0, max = 100.0 }'");
    values[1..].iter().for_each(|x| drop(home.json(&format!("study enqueue s x={x}"))));
    home.json("study resume s")
}

fn weights(home: &Home, model: &Value) -> String {
    let folder = format!("got-{}", model.as_str().unwrap());
    home.json(&format!("model get {model} {folder}"));
    home.read(&format!("{folder}/w")).trim().to_owned()
}

#[test]
fn only_the_top_n_keep_their_files() {
    let home = Home::new();
    let script = format!("head -c 100000 /dev/urandom > $GRAVEN_OUTPUT/big; {LEAVES_X}");
    queued(&home, &script, "top = 2", &[50.0, 40.0, 60.0, 30.0, 30.0, 30.0]);
    let top = home.list("study top s -n 9");
    assert_eq!(column(&top, "/number"), [3, 4, 5, 1, 0, 2]);
    assert_eq!(Value::from(column(&top, "/model")), json!(["s@3", "s@4", null, null, null, null]));
    assert_eq!(weights(&home, &top[0]["model"]), "30.0");
    assert_eq!(home.packs().iter().filter(|pack| pack.metadata().unwrap().len() > 100_000).count(), 2);
    assert!(home.refusal("model get s@1 gone", 2).contains("fell out"));

    home.json("model alias s@4 staging");
    home.json("model alias s@3 staging");
    ["x=1", "x=2"].iter().for_each(|x| drop(home.json(&format!("study enqueue s {x}"))));
    home.json("study resume s");
    assert_eq!(column(&home.list("model list s"), "/version"), [3, 4, 5, 6]);
    assert_eq!(weights(&home, &json!("s@4")), "30.0");
}

#[test]
fn any_metric_ranks_and_the_important_parameter_shows() {
    let home = Home::new();
    let space = "[space]\nx = { min = 0.0, max = 1.0 }\nidle = { min = 0.0, max = 1.0 }";
    home.tune(
        "report $x; echo graven: other=$idle",
        &format!("sampler = 'sobol'\nseed = 1\nstop.trials = 32\n{space}"),
    );
    let by_other = column(&home.list("study top s -n 32 --maximize other"), "/params/idle");
    assert!(by_other.len() == 32 && by_other.is_sorted_by(|a, b| a.as_f64() >= b.as_f64()));
    assert!(home.refusal("study top s --minimize othre", 2).contains("did you mean \"other\"?"));
    let importance = &home.json("study show s")["importance"][0];
    assert!(importance["parameter"] == "x" && importance["share"].as_f64().unwrap() > 0.8, "{importance}");
}

#[test]
fn the_pareto_front_is_the_trials_that_none_beats_and_they_keep_their_models() {
    let home = Home::new();
    let script = format!("{LEAVES_X}; echo graven: gain=$((x - y))");
    let report = home.tune(&script, "maximize = 'gain'\ntop = 1\n[space]\nx = [1, 2, 3]\ny = [0, 1]");
    let front = home.list("study top s --pareto");
    assert_eq!(column(&front, "/params"), [1, 2, 3].map(|x| json!({"x": x, "y": 0})));
    assert!(report["pareto_front"] == json!(front) && front.iter().all(|trial| trial["model"].is_string()));
    assert_eq!(home.list("model list").len(), 3);
}

#[test]
fn fusing_runs_the_weighted_average_and_nothing_else() {
    let home = Home::new();
    queued(&home, "report \"($x - 45) ^ 2\"", "top = 2", &[40.0, 55.0, 90.0]);
    home.json("study edit s --trials 50");
    let fused = home.json("study fuse s");
    let x = fused["params"]["x"].as_f64().unwrap();
    assert!((40.0..47.5).contains(&x) && fused["value"] == (x - 45.0).powi(2), "{fused}");
    assert_eq!((home.trials("s").len(), &home.list("study top s")[0]["run"]), (4, &fused["run"]));
}

#[test]
fn shrinking_and_expanding_make_versions_around_the_top() {
    let home = Home::new();
    queued(&home, "report \"-$x\"", "top = 2", &[10.0, 97.0, 99.0]);
    let bounds = |edit: &str| {
        let space = home.json(&format!("study edit s {edit}"))["space"].take();
        (
            space["version"].as_u64().unwrap(),
            ["min", "max"].map(|end| space["parameters"][0][end].as_f64().unwrap()),
        )
    };
    let (version, [min, max]) = bounds("--expand");
    assert!(version == 3 && min == 0.0 && max > 110.0);
    let (version, [min, max]) = bounds("--shrink");
    assert!(version == 4 && (60.0..97.0).contains(&min) && (99.0..130.0).contains(&max));
    assert_eq!(home.list("study top s -n 9").len(), 3);
}

#[test]
fn the_best_candidate_is_picked_and_tuned_further() {
    let home = Home::new();
    home.study("s", "report \"$x + $1\"", "");
    let candidate = |name, offset| {
        format!(
            "[[candidate]]\nname = '{name}'\ncommand = ['sh', 's.sh', '{offset}']\nspace.x = {{ min = 0.0, max = 1.0 }}\n"
        )
    };
    home.write(
        "s.toml",
        format!(
            "code = 'code'\nminimize = 'v'\nsampler = 'sobol'\nseed = 1\nstop.trials = 16\n{}{}",
            candidate("bad", 5),
            candidate("good", 0)
        ),
    );
    assert!(home.json("tune s.toml")["best"]["params"]["good.x"].is_number());
    let tried = column(&home.trials("s"), "/params/candidate");
    assert!(tried[..8].contains(&json!("bad")) && tried[8..].iter().all(|name| name == "good"), "{tried:?}");
}

/// Counts the trials that its model has been through.
const GOES_ON: &str =
    "n=$(($(cat ${GRAVEN_WARM_START:-.}/w 2>/dev/null || echo 0) + 1)); echo $n > $GRAVEN_OUTPUT/w";

#[test]
fn trials_begin_from_the_best_model_so_far() {
    let home = Home::new();
    let report = home
        .tune(&format!("{GOES_ON}; report -$n"), "warm_start = 'best'\ntop = 1\n[space]\nx = [1, 2, 3, 4]");
    assert_eq!(weights(&home, &report["best"]["model"]), "4");
    assert_eq!(Value::from(column(&home.trials("s"), "/warm_start")), json!([null, "s@1", "s@2", "s@3"]));
    home.json("model alias s production");
    home.study("next", &format!("{GOES_ON}; report $n"), "warm_start = 's@production'\n[space]\nx = [1, 2]");
    assert_eq!(column(home.json("tune next.toml")["top"].as_array().unwrap(), "/value"), [5.0, 5.0]);
}

#[test]
fn a_new_study_begins_from_an_earlier_ones_trials() {
    let (home, space) = (Home::new(), "[space]\nx = { min = 1, max = 10, type = 'int' }");
    let earlier = home.tune("report $x", &format!("top = 2\nstop.trials = 7\n{space}"));
    home.study("next", "report $x", &format!("from_study = 's'\n{space}"));
    assert_eq!(home.json("tune next.toml")["trials"], 10);
    let tried = column(&home.trials("s"), "/params");
    assert!(column(&home.trials("next")[2..5], "/params").iter().all(|params| !tried.contains(params)));
    assert_eq!(
        column(&home.trials("next")[..2], "/params"),
        column(earlier["top"].as_array().unwrap(), "/params")
    );
}

#[test]
fn retraining_uses_the_new_data_the_same_validation_and_its_own_leaderboard() {
    let home = Home::new();
    for (name, rows) in [("small", "10"), ("large", "1000"), ("check", "7")] {
        home.write(&format!("{name}/n"), rows);
        home.json(&format!("data commit {name} {name}"));
    }
    let script = format!(
        "{GOES_ON}; report $x; echo graven: rounds=$n rows=$(cat $GRAVEN_DATA/n) check=$(cat $GRAVEN_VALIDATION/n)"
    );
    let before = home.tune(&script, "data = 'small'\nvalidation = 'check'\ntop = 2\n[space]\nx = [1, 2, 3]");
    for (options, name, trials, rounds) in
        [("", "s-retrain-1", 2, 2.0), ("-n 3 --from scratch", "s-retrain-2", 3, 1.0)]
    {
        let report = home.json(&format!("study retrain s --data large {options}"));
        assert_eq!((&report["study"], &report["trials"]), (&json!(name), &json!(trials)));
        assert_eq!(
            report["best"]["metrics"],
            json!({"v": 1.0, "rounds": rounds, "rows": 1000.0, "check": 7.0})
        );
    }
    assert!(home.refusal("study retrain s --data large -n 3", 2).contains("--from scratch"));
    assert_eq!(home.json("study top s"), before["top"]);
    home.json("data checkout model:s-retrain-1 again");
    assert_eq!(home.read("again/n"), "1000");
}

#[test]
fn a_mended_retraining_runs_the_same_trials_from_weights_that_were_kept_for_it() {
    let home = Home::new();
    home.write("large/n", "");
    home.json("data commit large large");
    let script = format!("[ ! -e ../broken ] || exit 1; {GOES_ON}; report $x; echo graven: rounds=$n");
    queued(&home, &script, "top = 1", &[50.0]);
    home.write("broken", "");
    home.run("study retrain s --data large").exited(1);
    std::fs::remove_file(home.path("broken")).unwrap();
    home.json("study enqueue s x=1");
    home.json("study resume s");
    let report = home.json("study resume s-retrain-1");
    assert_eq!(
        (&report["completed"], &report["best"]["metrics"]),
        (&json!(1), &json!({"v": 50.0, "rounds": 2.0}))
    );
}

#[test]
fn a_warm_start_stays_on_one_version_and_within_one_candidate() {
    let home = Home::new();
    for rounds in ["10", "20"] {
        home.write("w", rounds);
        home.json("model add base w");
    }
    for (version, trials) in [(1, 1), (2, 2)] {
        home.json(&format!("model alias base@{version} production"));
        home.tune(
            &format!("{GOES_ON}; report $n"),
            &format!("warm_start = 'base@production'\nstop.trials = {trials}\n[space]\nx = [1, 2]"),
        );
    }
    assert_eq!(column(&home.trials("s"), "/metrics/v"), [11.0, 11.0]);

    let script = "[ -z \"$GRAVEN_WARM_START\" ] || [ -e $GRAVEN_WARM_START/$candidate ] || exit 1; touch $GRAVEN_OUTPUT/$candidate; report $x";
    home.study(
        "two",
        script,
        "warm_start = 'best'\nspace.x = [1, 2]\n[[candidate]]\nname = 'a'\n[[candidate]]\nname = 'b'",
    );
    assert_eq!(home.json("tune two.toml")["completed"], 4);
    assert_eq!(
        column(&home.trials("two"), "/warm_start").iter().filter(|start| start.is_string()).count(),
        2
    );
}
