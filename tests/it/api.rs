//! The GraphQL schema, as a client of one's own would use it.

use serde_json::{Value, json};

use crate::home::Home;

const SPACE: &str = r#"[{name: "x", type: "float", min: 0, max: 1}]"#;

fn study(home: &Home, direction: &str) -> String {
    let plan = format!(r#"{{objectives: [{{metric: "v", direction: {direction}}}], space: {SPACE}}}"#);
    let made = home.query(&format!(
        r#"mutation {{ openStudy(name: "s", study: {plan}) {{ position }} renewLease {{ worker }} }}"#
    ));
    made["renewLease"]["worker"].to_string()
}

fn start(home: &Home, worker: &str, more: &str) -> Value {
    let call = format!(
        r#"mutation {{ renewLease(worker: {worker}) {{ seconds }} startTrial(study: "s", worker: {worker} {more}) {{ position trial {{ run number params }} }} }}"#
    );
    home.query(&call)["startTrial"].take()
}

fn finish(run: &Value, value: &str) -> String {
    let end = format!(r#"{{status: COMPLETED, segments: [{{key: "v", steps: [0], values: [{value}]}}]}}"#);
    format!("mutation {{ finishRun(run: {run}, attempt: 1, end: {end}) {{ position }} }}")
}

fn refusal(home: &Home, graphql: &str) -> Value {
    let ran = home.run(&format!("--json query {}", shlex::try_quote(graphql).unwrap()));
    assert_ne!(ran.status, 0);
    ran.json()["error"].take()
}

#[test]
fn the_schema_is_as_published() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/schema.graphql");
    let schema = graven_api::Api::default().schema_text();
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(path, &schema).unwrap();
    }
    assert!(
        schema == std::fs::read_to_string(path).unwrap(),
        "run the tests with UPDATE_SCHEMA=1, and review the change"
    );
}

#[test]
fn leaderboards_break_ties_by_number_and_never_rank_nan() {
    for (direction, order) in [("MINIMIZE", [2, 4, 1, 5]), ("MAXIMIZE", [1, 5, 2, 4])] {
        let home = Home::new();
        let worker = study(&home, direction);
        for value in ["\"NaN\"", "10", "2", "\"-Infinity\"", "2", "10", "\"Infinity\""] {
            home.query(&finish(&start(&home, &worker, "")["trial"]["run"], value));
        }
        let numbers: Vec<_> =
            home.list("study top s -n 9").iter().map(|trial| trial["number"].clone()).collect();
        assert_eq!(numbers, order);
        let failed = home.query(
            r#"{ study(name: "s") { trialCount(status: FAILED) trials(first: 1) { nodes { reason } } } }"#,
        );
        assert_eq!(
            failed["study"],
            json!({"trialCount": 3, "trials": {"nodes": [{"reason": "it reported v = NaN"}]}})
        );
    }
}

