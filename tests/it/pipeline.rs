//! Pipelines: what is kept, what is thrown away, and what a resume finds.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::home::{Home, Ran, column, files_in, wait_until};
use crate::server::Server;

const FILE: &str = r#"
name = "p"
input = "in"
evaluation = "held"
[params]
score = 0.9
[[step]]
name = "clean"
command = ["sh", "clean.sh", "{new_data}", "{evaluation_data}", "{training_commit_data}"]
[[step]]
name = "train"
command = ["sh", "train.sh", "{training_commit_data}", "{score}"]
[[step]]
name = "evaluate"
command = ["sh", "evaluate.sh", "{model}", "{evaluation_data}"]
require = ["accuracy >= 0.5", "accuracy >= current.accuracy"]
"#;

/// Appends new rows to one training file. The model is the score that it will get.
fn lay_out(home: Home) -> Home {
    home.write("p/pipeline.toml", FILE);
    home.write("p/clean.sh", "find \"$1\" -type f | sort | xargs -r cat | tr a-z A-Z >> \"$3/rows\"\necho cleaned >> \"$2/rows\"\n");
    home.write("p/train.sh", "echo \"$2\" > \"$GRAVEN_OUTPUT/score\"\n");
    home.write(
        "p/evaluate.sh",
        "echo \"graven: accuracy=$(cat \"$1/score\") rows=$(wc -l < \"$2/rows\")\"\n",
    );
    home.write("p/held/rows", "held out\n");
    home.write("p/in/1", "one\n");
    home
}

fn run(home: &Home, more: &str, status: i32) -> Value {
    home.run(&format!("--json pipeline run p/pipeline.toml {more}")).exited(status).json()
}

fn id(report: &Value) -> &str {
    report["execution"].as_str().unwrap()
}

fn statuses(report: &Value) -> Vec<Value> {
    column(report["steps"].as_array().unwrap(), "/status")
}

fn rows(home: &Home, version: &str) -> String {
    home.json(&format!("data checkout {version} out --force"));
    home.read("out/rows")
}

fn example(home: &Home) {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");
    Ran::from(home.program("cp").args(["-R", examples, "."]).output().unwrap()).exited(0);
    let night = |batch: &str, status| {
        Ran::from(home.program("python3").args(["examples/pipeline/deliver.py", batch]).output().unwrap())
            .exited(0);
        home.run("--json pipeline run examples/pipeline/pipeline.toml").exited(status).json()
    };
    assert_eq!(night("1", 0)["model"], "penguins@1");
    let second = night("2", 0);
    assert_eq!((&second["status"], &second["intake"]["files"]), (&json!("merged"), &json!(1)));
    assert_eq!(second["evaluation"]["confusion"]["classes"].as_array().unwrap().len(), 3);
    assert!(second["evaluation"]["metrics"]["current.accuracy"].is_f64());
    assert_eq!(night("3", 1)["status"], "discarded");
    std::fs::remove_file(home.path("examples/pipeline/incoming/batch-3.csv")).unwrap();
    std::fs::rename(home.path("examples/pipeline/features.txt"), home.path("away")).unwrap();
    let crashed = night("4", 1);
    assert_eq!(statuses(&crashed), ["completed", "failed", "pending"]);
    std::fs::rename(home.path("away"), home.path("examples/pipeline/features.txt")).unwrap();
    let resumed = home.json(&format!("pipeline resume {}", id(&crashed)));
    assert_eq!((id(&resumed), &resumed["model"]), (id(&crashed), &json!("penguins@3")));
    assert_eq!(resumed["steps"][0]["run"], crashed["steps"][0]["run"]);
    assert_eq!(home.list("data log penguins").len(), 3);
}

#[test]
fn the_example_passes_twice_fails_and_resumes_locally() {
    example(&Home::new());
}

#[test]
fn the_example_does_the_same_against_a_server_on_s3() {
    let server = Server::start(Home::on_s3());
    example(&server.user("nightly", "write"));
    assert_eq!(server.home.json("audit verify")["ok"], true);
}

