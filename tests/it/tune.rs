//! What a study tries, and when it stops.

use serde_json::{Value, json};

use crate::home::{Home, column, distinct};
use crate::server::Server;

const BOWL: &str = "report \"($x - 0.3) ^ 2\"";
const X: &str = "[space]\nx = { min = 0.0, max = 1.0 }";

#[test]
fn a_study_finds_the_minimum_on_each_back_end_and_against_a_server() {
    let server = Server::start(Home::new());
    for home in Home::on_each_back_end().into_iter().chain([server.user("ada", "write")]) {
        let report = home.tune(BOWL, &format!("concurrency = 2\nseed = 1\nstop.trials = 25\n{X}"));
        assert_eq!(
            (&report["study"], &report["trials"], &report["failed"]),
            (&json!("s"), &json!(25), &json!(0))
        );
        let (x, value) =
            (report["best"]["params"]["x"].as_f64().unwrap(), report["best"]["value"].as_f64().unwrap());
        assert!((x - 0.3).abs() < 0.03 && (value - (x - 0.3).powi(2)).abs() < 1e-15, "{report}");
        assert_eq!(home.json("tune s.toml"), report);
    }
}

#[test]
fn the_same_seed_gives_the_same_study_also_across_a_restart() {
    let tried = |seed: &str, stages: &[u32]| {
        let home = Home::new();
        stages
            .iter()
            .for_each(|trials| drop(home.tune(BOWL, &format!("{seed}\nstop.trials = {trials}\n{X}"))));
        column(&home.trials("s"), "/params")
    };
    assert_eq!(tried("seed = 7", &[16]), tried("seed = 7", &[9, 16]));
    assert_ne!(tried("seed = 7", &[6]), tried("seed = 8", &[6]));
    assert_ne!(tried("", &[6]), tried("", &[6]));
}

#[test]
fn the_sampler_learns_from_failures() {
    let report = Home::new().tune(
        "awk \"BEGIN { exit $x > 0.7 }\" && report \"-$x\"",
        &format!("seed = 1\nstop.trials = 100\n{X}"),
    );
    assert!(report["trials"] == 100 && report["failed"].as_u64().unwrap() <= 30, "{report}");
    assert!(report["best"]["value"].as_f64().unwrap() < -0.67);
}

#[test]
fn a_finite_space_is_tried_once_over() {
    let (home, range) = (Home::new(), "{ min = 0, max = 3, type = 'int' }");
    let report = home.tune(
        "report \"$a + $b + $c\"",
        &format!("concurrency = 4\nstop.trials = 100\n[space]\na = {range}\nb = {range}\nc = {range}"),
    );
    assert_eq!((&report["trials"], &report["reason"]), (&json!(64), &json!("its space is exhausted")));
    assert_eq!(distinct(column(&home.trials("s"), "/params")), 64);
}

#[test]
fn trials_that_run_at_once_get_different_points() {
    let home = Home::new();
    home.tune(BOWL, &format!("stop.trials = 20\n{X}"));
    let all_eight_run =
        "touch ../at.$GRAVEN_TRIAL; while [ $(ls ../at.* | wc -l) -lt 8 ]; do sleep 0.05; done";
    home.tune(
        &format!("{all_eight_run}\n{BOWL}"),
        &format!("concurrency = 8\nresources.time = 60\nstop.trials = 28\n{X}"),
    );
    assert_eq!((home.count("s", "completed"), distinct(column(&home.trials("s"), "/params"))), (28, 28));
}

#[test]
fn a_study_goes_on_with_its_history_when_choices_are_added() {
    let (home, script) = (Home::new(), "report ${#c}");
    assert_eq!(home.tune(script, "[space]\nc = ['aaa', 'bb']")["trials"], 2);
    let report = home.tune(script, "[space]\nc = ['aaa', 'bb', 'c']");
    assert_eq!((&report["trials"], &report["best"]["params"]), (&json!(3), &json!({"c": "c"})));
    assert_eq!(column(&home.list("space list s"), "/version"), [1, 2]);
}

#[test]
fn a_study_cannot_change_what_its_trials_are_compared_by() {
    let home = Home::new();
    home.tune(BOWL, &format!("stop.trials = 1\n{X}"));
    home.write("s.toml", home.read("s.toml").replace("minimize", "maximize"));
    assert!(home.refusal("tune s.toml", 2).contains("other objectives"));
}

#[test]
fn nan_and_infinity_never_lead_and_read_back_as_they_are() {
    let home = Home::new();
    let report = home.tune("echo graven: v=$c", "[space]\nc = ['nan', '-inf', 'inf', '1', '2']");
    assert_eq!((&report["best"]["value"], &report["failed"]), (&json!(1.0), &json!(3)));
    assert_eq!(column(&home.list("study top s"), "/value"), [1.0, 2.0]);
    let sorted = column(&home.list("run list --sort v"), "/metrics/v");
    assert_eq!(Value::from(sorted), json!(["-Infinity", 1.0, 2.0, "Infinity", "NaN"]));
}