#[test]
fn metrics_read_back_exactly() {
    for home in Home::on_each_back_end() {
        let run = start(&home, &study(&home, "MINIMIZE"), "")["trial"]["run"].take();
        let values =
            json!([0.1, "NaN", "Infinity", "-Infinity", 5e-324, 0.30000000000000004, 1.7976931348623157e308]);
        let steps = json!([0, 1, 2, 3, 4, 5, 9_007_199_254_740_993_i64]);
        let segments = format!(r#"[{{key: "a\u0000b", steps: {steps}, values: {values}}}]"#);
        home.query(&format!(
            "mutation {{ reportMetrics(run: {run}, attempt: 1, segments: {segments}) {{ position }} }}"
        ));
        let read = home.query(&format!(r#"{{ run(key: {run}) {{ series(key: "a\u0000b") {{ steps values }} summaries {{ min max count }} }} }}"#));
        assert_eq!(read["run"]["series"], json!({"steps": steps, "values": values}));
        assert_eq!(read["run"]["summaries"], json!([{"min": "-Infinity", "max": "Infinity", "count": 7}]));
        assert_eq!(home.json("audit verify")["ok"], true);
    }
}

#[test]
fn a_repeated_key_takes_effect_once_and_a_wrong_version_not_at_all() {
    for home in Home::on_each_back_end() {
        let worker = study(&home, "MINIMIZE");
        let keyed = r#"options: {idempotencyKey: "once", expected: [{stream: "study/s", version: 1}]}"#;
        assert_eq!(start(&home, &worker, keyed), start(&home, &worker, keyed));
        let stale = r#"options: {expected: [{stream: "study/s", version: 1}]}"#;
        let call =
            format!(r#"mutation {{ startTrial(study: "s", worker: {worker} {stale}) {{ position }} }}"#);
        assert_eq!(refusal(&home, &call)["code"], "CONFLICT");
        assert_eq!(home.list("audit log --type TrialSampled").len(), 1);
    }
}

#[test]
fn a_result_that_comes_after_the_lease_does_not_count() {
    let home = Home::new();
    let worker = study(&home, "MINIMIZE");
    let run = start(&home, &worker, "")["trial"]["run"].take();
    home.query(&format!("mutation {{ releaseLease(worker: {worker}) }}"));
    assert_eq!(refusal(&home, &finish(&run, "1"))["code"], "LEASE_LOST");
    assert!(home.list("study top s").is_empty());
}

#[test]
fn given_parameters_must_lie_in_the_space() {
    let home = Home::new();
    let worker = study(&home, "MINIMIZE");
    assert_eq!(start(&home, &worker, "request: {params: {x: 1}}")["trial"]["params"], json!({"x": 1.0}));
    for params in ["{x: 2}", "{}", "{x: 0.5, y: 1}"] {
        let call = format!(
            r#"mutation {{ startTrial(study: "s", worker: {worker}, request: {{params: {params}}}) {{ position }} }}"#
        );
        assert_eq!(refusal(&home, &call)["code"], "INVALID_INPUT");
    }
}

#[test]
fn lists_page_by_cursor_in_both_directions() {
    let home = Home::new();
    for name in ["a", "b", "c"] {
        home.json(&format!("token create {name} --role read"));
    }
    let page = |args: &str| {
        home.query(&format!("{{ tokens(first: 2 {args}) {{ totalCount nodes {{ name }} pageInfo {{ hasNextPage endCursor }} }} }}"))["tokens"].take()
    };
    for (reverse, last) in [("reverse: false", "c"), ("reverse: true", "a")] {
        let first = page(reverse);
        assert_eq!((&first["totalCount"], &first["pageInfo"]["hasNextPage"]), (&json!(3), &json!(true)));
        let second = page(&format!("{reverse} after: {}", first["pageInfo"]["endCursor"]));
        assert_eq!(
            (&second["nodes"], &second["pageInfo"]["hasNextPage"]),
            (&json!([{"name": last}]), &json!(false))
        );
    }
}

#[test]
fn every_kind_of_node_is_found_by_its_id() {
    let home = Home::new();
    home.fit("");
    let ids = home.query("{ a: studies { nodes { id } } b: runs { nodes { id } } c: datasets { nodes { id main { id } } } d: models { nodes { id } } e: executions { nodes { id } } }");
    let mut ids: Vec<_> = ["a", "b", "c", "d", "e"].map(|list| &ids[list]["nodes"][0]).into();
    ids.push(&ids[2]["main"]);
    for found in ids {
        assert_eq!(
            home.query(&format!("{{ node(id: {}) {{ id }} }}", found["id"]))["node"]["id"],
            found["id"]
        );
    }
    assert_eq!(home.query(r#"{ node(id: "study/none") { id } }"#)["node"], Value::Null);
}

#[test]
fn requests_past_the_limits_are_refused() {
    let home = Home::new();
    let deep =
        format!("{{ run(key: \"0\") {} key {} }}", "{ model { run ".repeat(12) + "{", "} }".repeat(12) + "}");
    for (query, cause) in [
        ("{ runs(first: 1001) { totalCount } }", "at most 1000"),
        ("{ studies(first: 1000) { nodes { trials(first: 1000) { nodes { key } } } } }", "too complex"),
        (&deep, "too deep"),
        ("{ nothing }", "Unknown field"),
    ] {
        let error = refusal(&home, query);
        assert!(
            error["code"] == "INVALID_INPUT" && error["message"].as_str().unwrap().contains(cause),
            "{error}"
        );
    }
}
