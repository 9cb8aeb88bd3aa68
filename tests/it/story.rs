//! Stories, their proofs, and protected aliases.

use std::fs;

use serde_json::{Value, json};

use crate::home::{Home, column};
use crate::server::Server;

const PIPELINE: &str = r#"
name = "p"
input = "in"
[params]
score = 0.9
[[step]]
name = "clean"
command = ["sh", "clean.sh", "{new_data}", "{training_commit_data}"]
[[step]]
name = "train"
command = ["sh", "train.sh", "{score}"]
[[step]]
name = "evaluate"
command = ["sh", "evaluate.sh", "{model}"]
require = ["accuracy >= 0.5"]
"#;

/// Runs a pipeline on one more file. Its model scores `score`, and with none, training crashes.
fn night(home: &Home, file: &str, score: &str, status: i32) -> Value {
    home.write("p/pipeline.toml", PIPELINE);
    home.write("p/clean.sh", "find \"$1\" -type f | sort | xargs -r cat >> \"$2/rows\"\n");
    home.write("p/evaluate.sh", "echo \"graven: accuracy=$(cat \"$1/score\")\"\n");
    train(home, score);
    home.write(&format!("p/in/{file}"), file);
    home.run("--json pipeline run p/pipeline.toml").exited(status).json()
}

fn train(home: &Home, score: &str) {
    home.write("p/train.sh", format!("[ -n '{score}' ] && echo {score} > \"$GRAVEN_OUTPUT/score\"\n"));
}

/// The nodes of a kind, from the top down.
fn all(node: &Value, kind: &str) -> Vec<Value> {
    let below = node["children"].as_array().unwrap().iter().flat_map(|child| all(child, kind));
    (node["kind"] == kind).then(|| node.clone()).into_iter().chain(below).collect()
}

fn names(node: &Value, kind: &str) -> Vec<Value> {
    column(&all(node, kind), "/name")
}

/// In the form that `audit key --json` prints.
fn key(home: &Home) -> Value {
    home.query("{ key: verifierKey }")
}

/// Returns a folder with no home that holds `proof.json`, `key` and the model's files in `got`.
fn handed_over(home: &Home, model: &str) -> Home {
    let outsider = Home::new();
    fs::remove_dir(outsider.path(".graven")).unwrap();
    outsider.write("proof.json", home.run(&format!("audit prove {model}")).exited(0).out);
    outsider.write("key", key(home).to_string());
    home.json(&format!("model get {model} {}", outsider.path("got").display()));
    let checked = outsider.json("audit check proof.json --key key --model got");
    assert_eq!(checked["story"], home.json(&format!("audit why {model}")));
    assert!(!outsider.path(".graven").exists());
    outsider
}

/// `s` is trained on `d`, and `t` begins from it, on no data.
fn warm_started(home: &Home) -> Value {
    let script = "echo \"$x\" > \"$GRAVEN_OUTPUT/weights\"\n[ \"$GRAVEN_TRIAL\" != 0 ] && report \"$x\"";
    let rest = "top = 1\nstop.trials = 2\n[space]\nx = { min = 0.0, max = 1.0 }";
    home.json("data commit d penguins.csv -m first");
    home.tune(script, &format!("data = 'd'\n{rest}"));
    home.study("t", script, &format!("warm_start = 's'\n{rest}"));
    home.json("tune t.toml")
}

#[test]
fn a_pipelines_model_shows_its_data_its_gate_and_what_failed_since_the_last_pass() {
    let server = Server::start(Home::new());
    let home = server.user("nightly", "write");
    night(&home, "0", "0.1", 1);
    night(&home, "1", "0.8", 0);
    let missed = night(&home, "2", "0.2", 1);
    let crashed = night(&home, "3", "", 1);
    train(&home, "0.9");
    home.json(&format!("pipeline resume {}", crashed["execution"].as_str().unwrap()));
    home.json("model alias p@2 production -m 'better\n└─ forged'");

    let story = home.json("audit why p");
    assert_eq!(names(&story, "model"), ["p@2"]);
    assert_eq!(names(&story, "failed_execution"), [missed["execution"].clone()]);
    assert_eq!(names(&story, "failed_step"), ["train"]);
    assert_eq!(names(&story, "evaluation"), ["failed", "passed"]);
    assert_eq!(column(&all(&story, "gate"), "/facts/value"), [0.2, 0.9]);
    assert_eq!(names(&all(&story, "data")[0], "step"), ["clean", "clean"]);
    assert!(!all(&story, "code").is_empty());
    let moved = &all(&story, "alias")[0];
    let event = &home.list("audit log --type AliasMoved")[0];
    assert_eq!((&moved["position"], &moved["actor"]), (&event["position"], &event["actor"]));
    assert!(home.run("audit why p").exited(0).out.contains("reason: better\\n└─ forged"));
    handed_over(&home, "p");

    let first = home.json("model show p@1")["merged_as"].take();
    let built = home.json(&format!("audit why p@{}", first.as_str().unwrap()));
    assert_eq!(names(&built, "model"), ["p@1", "p@2"]);
    assert_eq!(column(&all(&built, "execution"), "/facts/status"), ["kept", "discarded", "kept"]);
}

#[test]
fn a_fitted_model_shows_its_space_and_best_trial() {
    let home = Home::new();
    home.fit("");
    let story = home.json("audit why penguins");
    let study = names(&story, "study").remove(0);
    let best = &home.list(&format!("study top {}", study.as_str().unwrap()))[0];
    assert_eq!(all(&story, "best_trial")[0]["facts"]["params"], best["params"]);
    assert_eq!((all(&story, "space").len(), names(&story, "evaluation")), (1, vec![json!("with no gate")]));
    let built = home.json("audit why --data penguins");
    assert_eq!((names(&built, "model"), names(&built, "study")), (vec![json!("penguins@1")], vec![study]));
    handed_over(&home, "penguins");
}