#[test]
fn parameters_sort_and_filter_as_numbers() {
    let home = Home::new();
    home.tune("report 1", "[space]\nx = [10, 2, 1e-5, 'big', true]");
    let found = |options: &str| {
        Value::from(column(&home.list(&format!("space tried s --sort x {options}")), "/params/x"))
    };
    assert_eq!(found(""), json!([1e-5, 2, 10, "big", true]));
    assert_eq!(found("--where 'x > 1' --desc"), json!([10, 2]));
    assert_eq!(found("--where 'x < 3' --where x!=2"), json!([1e-5]));
    assert_eq!(
        (found("--where x=big"), found("--where x==true"), found("--where x=2.0")),
        (json!(["big"]), json!([true]), json!([2]))
    );
    assert_eq!(found("--where \"x = ' OR 1=1 --\""), json!([]));
    let page = |after: &Value| {
        home.query(&format!("{{ runs(search: {{sort: \"x\"}}, first: 2, after: {after}) {{ totalCount nodes {{ params }} pageInfo {{ endCursor }} }} }}"))["runs"].take()
    };
    let second = page(&page(&Value::Null)["pageInfo"]["endCursor"]);
    assert_eq!(
        (&second["totalCount"], &second["nodes"]),
        (&json!(5), &json!([{"params": {"x": 10}}, {"params": {"x": "big"}}]))
    );
}

#[test]
fn a_study_stops_at_its_target_and_at_its_duration() {
    let report = Home::new().tune(BOWL, &format!("stop = {{ trials = 500, target = 0.001 }}\n{X}"));
    assert!(report["reason"] == "v reached 0.001" && report["trials"].as_u64().unwrap() < 100, "{report}");
    let report = Home::new()
        .tune(&format!("sleep 0.2; {BOWL}"), &format!("concurrency = 2\nstop.duration = '1s'\n{X}"));
    assert!(report["reason"] == "its time was up" && report["trials"].as_u64().unwrap() <= 10, "{report}");
}

#[test]
fn a_study_whose_first_trials_all_fail_shows_why_and_can_be_mended() {
    let (home, rest) = (Home::new(), format!("stop.trials = 10\n{X}"));
    home.study("s", "echo 'no module named torch' >&2; exit 3", &rest);
    let ran = home.run("--json tune s.toml").exited(1);
    assert!(
        ran.err.contains("exited with status 3") && ran.err.contains("no module named torch"),
        "{}",
        ran.err
    );
    assert_eq!((&ran.json()["failed"], &ran.json()["best"]), (&json!(6), &Value::Null));
    assert_eq!(home.tune(BOWL, &rest)["completed"], 10);
}

#[test]
fn a_mistake_in_the_file_is_refused_with_its_line_and_nothing_is_made() {
    let home = Home::new();
    for (line, cause) in [
        ("x = { min = 2.0, max = 1.0 }", "above max"),
        ("x = { min = -1.0, max = 1.0, log = true }", "above 0"),
        ("x = { min = 0.0, max = 1.0, lgo = true }", "unknown key"),
        ("x = { choices = [1], when = { y = 1 } }\ny = { choices = [1], when = { x = 1 } }", "cycle"),
    ] {
        home.study("s", BOWL, &format!("stop.trials = 1\n[space]\n{line}"));
        let refusal = home.refusal("tune s.toml", 2);
        assert!(refusal.starts_with("s.toml line 6") && refusal.contains(cause), "{refusal}");
    }
    assert!(home.list("study list").is_empty());
}

#[test]
fn pruned_trials_end_early_and_never_rank() {
    for pruner in ["median", "halving"] {
        let home = Home::new();
        // A bad trial would take a minute, and end with the best value of all.
        let script = "echo graven: step=1 v=$x; [ $x != 99 ] || { sleep 60; x=-1; }; echo graven: step=3 v=$x; sleep 0.2";
        home.tune(script, &format!("pruner = '{pruner}'\nstop.trials = 1\n[space]\nx = [20]"));
        home.json("study edit s --set 'x = { min = 0, max = 99, type = \"int\" }'");
        [14, 13, 12, 11, 10, 99].iter().for_each(|x| drop(home.json(&format!("study enqueue s x={x}"))));
        let report = home.json("study resume s");
        assert_eq!(home.trials("s")[6]["status"], "pruned", "{pruner}");
        assert!(report["best"]["value"].as_f64().unwrap() >= 0.0);
        assert!(column(&home.list("study top s -n 99"), "/params/x").iter().all(|x| *x != 99));
    }
}