#[test]
fn input_is_new_by_its_content_and_a_pass_is_one_append() {
    for home in Home::on_each_back_end().map(lay_out) {
        run(&home, "", 0);
        home.write("p/in/renamed", "one\n");
        home.write("p/in/1", "two\n");
        let second = run(&home, "", 0);
        assert_eq!(rows(&home, "p"), "ONE\nTWO\n");
        assert_eq!(files_in(&home.path("out")).len(), 1);
        assert_eq!((home.read("p/in/1"), home.read("p/held/rows")), ("two\n".into(), "held out\n".into()));
        let metrics = &second["evaluation"]["metrics"];
        assert_eq!((&metrics["rows"], &metrics["current.rows"]), (&json!(2.0), &json!(2.0)));
        let commits = column(second["steps"].as_array().unwrap(), "/commit");
        assert_eq!(commits.iter().map(Value::is_string).collect::<Vec<_>>(), [true, false, false]);

        let log = home.list("audit log");
        let causes =
            ["EvaluationPassed", "DatasetMerged", "ModelRegistered", "ExecutionFinished"].map(|kind| {
                log.iter().rfind(|event| event["type"] == kind).unwrap()["causation"].as_u64().unwrap()
            });
        assert_eq!(causes, [causes[0]; 4]);
        let model = home.json("model show p");
        assert_eq!(
            (&model["metadata"]["score"], &model["source"]["tree"]["files"]),
            (&json!(0.9), &json!(4))
        );
    }
}

#[test]
fn a_missed_gate_deletes_data_and_model_and_leaves_main_alone() {
    let home = lay_out(Home::new());
    run(&home, "", 0);
    let before = home.stored_packs();
    home.write("p/in/2", "secret\n");
    home.write("p/clean.sh", "rm \"$3/rows\"; cp \"$1\"/* \"$3\"\n");
    // First it is worse than the model in use, and then its score is NaN.
    for more in ["--set score=0.8", ""] {
        let report = run(&home, more, 1);
        assert_eq!((&report["status"], &report["model"]), (&json!("discarded"), &Value::Null));
        home.write("p/train.sh", "echo nan > \"$GRAVEN_OUTPUT/score\"\n");
    }
    assert_eq!(rows(&home, "p"), "ONE\n");
    let has = |pack: &[u8], text: &str| pack.windows(text.len()).any(|part| part == text.as_bytes());
    for (_, pack) in home.stored_packs().iter().filter(|(id, _)| !before.contains_key(*id)) {
        assert!(!has(pack, "secret"));
    }
    let owners = column(&home.list("audit log --type PackAdded"), "/data/owner/kind");
    assert_eq!(home.stored_packs().len(), owners.len() - home.list("audit log --type PackRetired").len());
    assert_eq!(home.list("model list").len(), 1);
}

#[test]
fn a_resume_after_a_kill_undoes_the_half_done_step_and_records_the_new_code() {
    let home = lay_out(Home::new());
    std::fs::create_dir(home.path("tmp")).unwrap();
    let tmp = home.path("tmp").display().to_string();
    let home = home.with("TMPDIR", tmp);
    let good = home.read("p/train.sh");
    home.write("p/train.sh", "echo half >> \"$1/rows\"; touch ../training; sleep 60\n");
    let running = home.start("pipeline run p/pipeline.toml --set score=0.7");
    wait_until("it trains", || home.path("training").exists());
    drop(running);
    home.write("p/train.sh", good);
    home.write("p/in/2", "late\n");
    let resumed = home.json(&format!("pipeline resume {}", id(&home.list("pipeline list")[0])));
    assert_eq!(
        (&resumed["status"], &resumed["evaluation"]["metrics"]["accuracy"]),
        (&json!("merged"), &json!(0.7))
    );
    assert_eq!(rows(&home, "p"), "ONE\n");
    let sources = column(resumed["steps"].as_array().unwrap(), "/source/tree/root");
    assert!(sources[0] != sources[1] && sources[1] == sources[2]);
    assert!(files_in(&home.path("tmp")).iter().all(|left| !left.to_string_lossy().contains(id(&resumed))));
    assert!(home.refusal(&format!("pipeline resume {}", id(&resumed)), 2).contains("has finished"));
    run(&home, "", 0);
    assert_eq!(rows(&home, "p"), "ONE\nLATE\n");
}

