//! `data diff`, and the rows of tables in it.

use serde_json::json;

use crate::home::{Home, PENGUINS, column};
use crate::server::Server;

/// Commits each file's first text to `d`, and its second to `d@new`. An empty text is no file.
fn commit(home: &Home, files: &[(&str, &str, &str)]) {
    for (name, old, new) in files {
        for (folder, text) in [("old", old), ("new", new)].into_iter().filter(|(_, text)| !text.is_empty()) {
            home.write(&format!("{folder}/{name}"), text);
        }
    }
    home.json("data commit d old");
    home.json("data commit d new --branch new");
}

#[test]
fn a_table_shows_its_rows_and_columns_here_and_on_a_server() {
    let server = Server::start(Home::new());
    for home in [Home::new(), server.user("ann", "write")] {
        commit(
            &home,
            &[
                (
                    "t.csv",
                    "id,name,age\n1,Ann,30\n2,Bob,41\n3,Cy,5\n",
                    "id,name,age,town\n1,Ann,31,Rome\n3,Cy,5,Oslo\n4,Di,,Bern\n",
                ),
                ("birds.csv", "", PENGUINS),
                ("gone.tsv", "a\tb\nx\ty\n", ""),
            ],
        );
        let diff = home.json("data diff d d@new --rows 1");
        assert_eq!(diff["added"][0]["table"]["rows"]["added"], 344);
        assert_eq!(diff["added"][0]["new_bytes"], PENGUINS.len());
        assert_eq!(diff["removed"][0]["table"]["rows"]["removed"], 1);
        let table = &diff["modified"][0]["table"];
        assert_eq!(table["rows"], json!({"added": 1, "removed": 1, "changed": 1, "same": 1}));
        assert_eq!(table["samples"][0]["cells"][1], json!({"column": "age", "old": "30", "new": "31"}));
        let text = home.run("data diff d d@new t.csv").exited(0).out;
        let lines = [
            "modified     t.csv (37 B -> 54 B)",
            "rows by id: 1 added, 1 removed, 1 changed, 1 the same",
            "columns added: town",
            "cells changed: 1 in age",
            "~ row 1: id 1, age 30 -> 31",
            "- row 2: id 2, name Bob, age 41",
            "+ row 3: id 4, name Di, age \"\", town Bern",
        ];
        assert_eq!(text.lines().map(str::trim).collect::<Vec<_>>(), lines);
    }
}

#[test]
fn a_file_that_is_no_table_is_just_modified() {
    let home = Home::new();
    commit(
        &home,
        &[
            ("a.py", "f(a,b)\ng(c,d)\n", "f(a,b)\n"),
            ("b.txt", "some\nwords\n", "other\nwords\n"),
            ("c.csv", "a,b\n1,2\n", "a,b\n1,2\n3,4\n5,6,7\n"),
            ("d.feather", "ARROW1", "ARROW1."),
            ("e.txt", "a\tb\nx\ty\n", "\"a\";b\r\nx;y\r\n"),
        ],
    );
    let modified = home.json("data diff d d@new")["modified"].as_array().unwrap().clone();
    assert_eq!(
        column(&modified, "/table/rows/same"),
        [json!(null), json!(null), json!(null), json!(null), json!(1)]
    );
    let notes = column(&modified, "/note");
    assert!(notes[0].is_null() && notes[1].is_null(), "{notes:?}");
    assert!(notes[2].as_str().unwrap().starts_with("line 4 of c.csv has 3 cells"));
    assert_eq!(notes[3], "only CSV, TSV, JSON Lines, Parquet and xlsx are compared by rows");
    assert!(home.run("data diff d d@new e.txt").out.contains("same rows, saved differently"));
}

#[test]
fn paths_and_keys_are_checked() {
    let home = Home::new();
    commit(
        &home,
        &[("in/t.csv", "code,v,w\na,1,2\n", "code,v,w\na,3,4\n"), ("inner.csv", "x,y\na,1\n", "x,y\na,2\n")],
    );
    let modified =
        |more: &str| home.json(&format!("data diff d d@new {more}"))["modified"].as_array().unwrap().clone();
    assert_eq!(column(&modified("./in/"), "/path"), ["in/t.csv"]);
    let keyed = modified("--key Code");
    assert_eq!(column(&keyed, "/table/key"), [json!(["code"]), json!([])]);
    assert_eq!(column(&keyed, "/table/rows/changed"), [1, 1]);
    assert!(keyed[1]["note"].as_str().unwrap().contains("\"Code\" is not in both versions of inner.csv"));
    assert!(home.refusal("data diff d d@new --key cod", 2).contains("did you mean \"code\"?"));
    assert!(home.refusal("data diff d d@new iner.csv", 2).contains("did you mean \"inner.csv\"?"));
    assert!(home.refusal("data diff d d@new --rows 101", 2).contains("at most 100"));
}

#[test]
fn names_and_cells_cannot_steer_the_terminal() {
    let home = Home::new();
    commit(
        &home,
        &[("a\nb\x1b.csv", "id,\"c\x1b[2J\nd\"\n1,x\n", "id,\"c\x1b[2J\nd\"\n1,\"\x07\n\u{202e}\u{9b}\"\n")],
    );
    let text = home.run("data diff d d@new").exited(0).out;
    assert_eq!(text.lines().count(), 4, "{text}");
    assert!(text.lines().all(|line| line.bytes().all(|byte| (b' '..=b'~').contains(&byte))), "{text:?}");
}

#[test]
fn tables_are_read_only_when_asked_for_and_cost_more() {
    let home = Home::new();
    commit(&home, &[("t.csv", "a,b\n1,2\n", "a,b\n1,3\n")]);
    let diff = |fields: &str| {
        format!("diff(from: \"d\", to: \"d@new\", key: [\"none\"]) {{ modified {{ {fields} }} }}")
    };
    let times = |fields: &str| {
        format!("{{ {} }}", ["a", "b", "c", "d"].map(|alias| format!("{alias}: {}", diff(fields))).join(" "))
    };
    assert_eq!(home.query(&times("path"))["d"]["modified"][0]["path"], "t.csv");
    assert!(home.refusal(&format!("query '{{ {} }}'", diff("table { key }")), 2).contains("key column"));
    assert!(home.refusal(&format!("query '{}'", times("table { key }")), 2).contains("complex"));
}