#[test]
fn a_sampler_of_ones_own_is_told_the_history_and_obeyed() {
    let home = Home::new();
    let count = r#"n=0; while read -r line; do case $line in *'"result"'*) n=$((n + 1));; *'"ask"'*) echo "{\"params\": {\"x\": 0.$n}}";; esac; done"#;
    home.write("code/count.sh", count);
    let rest = |trials| format!("sampler = {{ command = ['sh', 'count.sh'] }}\nstop.trials = {trials}\n{X}");
    home.tune(BOWL, &rest(2));
    home.tune(BOWL, &rest(4));
    assert_eq!(column(&home.trials("s"), "/params/x"), [0.0, 0.1, 0.2, 0.3]);
    for (program, cause) in
        [(count.replace("0.$n", "7"), "outside the space"), ("echo broken >&2; exit 1".to_owned(), "broken")]
    {
        home.write("code/count.sh", program);
        home.study("s", BOWL, &rest(5));
        assert!(home.refusal("tune s.toml", 2).contains(cause), "{cause}");
    }
}

#[test]
fn several_samplers_share_the_trials() {
    let home = Home::new();
    home.tune(BOWL, &format!("sampler = ['TPE', 'cma-es', 'sobol']\nstop.trials = 12\n{X}"));
    let owners = column(&home.trials("s"), "/sampler");
    assert!(
        ["tpe", "cmaes", "sobol"]
            .iter()
            .all(|name| owners.iter().any(|owner| owner.as_str().unwrap().starts_with(name)))
    );
}

#[test]
fn a_trial_that_has_trained_to_the_end_is_left_to_save_its_model() {
    let home = Home::new();
    let script = "echo graven: step=1 v=$x; sleep 0.2; echo $x > $GRAVEN_OUTPUT/w";
    let report = home.tune(script, "pruner = 'halving'\nsampler = 'grid'\n[space]\nx = [1, 2, 3]");
    assert_eq!((&report["completed"], home.list("model list").len()), (&json!(3), 3));
}

#[test]
fn a_duration_counts_across_sittings() {
    let (home, script) = (Home::new(), format!("sleep 0.2; {BOWL}"));
    let trials = |duration| {
        home.tune(&script, &format!("stop.duration = '{duration}'\n{X}"))["trials"].as_u64().unwrap()
    };
    let first = trials("1s");
    assert_eq!(trials("1s"), first);
    assert!(trials("5s") > first);
}

#[test]
fn changing_the_file_undoes_only_the_edits_to_the_same_things() {
    let home = Home::new();
    home.tune(BOWL, &format!("stop.trials = 1\n{X}\ny = [1]"));
    home.json(
        "study edit s --set 'x = { min = 0.0, max = 0.1 }' --set 'y = [1, 5]' --set 'z = [7]' --target -5",
    );
    home.tune(BOWL, &format!("stop.trials = 2\n{X}\ny = [1, 2]"));
    let study = home.json("study show s");
    let space = study["space"]["parameters"].as_array().unwrap();
    assert_eq!(
        (&space[0]["max"], &space[1]["choices"], &space[2]["name"]),
        (&json!(0.1), &json!([1, 2]), &json!("z"))
    );
    assert_eq!(study["stop"], json!({"trials": 2, "seconds": null, "target": -5.0}));
}

#[test]
fn a_study_takes_over_no_name_that_holds_something_else() {
    let home = Home::new();
    let file = |name: &str, parameter| {
        format!(
            "{name}\ncommand = ['echo', 'graven: v={{{parameter}}}']\nminimize = 'v'\nspace.{parameter} = [1]"
        )
    };
    for (project, parameter) in [("p", "x"), ("q", "y")] {
        home.write(&format!("{project}/study.toml"), file("", parameter));
        assert_eq!(home.json(&format!("tune {project}/study.toml"))["study"], project);
    }
    home.fit("");
    home.json("space define wide p/study.toml");
    for (name, cause) in
        [("p", "other code or parameters"), ("wide", "another space"), ("penguins", "a model of a table")]
    {
        home.write("q/study.toml", file(&format!("name = '{name}'"), "y"));
        assert!(home.refusal("tune q/study.toml", 2).contains(cause), "{cause}");
    }
    home.json("model alias penguins production");
    home.json("tune q/study.toml");
}

#[test]
fn a_mistyped_key_is_no_empty_result() {
    let home = Home::new();
    home.tune("echo graven: v=1 loss=2", "[space]\nx = [1]");
    for options in ["--where 'los < 1'", "--sort los"] {
        assert!(home.refusal(&format!("run list {options}"), 2).contains("did you mean \"loss\"?"));
    }
    assert_eq!(home.list("run list --where metrics.loss=2 --sort params.x").len(), 1);
}
