use std::io::Write;

use serde_json::{Value, json};

use crate::home::{Home, PENGUINS, Running, distinct, files_in, wait_until};
use crate::server::Server;

fn fits_and_predicts(home: &Home) {
    let fit = home.fit("--top 1");
    assert_eq!((&fit["model"], &fit["dataset"]), (&json!("penguins@1"), &json!("penguins")));
    assert_eq!((&fit["task"], &fit["metric"]), (&json!("multiclass"), &json!("log_loss")));
    assert_eq!((&fit["trials"], &fit["passed"]), (&json!(2), &json!(true)));
    assert!(fit["score"].as_f64().unwrap() < 0.3, "{fit}");

    let ran = home.run("predict penguins penguins.csv --keep species").exited(0);
    assert!(ran.err.contains("penguins@1"));
    let rows: Vec<Vec<_>> = ran.out.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(rows[0], ["species", "prediction", "proba_Adelie", "proba_Chinstrap", "proba_Gentoo"]);
    assert_eq!(rows.len(), PENGUINS.lines().count());
    assert!(rows.iter().filter(|row| row[0] == row[1]).count() > 330);

    let study = fit["study"].as_str().unwrap();
    assert_eq!(home.json(&format!("study top {study}")), fit["top"]);
    let top = home.list(&format!("study top {study} -n 10"));
    assert!(top.len() == 2 && top[0]["value"].as_f64() < top[1]["value"].as_f64());

    let (model, commits) = (&home.list("model list")[0], home.list("data log penguins"));
    assert_eq!((&model["merged_as"], &model["execution"]), (&commits[0]["commit"], &fit["execution"]));
    assert_eq!(home.json("audit verify")["ok"], true);
}

#[test]
fn the_whole_loop_runs_on_each_back_end() {
    Home::on_each_back_end().iter().for_each(fits_and_predicts);
}

#[test]
fn the_whole_loop_runs_against_a_server() {
    for home in Home::on_each_back_end() {
        let server = Server::start(home);
        let user = server.user("ada", "write");
        fits_and_predicts(&user);
        assert!(files_in(&user.path(".graven")).is_empty());
        assert_eq!(user.list("audit log --type DatasetMerged")[0]["actor"], "token:ada");
    }
}

#[test]
fn passing_merging_and_registering_are_one_append() {
    let home = Home::new();
    home.fit("--require 'accuracy >= 0.5'");
    let events = home.list("audit log");
    let one =
        |kind: &str| events.iter().find(|event| event["type"] == kind).unwrap_or_else(|| panic!("no {kind}"));
    assert_eq!(one("EvaluationPassed")["causation"], one("DatasetMerged")["causation"]);
    assert_eq!(one("EvaluationPassed")["causation"], one("ModelRegistered")["causation"]);
    for kind in ["TrialSampled", "MetricReported", "DatasetTempCommitted"] {
        assert!(one(kind)["position"].as_u64() < one("EvaluationPassed")["position"].as_u64());
    }
    let tested = &one("EvaluationPassed")["data"]["evaluation"]["model"];
    assert_eq!(tested, &one("ModelRegistered")["data"]["model"]["derived_from"]["root"]);
}

#[test]
fn a_failed_gate_leaves_nothing_but_events() {
    let server = Server::start(Home::new());
    let [local, postgres] = Home::on_each_back_end();
    for (user, home) in
        [(&local, &local), (&postgres, &postgres), (&server.user("ada", "write"), &server.home)]
    {
        let failing =
            "--json fit penguins.csv --target species --trials 2 --budget 20s --require accuracy>=1.1";
        let failed = user.run(failing).exited(1).json();
        assert_eq!((&failed["passed"], &failed["model"]), (&json!(false), &Value::Null));
        assert!(home.packs().is_empty() && user.list("data log penguins").is_empty());
        let types = user.event_types();
        assert!(
            ["EvaluationFailed", "DatasetDiscarded"].iter().all(|kind| types.iter().any(|one| one == kind))
        );

        user.fit("");
        let (main, packs) = (user.json("data log penguins"), home.packs());
        user.write("penguins.csv", format!("{PENGUINS}Adelie,Dream,40,18,190,3700,male,2009\n"));
        user.run(failing).exited(1);
        assert_eq!((user.json("data log penguins"), home.packs()), (main, packs));
        assert_eq!(user.list("model list").len(), 1);
        user.run("predict penguins penguins.csv").exited(0);
    }
}