#[test]
fn a_main_that_moved_merges_or_stops_with_the_paths() {
    let home = lay_out(Home::new());
    run(&home, "", 0);
    let meanwhile = |change: &str| {
        let graven = env!("CARGO_BIN_EXE_graven");
        let moves =
            format!("cd ..; {graven} data checkout p side --force; {change}; {graven} data commit p side");
        home.write("p/train.sh", format!("echo \"$2\" > \"$GRAVEN_OUTPUT/score\"\n{moves}\n"));
    };
    meanwhile("echo x > side/other");
    home.write("p/in/2", "two\n");
    run(&home, "", 0);
    assert_eq!((rows(&home, "p"), home.read("out/other")), ("ONE\nTWO\n".into(), "x\n".into()));
    assert_eq!((rows(&home, "model:p"), home.read("out/other")), ("ONE\nTWO\n".into(), String::new()));

    meanwhile("echo theirs >> side/rows");
    home.write("p/in/3", "three\n");
    let clashed = run(&home, "", 1);
    assert!(
        clashed["status"] == "failed" && clashed["reason"].as_str().unwrap().contains("both changed rows")
    );
    let branch = format!("p@{}", id(&clashed));
    assert_eq!(rows(&home, &branch), "ONE\nTWO\nTHREE\n");
    assert!(
        home.refusal(&format!("data commit p out --branch {}", id(&clashed)), 2)
            .contains("execution's branch")
    );
    assert_eq!(home.json(&format!("pipeline discard {}", id(&clashed)))["status"], "discarded");
    home.refusal(&format!("data checkout {branch} gone"), 2);
}

#[test]
fn a_model_names_the_data_that_it_saw_though_a_later_step_changes_it() {
    let home = lay_out(Home::new());
    home.write("p/pipeline.toml", format!("{FILE}[[step]]\nname = 'note'\ncommand = ['sh', '-c', 'echo later >> $0/rows', '{{training_commit_data}}']\n"));
    run(&home, "", 0);
    assert_eq!((rows(&home, "p"), rows(&home, "model:p")), ("ONE\nlater\n".into(), "ONE\n".into()));
}

#[test]
fn raw_files_are_kept_on_request_and_no_step_writes_through_a_link() {
    let home = lay_out(Home::new());
    home.write("p/pipeline.toml", format!("keep_input = true\n{FILE}"));
    home.write("elsewhere/deep/2", "two\n");
    symlink(home.path("elsewhere"), home.path("p/in/linked")).unwrap();
    home.write(
        "p/clean.sh",
        format!("{}find \"$1\" -type f -exec sh -c 'echo spoilt > $0' {{}} ';'\n", home.read("p/clean.sh")),
    );
    run(&home, "", 0);
    home.write("p/in/3", "three\n");
    run(&home, "--set score=0.1", 1);
    home.json("data checkout p-input raw");
    assert_eq!(
        ["raw/1", "raw/linked/deep/2", "raw/3", "elsewhere/deep/2"].map(|path| home.read(path)),
        ["one\n", "two\n", "", "two\n"]
    );
}

#[test]
fn a_pipeline_that_names_no_training_data_runs_as_written() {
    let home = Home::new();
    let steps = "[[step]]\nname = 'a'\ncommand = ['sh', '-c', 'echo a >> trace']\n[[step]]\nname = 'b'\ncommand = ['./b']\n";
    home.write("p/pipeline.toml", steps);
    let failed = run(&home, "", 1);
    assert!(failed["reason"].as_str().unwrap().contains("./b"), "{failed}");
    home.write("p/pipeline.toml", steps.replace("./b", "true"));
    let resumed = home.json(&format!("pipeline resume {}", id(&failed)));
    assert_eq!(
        (&resumed["status"], &resumed["commit"], home.read("p/trace")),
        (&json!("completed"), &Value::Null, "a\n".into())
    );
    assert_eq!(column(resumed["plan"].as_array().unwrap(), "/name"), ["a", "b"]);
    assert!(home.list("data list").is_empty());
}

#[test]
fn the_plan_shows_the_added_steps_before_anything_runs() {
    let plan = lay_out(Home::new()).json("pipeline show p/pipeline.toml");
    let names = ["branch", "clean", "commit", "train", "commit", "evaluate", "commit", "merge or discard"];
    assert_eq!(column(plan["plan"].as_array().unwrap(), "/name"), names);
}

