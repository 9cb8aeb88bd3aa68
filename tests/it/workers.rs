//! Several processes on one study, and what happens when they die.

use std::thread::sleep;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::home::{Home, column, distinct, wait_until};
use crate::server::Server;

const X: &str = "[space]\nx = { min = 0.0, max = 1.0 }";

fn killed_at_random_and_resumed(home: Home) {
    home.study(
        "s",
        "sleep 0.15; echo $x > $GRAVEN_OUTPUT/w; report $x",
        &format!("top = 3\nstop.trials = 60\n{X}"),
    );
    let mut rng = rand::rngs::StdRng::seed_from_u64(1);
    let mut tunes: Vec<_> = (0..4).map(|_| home.start("--json tune s.toml")).collect();
    wait_until("trials run", || home.count("s", "running") > 0);
    for _ in 0..12 {
        sleep(Duration::from_millis(rng.random_range(20..250)));
        tunes[rng.random_range(0..4)] = home.start("--json tune s.toml");
    }
    tunes.into_iter().for_each(|tune| assert_eq!(tune.wait().exited(0).json()["trials"], 60));
    let trials = home.trials("s");
    assert_eq!(
        (trials.len(), home.count("s", "completed"), distinct(column(&trials, "/params"))),
        (60, 60, 60)
    );
    assert!(trials.iter().any(|trial| trial["attempt"] != 1), "no trial was cut off");
    assert_eq!(home.list("model list").len(), 3);
    assert_eq!(
        (&home.json("audit verify")["ok"], &home.json("audit replay")["differences"]),
        (&json!(true), &json!([]))
    );
}

#[test]
fn four_processes_killed_at_random_run_exactly_the_trials_asked_for_on_sqlite() {
    killed_at_random_and_resumed(Home::new());
}

#[test]
fn four_processes_killed_at_random_run_exactly_the_trials_asked_for_on_postgres() {
    killed_at_random_and_resumed(Home::on_postgres());
}

#[test]
fn a_worker_that_wakes_past_its_lease_is_told_and_goes_on() {
    let server = Server::start(Home::new());
    let home = server.user("ada", "write");
    // The first attempt waits for a word from the test, and then reports the best value of all.
    let script =
        "if mkdir ../first; then while [ ! -e ../go ]; do sleep 0.1; done; report -1; else report $x; fi";
    home.study("s", script, &format!("stop.trials = 1\n{X}"));
    let sleeper = home.start("--json tune s.toml");
    wait_until("its trial runs", || home.path("first").exists());
    sleeper.signal("STOP");
    assert_eq!(home.json("tune s.toml")["trials"], 1);
    home.json("study edit s --trials 3");
    home.query("mutation { resumeStudy(study: \"s\") { position } }");
    home.write("go", "");
    sleeper.signal("CONT");
    let ran = sleeper.wait().exited(0);
    assert!(ran.err.contains("trial 0 stopped") && ran.err.contains("trial 2 completed"), "{}", ran.err);
    assert!(ran.json()["trials"] == 3 && ran.json()["best"]["value"].as_f64().unwrap() >= 0.0);
    assert_eq!(column(&home.trials("s"), "/attempt"), [2, 1, 1]);
}

#[test]
fn thirty_two_processes_start_at_once_on_one_new_home() {
    let home = Home::new();
    home.study("s", "report $x", &format!("sampler = 'random'\nstop.trials = 64\n{X}"));
    let tunes: Vec<_> = (0..32).map(|_| home.start("--json tune s.toml")).collect();
    tunes.into_iter().for_each(|tune| assert_eq!(tune.wait().exited(0).json()["trials"], 64));
    assert_eq!((home.trials("s").len(), home.list("space list").len()), (64, 1));
}

#[test]
fn an_edit_takes_effect_while_the_study_runs_and_outlasts_a_restart() {
    let home = Home::new();
    let script = "[ $GRAVEN_TRIAL != 3 ] || { touch ../third; while [ ! -e ../go ]; do sleep 0.05; done; }; report \"$x + ${y:-0}\"";
    home.study("s", script, &format!("stop.trials = 8\n{X}"));
    let tune = home.start("tune s.toml");
    wait_until("the fourth trial runs", || home.path("third").exists());
    home.json("study edit s --set 'x = { min = 5.0, max = 6.0 }' --set 'y = [10]' --sampler random");
    home.write("go", "");
    tune.wait().exited(0);
    home.tune(script, &format!("stop.trials = 10\n{X}"));
    let later = &home.trials("s")[4..];
    assert!(
        later.len() == 6
            && later
                .iter()
                .all(|trial| trial["metrics"]["v"].as_f64().unwrap() >= 15.0 && trial["sampler"] == "random")
    );
}