#[test]
fn warm_starts_are_followed_both_ways() {
    for home in Home::on_each_back_end() {
        warm_started(&home);
        let story = home.json("audit why t");
        assert_eq!(
            (names(&story, "warm_start"), names(&story, "trial")),
            (vec![json!("s@1")], vec![json!("1"); 2])
        );
        assert_eq!(names(&story, "failed_trial"), ["0", "0"]);
        assert_eq!(all(&story, "data")[0]["facts"]["message"], "first");
        let built = home.json("audit why d");
        assert_eq!(names(&built, "model"), ["s@1", "t@1"]);
        assert_eq!(names(&built, "study"), ["s"]);
        assert!(
            home.refusal("audit why nothing", 2).contains("no model \"nothing\", and there is no dataset")
        );
        handed_over(&home, "t");
    }
}

#[test]
fn any_edit_to_a_proof_is_caught() {
    let home = Home::new();
    warm_started(&home);
    let outsider = handed_over(&home, "t");
    let proof: Value = serde_json::from_str(&outsider.read("proof.json")).unwrap();
    let refusal = |pointer: &str, value: Value| {
        let mut edited = proof.clone();
        *edited.pointer_mut(pointer).unwrap() = value;
        assert_ne!(edited, proof);
        outsider.write("edited.json", edited.to_string());
        outsider.refusal("audit check edited.json --key key", 1)
    };
    let events = proof["events"].as_array().unwrap();
    for (at, event) in events.iter().enumerate() {
        let body = event["body"].as_str().unwrap().replacen("\"actor\":\"", "\"actor\":\"x", 1);
        assert!(refusal(&format!("/events/{at}/body"), json!(body)).contains("not in the signed log"));
    }
    assert!(refusal("/events/0/path/0", json!("0".repeat(64))).contains("not in the signed log"));
    assert!(refusal("/events/0/position", json!(1)).contains("not in the signed log"));
    assert!(refusal("/events", json!(events[1..])).contains("lacks"));
    assert!(refusal("/model", json!("s@1")).contains("no part of the story"));
    assert!(refusal("/model", json!("t@2")).contains("lacks"));
    let resized = proof["checkpoint"].as_str().unwrap().replacen('\n', "\n1", 1);
    assert!(refusal("/checkpoint", json!(resized)).contains("signature"));

    outsider.write("other", key(&Home::new()).to_string());
    assert!(outsider.refusal("audit check proof.json --key other", 1).contains("not signed by"));
    assert!(outsider.refusal("audit check proof.json --key proof.json", 2).contains("its own key"));
    outsider.write("got/extra", "");
    assert!(
        outsider
            .refusal("audit check proof.json --key key --model got", 1)
            .contains("not what was registered")
    );
}

#[test]
fn a_single_file_is_checked_under_any_name_and_with_an_earlier_key() {
    let home = Home::new();
    let key = key(&home)["key"].take();
    home.json("model add m penguins.csv --meta reuses=00112233445566aa,00112233445566bb");
    home.query("mutation { rotateSigningKey(lost: false) { key } }");
    assert_eq!(names(&home.json("audit why m"), "learnware"), ["00112233445566aa", "00112233445566bb"]);
    home.json("audit prove m --output proof.json");
    let check = format!("audit check proof.json --key {} --model copy.bin", key.as_str().unwrap());
    home.write("copy.bin", home.read("penguins.csv"));
    assert!(home.run(&check).exited(0).out.contains("copy.bin is m@1."));
    home.write("copy.bin", home.read("penguins.csv").replacen('1', "2", 1));
    assert!(home.run(&check).exited(1).err.contains("not what was registered"));
}

#[test]
fn a_protected_alias_takes_only_a_gated_version_from_an_admin() {
    let server = Server::start(Home::new());
    let (writer, admin) = (server.user("ci", "write"), server.user("root", "admin"));
    night(&writer, "1", "0.8", 0);
    writer.json("model add p penguins.csv");
    writer.fit("");
    assert!(writer.refusal("model protect", 2).contains("admin role"));
    assert!(admin.refusal("model protect penguin", 2).contains("did you mean"));
    assert_eq!(admin.json("model protect"), json!([{"model": null, "alias": "production"}]));

    assert!(writer.refusal("model get p out", 2).contains("which no version has"));
    assert!(writer.refusal("model alias p@1 production", 2).contains("only an admin"));
    for ungated in ["p@2", "penguins@1"] {
        assert!(admin.refusal(&format!("model alias {ungated} production"), 2).contains("passed no gate"));
    }
    admin.json("model alias p@1 production");
    writer.json("model add p penguins.csv");
    writer.json("model alias p@3 staging");
    assert!(writer.refusal("model alias p production --remove", 2).contains("only an admin"));
    assert_eq!(writer.json("model show p")["model"], "p@1");

    assert!(admin.refusal("model protect p --off", 2).contains("no rule"));
    admin.json("model protect p --alias staging");
    admin.json("model protect --off");
    writer.json("model alias p@2 production");
    writer.json("model alias penguins@1 staging");
    assert!(writer.refusal("model alias p@1 staging", 2).contains("only an admin"));
    assert_eq!(writer.json("model protect --list"), json!([{"model": "p", "alias": "staging"}]));
}