#[test]
fn an_unchanged_table_is_not_stored_again() {
    let home = Home::new();
    let first = home.fit("");
    let mark = home.json("audit verify")["events"].take();
    let second = home.fit("");
    assert_eq!((&second["model"], &second["commit"]), (&json!("penguins@2"), &first["commit"]));
    assert_eq!(second["held_out_rows"], first["held_out_rows"]);
    let added = home.list(&format!("audit log --type PackAdded --after {mark}"));
    assert!(!added.is_empty() && added.iter().all(|event| event["data"]["owner"]["kind"] == "run"));
    assert_eq!(home.list("data log penguins").len(), 1);
}

#[test]
fn a_changed_table_is_a_new_version_and_old_models_keep_theirs() {
    let home = Home::new();
    home.fit("");
    let mut zipped = flate2::write::GzEncoder::new(vec![], flate2::Compression::fast());
    writeln!(zipped, "{PENGUINS}Adelie,Dream,40,18,190,3700,male,2009").unwrap();
    home.write("penguins.csv.gz", zipped.finish().unwrap());
    home.json("fit penguins.csv.gz --target species --trials 2 --budget 20s");
    let commits = home.list("data log penguins");
    assert_eq!(commits[0]["parent"], commits[1]["commit"]);
    let old = home.query(r#"{ commit(version: "model:penguins@1") { tree { root files bytes packs } } }"#);
    assert_eq!(old["commit"]["tree"], commits[1]["tree"]);
    assert!(home.run("predict penguins@1 penguins.csv").exited(0).err.contains("penguins@1"));
}

#[test]
fn a_gate_can_compare_with_the_model_in_use() {
    let home = Home::new();
    let first = home.fit("--require 'accuracy > current.accuracy + 0.5'");
    let line = "--json fit penguins.csv --target species --trials 2 --budget 20s --require 'accuracy > current.accuracy + 0.5'";
    let second = home.run(line).exited(1).json();
    assert_eq!(second["metrics"]["current.log_loss"], first["score"]);
}

#[test]
fn a_comparison_that_cannot_be_fair_is_refused_before_any_training() {
    let home = Home::new();
    let refused = |more: &str, cause: &str| {
        let trials = || home.event_types().iter().filter(|kind| *kind == "TrialSampled").count();
        let before = trials();
        let line =
            format!("fit penguins.csv --target species --trials 2 --require 'f1 >= current.f1' {more}");
        let refusal = home.refusal(&line, 2);
        assert!(refusal.starts_with("cannot compare with penguins@") && refusal.contains(cause), "{refusal}");
        assert_eq!(trials(), before);
    };
    home.write("penguins.csv", part(false));
    home.write("check.csv", part(true));
    home.fit("");
    refused("--ignore island", "it learned from");
    let fair = home.fit("--validation check.csv --require 'f1 >= current.f1 - 0.1'");
    assert!(fair["metrics"]["current.f1"].is_number(), "{fair}");
    refused("", "it learned from");
    home.write("penguins.csv", part(false).replacen("island", "isle", 1));
    refused("", "column \"island\" is not in");
}

/// Every fourth penguin, or the others.
fn part(fourth: bool) -> String {
    let lines = PENGUINS.lines().enumerate().filter(|(at, _)| *at == 0 || (at % 4 == 1) == fourth);
    lines.map(|(_, line)| format!("{line}\n")).collect()
}

#[test]
fn a_validation_table_is_kept_with_the_model_and_never_merged() {
    let home = Home::new();
    home.write("penguins.csv", part(false));
    home.write("check.csv", part(true));
    let fit = home.fit("--validation check.csv");
    assert_eq!((&fit["held_out_rows"], &fit["refitted"]), (&json!(86), &json!(false)));
    assert_eq!(home.list("data log penguins")[0]["tree"]["bytes"], part(false).len());
    let model = home.query(r#"{ model(key: "penguins") { evaluationData { bytes } } }"#);
    assert_eq!(model["model"]["evaluationData"]["bytes"], part(true).len());
}

#[test]
fn a_name_that_holds_another_table_is_not_taken_over() {
    let home = Home::new();
    home.fit("");
    assert!(home.refusal("fit penguins.csv --target island --trials 1", 2).contains("--name"));
    let rows: String =
        (0..60).map(|row| format!("{},{},{}\n", row % 7, row % 5, ["a", "b"][row % 2])).collect();
    home.write("other/penguins.csv", format!("p,q,species\n{rows}"));
    assert!(
        home.refusal("fit other/penguins.csv --target species --trials 1", 2)
            .contains("mostly other columns")
    );
    assert_eq!(home.json("fit penguins.csv --target island --trials 1 --name islands")["model"], "islands@1");
}

#[test]
fn no_time_gives_a_constant_model_and_says_so() {
    let ran = Home::new().run("fit penguins.csv --target body_mass_g --budget 1ms").exited(0);
    assert!(ran.err.contains("the model is constant"), "{}", ran.err);
}

#[test]
fn labels_that_look_like_formulas_stay_text() {
    let home = Home::new();
    home.write("penguins.csv", PENGUINS.replace("Adelie", "=1+1"));
    home.fit("");
    home.run("predict penguins penguins.csv --output out.csv").exited(0);
    let written = std::fs::read_to_string(home.path("out.csv")).unwrap();
    assert!(written.lines().nth(1).unwrap().starts_with("'=1+1,"), "{written}");
    assert_eq!(home.list("predict penguins penguins.csv")[0]["prediction"], "=1+1");
}

fn long_fit(home: &Home) -> Running {
    let fit = home.start("fit penguins.csv --target species --trials 100000");
    wait_until("a trial has started", || home.event_types().iter().any(|kind| kind == "TrialSampled"));
    fit
}

fn assert_given_up(home: &Home) {
    let state =
        home.query("{ executions { nodes { status } } runs(filter: {status: RUNNING}) { totalCount } }");
    assert_eq!(state, json!({"executions": {"nodes": [{"status": "FAILED"}]}, "runs": {"totalCount": 0}}));
    assert!(home.packs().is_empty());
}

#[test]
fn ctrl_c_discards_the_work() {
    let home = Home::new();
    let fit = long_fit(&home);
    fit.signal("INT");
    let ran = fit.wait().exited(130);
    assert!(ran.err.contains("run the same command"), "{}", ran.err);
    assert_given_up(&home);
}

#[test]
fn a_killed_fit_is_given_up_by_the_next_process_that_looks() {
    let home = Home::new();
    drop(long_fit(&home));
    let status =
        || home.query("{ executions { nodes { status } } }")["executions"]["nodes"][0]["status"].take();
    wait_until("its lease has run out", || status() != "RUNNING");
    assert_given_up(&home);
}

#[test]
fn fits_at_once_on_one_new_home_all_get_a_version() {
    for home in Home::on_each_back_end() {
        let fits: Vec<_> =
            (0..32).map(|_| home.start("--json fit penguins.csv --target species --trials 1")).collect();
        assert_eq!(
            distinct(fits.into_iter().map(|fit| fit.wait().exited(0).json()["model"].take()).collect()),
            32
        );
        assert_eq!(home.list("data log penguins").len(), 1);
        assert_eq!(home.json("audit replay")["differences"], json!([]));
    }
}
