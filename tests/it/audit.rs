use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::home::{Home, files_in};
use crate::server::Server;

const EVERYTHING: &str = "{
    studies { nodes { name space { name version parameters } finished trialCount top { number value params run { key } } } }
    runs { totalCount nodes { key status reason params started ended metrics series(key: \"log_loss\") { steps values } } }
    datasets { nodes { name branches { nodes { name status head } } commits { nodes { hash temporary tree { root } } } } }
    models { nodes { key metrics mergedAs trainedOn { commit } } }
    executions { nodes { key status evaluation { metrics checks { held } } steps { name run { key } } } }
    tokens { nodes { name role } }
    events(type: \"DatasetMerged\") { totalCount nodes { position data } }
}";

fn with_history(home: &Home) -> Value {
    home.fit("");
    home.run("fit penguins.csv --target species --trials 2 --budget 20s --require accuracy>1").exited(1);
    home.json("token create ada --role read");
    home.query(EVERYTHING)
}

fn views_file(home: &Home) -> std::path::PathBuf {
    files_in(&home.path(".graven/views"))
        .into_iter()
        .find(|path| path.extension().is_some_and(|end| end == "sqlite"))
        .unwrap()
}

#[test]
fn views_that_are_deleted_or_damaged_answer_as_before() {
    for home in Home::on_each_back_end() {
        let before = with_history(&home);
        fs::remove_dir_all(home.path(".graven/views")).unwrap();
        assert_eq!(home.query(EVERYTHING), before);
        let whole = fs::read(views_file(&home)).unwrap();
        let half_zeroed = [&whole[..whole.len() / 2], &vec![0; whole.len() / 2]].concat();
        for damaged in [&b"not a database"[..], b"", &whole[..whole.len() / 3], &half_zeroed] {
            fs::write(views_file(&home), damaged).unwrap();
            assert_eq!(home.query(EVERYTHING), before);
        }
    }
}

#[test]
fn views_can_be_deleted_under_a_running_server() {
    let server = Server::start(Home::new());
    let user = server.user("root", "admin");
    let before = with_history(&user);
    fs::remove_dir_all(server.home.path(".graven/views")).unwrap();
    user.json("audit replay");
    assert_eq!((user.query(EVERYTHING), server.home.query(EVERYTHING)), (before.clone(), before));
    user.fit("");
    assert_eq!(user.query(EVERYTHING), server.home.query(EVERYTHING));
    assert_eq!(user.json("audit replay")["differences"], json!([]));
}

#[test]
fn views_from_a_log_that_was_since_restored_are_rebuilt() {
    let home = Home::new();
    home.json("token create first --role read");
    let backup = fs::read(home.path(".graven/log.sqlite")).unwrap();
    home.json("token create lost --role read");
    assert_eq!(home.list("token list").len(), 2);
    home.write(".graven/log.sqlite", backup);
    home.json("token create other --role read");
    assert_eq!(home.list("token list")[1]["name"], "other");
}

#[test]
fn replay_finds_and_mends_a_view_that_was_edited() {
    let home = Home::new();
    let before = with_history(&home);
    assert_eq!(home.json("audit replay")["differences"], json!([]));
    Connection::open(views_file(&home)).unwrap().execute("DELETE FROM models", []).unwrap();
    assert_eq!(
        home.run("--json audit replay").exited(1).json()["differences"],
        json!([{"view": "models", "rows": 1}])
    );
    assert_eq!(home.query(EVERYTHING), before);
}

/// As a database's administrator could. Flipping twice puts the byte back.
fn flip_a_byte(home: &Home, position: i64) {
    let flip = |mut body: Vec<u8>| {
        let middle = body.len() / 2;
        body[middle] ^= 1;
        body
    };
    if let Some(url) = home.env.get("GRAVEN_DATABASE_URL") {
        let mut db = postgres::Client::connect(url, postgres::NoTls).unwrap();
        db.batch_execute("ALTER TABLE events DISABLE TRIGGER USER").unwrap();
        let body = db.query_one("SELECT body FROM events WHERE position = $1", &[&position]).unwrap().get(0);
        db.execute("UPDATE events SET body = $1 WHERE position = $2", &[&flip(body), &position]).unwrap();
    } else {
        let db = Connection::open(home.path(".graven/log.sqlite")).unwrap();
        db.execute("DROP TRIGGER IF EXISTS events_refuse_update", []).unwrap();
        let body =
            db.query_row("SELECT body FROM events WHERE position = ?", [position], |row| row.get(0)).unwrap();
        db.execute("UPDATE events SET body = ? WHERE position = ?", (flip(body), position)).unwrap();
    }
}

#[test]
fn verify_names_the_event_in_which_a_byte_was_changed() {
    for home in Home::on_each_back_end() {
        home.fit("");
        let sound = home.json("audit verify");
        assert_eq!((&sound["ok"], &sound["anchored"]), (&json!(true), &json!(false)));
        fs::remove_dir_all(home.path(".graven/views")).unwrap();
        for position in [1, 17, sound["events"].as_i64().unwrap()] {
            flip_a_byte(&home, position);
            let verdict = home.run("--json audit verify").exited(1).json();
            assert_eq!((&verdict["ok"], &verdict["position"]), (&json!(false), &json!(position)));
            assert!(home.run("audit verify").exited(1).out.contains(&format!("position {position}:")));
            assert!(home.refusal("model list", 3).contains(&position.to_string()));
            flip_a_byte(&home, position);
        }
        assert_eq!(home.json("audit verify"), sound);
    }
}

#[test]
fn the_log_can_be_filtered() {
    let home = Home::new();
    home.fit("");
    let all = home.list("audit log");
    assert!(all.iter().zip(1..).all(|(event, position)| event["position"] == position));
    assert_eq!(home.list("audit log --after 10"), all[10..]);
    let only = |field: &str, value: &str| {
        all.iter().filter(|event| event[field] == value).cloned().collect::<Vec<_>>()
    };
    assert_eq!(home.list("audit log --type TrialSampled"), only("type", "TrialSampled"));
    assert_eq!(home.list("audit log --stream dataset/penguins"), only("stream", "dataset/penguins"));
    assert!(home.refusal("audit log --type trialsampled", 2).contains("did you mean \"TrialSampled\"?"));
}

#[test]
fn a_server_whose_views_cannot_be_built_still_answers_no() {
    let server = Server::start(Home::new());
    let user = server.user("ada", "read");
    flip_a_byte(&server.home, 2);
    let verdict = user.run("--json audit verify").exited(1).json();
    assert!(verdict["ok"] == false && verdict["reason"].as_str().unwrap().contains('2'), "{verdict}");
}
