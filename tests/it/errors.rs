use std::fs;
use std::net::TcpListener;

use crate::home::{Home, files_in};

/// A loopback port that was ours a moment ago, and that nothing listens on now.
fn closed_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[track_caller]
fn assert_one_error(home: &Home, line: &str, status: i32, message: &str, hint: &str) {
    let ran = home.run(line).exited(status);
    let lines: Vec<_> = ran.err.lines().collect();
    assert!(ran.out.is_empty() && lines.len() == 2, "{}", ran.err);
    assert!(lines[0].starts_with("error: ") && lines[0].contains(message), "{}", ran.err);
    assert!(lines[1].starts_with("hint: ") && lines[1].contains(hint), "{}", ran.err);
    assert!(home.refusal(line, status).contains(message));
}

#[test]
fn bad_input_gets_one_error_with_a_hint_and_nothing_is_stored() {
    let home = Home::new();
    home.write("empty.csv", "");
    home.write("header.csv", "a,b\n");
    for (line, message, hint) in [
        (
            "fit pinguins.csv --target species",
            "there is no file pinguins.csv",
            "did you mean \"penguins.csv\"?",
        ),
        (
            "fit penguins.csv --target specis",
            "column \"specis\" is not in penguins.csv",
            "did you mean \"species\"?",
        ),
        ("fit empty.csv --target a", "empty.csv", ""),
        ("fit header.csv --target a", "header.csv", ""),
        ("fit penguins.csv --target species --require acuracy>0.9", "acuracy", "did you mean \"accuracy\"?"),
        ("fit penguins.csv --target species --require good", "not a condition", "accuracy >= 0.9"),
        ("fit penguins.csv --target species --metric logloss", "not a metric", "log_loss"),
    ] {
        assert_one_error(&home, line, 2, message, hint);
    }
    assert!(files_in(&home.path(".graven")).is_empty());
}

#[test]
fn what_does_not_exist_is_named() {
    let home = Home::new();
    home.fit("");
    assert_one_error(
        &home,
        "predict penguin penguins.csv",
        2,
        "no model \"penguin\"",
        "did you mean \"penguins\"?",
    );
    assert_one_error(&home, "predict penguins@7 penguins.csv", 2, "no model penguins@7", "penguins@1");
    assert_one_error(
        &home,
        "predict penguins penguins.csv -o ./penguins.csv",
        2,
        "overwrite",
        "another file",
    );
    assert_one_error(&home, "data log pengins", 2, "no dataset", "penguins");
    assert_one_error(&home, "study top nothing", 2, "no study", "penguins-");
}

#[test]
fn an_unreachable_service_exits_3_and_shows_no_password() {
    let port = closed_port();
    let home =
        Home::new().with("GRAVEN_DATABASE_URL", format!("postgres://ada:hunter2@127.0.0.1:{port}/graven"));
    assert_one_error(&home, "fit penguins.csv --target species", 3, &port.to_string(), "");
    assert!(!home.refusal("model list", 3).contains("hunter2"));
    let home = Home::new().with("GRAVEN_URL", format!("http://127.0.0.1:{port}"));
    assert_one_error(&home, "model list", 3, "cannot reach", "graven serve");
    assert!(home.list("model list --home .graven").is_empty());
}

#[test]
fn a_bad_call_is_json_too() {
    assert!(Home::new().refusal("fit penguins.csv", 2).contains("--target"));
    assert!(Home::new().refusal("fit penguins.csv --target species --budget soon", 2).contains("duration"));
}

#[test]
fn a_log_refuses_a_blob_store_that_is_not_its_own() {
    let (first, used) = (Home::on_postgres(), Home::new());
    first.list("model list");
    used.list("model list");
    let url = &first.env["GRAVEN_DATABASE_URL"];
    let fresh_log = &Home::on_postgres().env["GRAVEN_DATABASE_URL"].clone();
    let mut used = used;
    for url in [url, fresh_log] {
        used = used.with("GRAVEN_DATABASE_URL", url);
        assert!(used.refusal("model list", 2).contains("do not belong together"));
    }
    let second = Home::new().with("GRAVEN_DATABASE_URL", url);
    assert!(second.refusal("model list", 2).contains("do not belong together"));
    let second = second.with("GRAVEN_BLOBS_URL", format!("file://{}", first.path(".graven/blobs").display()));
    first.fit("");
    second.run("predict penguins penguins.csv").exited(0);
}

#[test]
fn the_nearest_home_is_used_and_a_new_one_is_announced() {
    let home = Home::new();
    home.json("token create ada --role read");
    fs::create_dir_all(home.path("a/b")).unwrap();
    let below = home.command("token list").current_dir(home.path("a/b")).output().unwrap();
    assert!(String::from_utf8_lossy(&below.stdout).contains("ada") && below.stderr.is_empty());
    let elsewhere = home.run("token list --home a/new").exited(0);
    assert!(elsewhere.err.contains("made a new home") && !elsewhere.out.contains("ada"));
}

#[test]
fn a_damaged_model_is_reported_and_never_used() {
    let home = Home::new();
    home.fit("");
    for pack in home.packs() {
        let mut bytes = fs::read(&pack).unwrap();
        bytes[100] ^= 1;
        fs::write(&pack, bytes).unwrap();
    }
    assert_eq!(home.run("--json predict penguins penguins.csv").exited(3).json()["error"]["code"], "CORRUPT");
}

#[test]
fn predict_loses_neither_its_input_nor_a_column() {
    let home = Home::new();
    home.fit("");
    fs::hard_link(home.path("penguins.csv"), home.path("linked.csv")).unwrap();
    home.json("predict penguins penguins.csv -o linked.csv");
    assert!(
        home.read("penguins.csv").starts_with("species,")
            && home.read("linked.csv").starts_with("prediction,")
    );
    home.write("again.csv", home.read("penguins.csv").replacen("species", "prediction", 1));
    assert!(home.refusal("predict penguins again.csv --keep prediction", 2).contains("two columns"));
}

#[test]
fn a_password_in_a_servers_url_is_not_shown() {
    let refusal =
        Home::new().refusal(&format!("--url http://ada:hunter2@127.0.0.1:{} model list", closed_port()), 2);
    assert!(refusal.contains("no user or password") && !refusal.contains("hunter2"));
}