#[test]
fn a_study_trains_on_the_branch_and_only_the_pipelines_model_stays() {
    let home = lay_out(Home::new());
    let train = r#"command = ["sh", "train.sh", "{training_commit_data}", "{score}"]"#;
    home.write("p/pipeline.toml", FILE.replace(train, "study = 'study.toml'"));
    home.write(
        "p/study.toml",
        "command = ['sh', 'trial.sh', '{x}']\nmaximize = 'v'\n[space]\nx = { choices = [0.2, 0.6, 0.8] }\n",
    );
    home.write(
        "p/trial.sh",
        "grep -q ONE \"$GRAVEN_DATA/rows\" && echo $1 > \"$GRAVEN_OUTPUT/score\" && echo \"graven: v=$1\"\n",
    );
    assert_eq!(run(&home, "", 0)["evaluation"]["metrics"]["accuracy"], 0.8);
    home.write("p/study.toml", home.read("p/study.toml").replace("0.8", "0.7"));
    assert_eq!(run(&home, "", 1)["status"], "discarded");
    assert_eq!(column(&home.list("model list"), "/model"), ["p@1"]);
    let study = home.json("model show p")["study"].as_str().unwrap().to_owned();
    assert_eq!(home.list(&format!("study top {study}"))[0]["params"]["x"], 0.8);
}

#[test]
fn a_resume_never_adds_input_that_was_merged_meanwhile() {
    let home = lay_out(Home::new());
    let good = home.read("p/train.sh");
    home.write("p/train.sh", "false");
    let crashed = run(&home, "", 1);
    home.write("p/train.sh", good);
    run(&home, "", 0);
    assert!(home.refusal(&format!("pipeline resume {}", id(&crashed)), 2).contains("has merged input"));
    assert_eq!(rows(&home, "p"), "ONE\n");
}

#[test]
fn a_pass_against_a_model_that_was_replaced_is_evaluated_again() {
    let home = lay_out(Home::new());
    run(&home, "--set score=0.6", 0);
    let overtake = format!(
        "[ -e ../once ] || {{ touch ../once; {} pipeline run pipeline.toml; }}",
        env!("CARGO_BIN_EXE_graven")
    );
    home.write("p/pipeline.toml", format!("{FILE}[[step]]\nname = 'late'\ncommand = ['sh', 'late.sh']\n"));
    home.write("p/late.sh", overtake);
    let slow = run(&home, "--set score=0.7", 1);
    assert!(slow["reason"].as_str().unwrap().contains("another model has come into use"), "{slow}");
    let again = home.run(&format!("--json pipeline resume {}", id(&slow))).exited(1).json();
    assert_eq!(
        (&again["status"], &again["evaluation"]["metrics"]["current.accuracy"]),
        (&json!("discarded"), &json!(0.9))
    );
}

#[test]
fn what_steps_do_to_their_folders_is_taken_sensibly() {
    let home = lay_out(Home::new());
    home.write("p/raw/2", "secret\n");
    symlink("../raw/2", home.path("p/in/2")).unwrap();
    home.write("p/clean.sh", "ln -s \"$1/1\" \"$3/link\"");
    assert!(run(&home, "", 1)["reason"].as_str().unwrap().contains("links to a working folder"));
    home.write("p/clean.sh", "mkdir \"$3/.git\"; mv \"$1/1\" \"$3/rows\"; rm -r \"$1\"");
    home.write("p/evaluate.sh", format!("{}echo graven: current.accuracy=0\n", home.read("p/evaluate.sh")));
    let passed = run(&home, "", 0);
    assert_eq!((rows(&home, "p"), files_in(&home.path("out")).len()), ("one\n".into(), 1));
    assert_eq!(passed["steps"][0]["source"]["tree"]["files"], 4);
    home.write("p/clean.sh", "");
    assert_eq!(run(&home, "--set score=0.8", 1)["status"], "discarded");
    home.write("p/train.sh", "");
    assert_eq!(statuses(&run(&home, "", 1)), ["completed", "failed", "pending"]);
}
