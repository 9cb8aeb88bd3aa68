//! Webhooks, sent by real servers to endpoints on loopback. Making a token is the cheapest event.

mod guard;
mod receiver;

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use self::receiver::{Receiver, Request};
use crate::home::{Home, Ran, column, files_in, wait_until};
use crate::server::Server;

fn allowing(home: Home, retries: &str) -> Home {
    home.with("GRAVEN_WEBHOOK_ALLOW", "127.0.0.1/32").with("GRAVEN_WEBHOOK_RETRIES", retries)
}

/// Another working folder with the same home.
fn beside(home: &Home) -> Home {
    let mut other = Home::new();
    other.env = home.env.clone();
    other.with("GRAVEN_HOME", home.path(".graven").display())
}

/// The id and the secret.
fn add(home: &Home, url: &str) -> (String, String) {
    let added = home.json(&format!("webhook add '{url}' --events TokenCreated"));
    ["id", "secret"].map(|field| added[field].as_str().unwrap().to_owned()).into()
}

fn make(home: &Home, names: &[impl AsRef<str>]) {
    let create = |name: &str| format!(r#"{name}: createToken(name: "{name}", role: READ) {{ position }} "#);
    home.query(&format!(
        "mutation {{ {} }}",
        names.iter().map(|name| create(name.as_ref())).collect::<String>()
    ));
}

#[track_caller]
fn until_listed(home: &Home, field: &str, value: Value) -> Value {
    wait_until(&format!("{field} is {value}"), || home.json("webhook list")[0][field] == value);
    home.json("webhook list")[0].take()
}

#[track_caller]
fn deliveries(home: &Home, id: &str, count: usize) -> Vec<Value> {
    let list = || home.list(&format!("webhook deliveries {id}"));
    wait_until("the deliveries are listed", || list().len() >= count);
    list()
}

fn stock_library_accepts(home: &Home, secret: &str, request: &Request) -> bool {
    let script = "
import json, sys, standardwebhooks as s
request = json.loads(sys.argv[2])
try:
    s.Webhook(sys.argv[1]).verify(request['body'], request['headers'])
    print('accepted')
except s.WebhookVerificationError:
    print('refused')";
    let ran = home.program("python3").args(["-c", script, secret, &json!(request).to_string()]).output();
    Ran::from(ran.unwrap()).exited(0).out.trim() == "accepted"
}

#[test]
fn the_stock_library_verifies_deliveries_across_a_rotation() {
    let (server, receiver) = (Server::start(allowing(Home::new(), "")), Receiver::start());
    let admin = server.user("ada", "admin");
    let (id, old) = add(&admin, &receiver.url());
    make(&admin, &["a"]);
    receiver.until("a");
    let new = admin.json(&format!("webhook rotate {id}"))["secret"].as_str().unwrap().to_owned();
    make(&admin, &["b"]);
    assert_eq!(receiver.until("b"), ["a", "b"]);

    let requests = receiver.requests();
    let accepts = |secret, request| stock_library_accepts(&admin, secret, request);
    assert!(accepts(&old, &requests[0]) && !accepts(&new, &requests[0]));
    assert!(accepts(&old, &requests[1]) && accepts(&new, &requests[1]));
    let (body, event) = (requests[1].json(), admin.list("audit log").pop().unwrap());
    assert_eq!([&body["type"], &body["timestamp"]], [&event["type"], &event["time"]]);
    for field in ["position", "stream", "actor", "data"] {
        assert_eq!(body["data"][field], event[field]);
    }
}

#[test]
fn a_killed_server_goes_on_in_order_with_the_same_id() {
    for home in Home::on_each_back_end() {
        let (home, receiver) = (allowing(home, &["200ms"; 1000].join(",")), Receiver::start());
        add(&home, &receiver.url());
        let names: Vec<_> = (0..300).map(|number| format!("t{number}")).collect();
        make(&home, &names);
        receiver
            .answer(|request| Some(if request.name() == "t100" { "503 Busy" } else { "204 Fine" }.into()));
        let first = Server::start(beside(&home));
        until_listed(&home, "status", json!("retrying"));
        drop(first);
        receiver.always("200 OK");
        let _second = Server::start(beside(&home));
        assert!(receiver.until("t299").len() > names.len());

        let mut requests = receiver.requests();
        requests.dedup_by(|a, b| a.name() == "t100" && a.headers["webhook-id"] == b.headers["webhook-id"]);
        assert_eq!(requests.iter().map(Request::name).collect::<Vec<_>>(), names);
        assert_eq!(deliveries(&home, "--limit 1000", 200).len(), 200);
    }
}

#[test]
fn an_event_that_is_always_rejected_is_parked_and_can_be_sent_again() {
    let (server, receiver) = (Server::start(allowing(Home::new(), "10ms,10ms")), Receiver::start());
    let (home, (id, _)) = (&server.home, add(&server.home, &receiver.url()));
    receiver.answer(|request| Some(if request.name() == "bad" { "400 Bad" } else { "200 OK" }.into()));
    make(home, &["bad", "good"]);
    assert_eq!(receiver.until("good"), ["bad", "bad", "bad", "good"]);
    let history = deliveries(home, &id, 4);
    assert_eq!(column(&history, "/outcome"), ["failed", "failed", "parked", "delivered"]);
    until_listed(home, "parked", json!([history[0]["position"]]));

    receiver.always("200 OK");
    assert_eq!(home.json(&format!("webhook redeliver {id}"))["queued"], json!([history[0]["position"]]));
    until_listed(home, "parked", json!([]));
    home.json(&format!("webhook redeliver {id} {}", history[3]["position"]));
    assert_eq!(receiver.until("good")[4..], ["bad", "good"]);
    assert!(home.refusal(&format!("webhook redeliver {id} 1"), 2).contains("has not been sent"));
    assert_eq!(home.event_types(), ["LogCreated", "WebhookAdded", "TokenCreated", "TokenCreated"]);
}

#[test]
fn retry_after_is_honoured_until_an_admin_asks() {
    let in_two_hours = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(2);
    let date = jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&in_two_hours).unwrap();
    for wait in ["7200", &date] {
        let (server, receiver) = (Server::start(allowing(Home::new(), "1ms")), Receiver::start());
        let (home, (id, _)) = (&server.home, add(&server.home, &receiver.url()));
        receiver.always(&format!("429 Slow\r\nretry-after: {wait}"));
        make(home, &["a", "b"]);
        let next = until_listed(home, "status", json!("retrying"))["next_attempt"].take();
        let next: jiff::Timestamp = serde_json::from_value(next).unwrap();
        assert_eq!(next.duration_since(in_two_hours).as_hours(), 0);
        receiver.always("200 OK");
        home.json(&format!("webhook redeliver {id}"));
        assert_eq!(receiver.until("b"), ["a", "a", "b"]);
    }
}

#[test]
fn gone_disables_enabling_loses_nothing_and_removing_ends_it() {
    let (server, receiver) = (Server::start(allowing(Home::new(), "10ms")), Receiver::start());
    let (home, (id, _)) = (&server.home, add(&server.home, &receiver.url()));
    receiver.always("410 Gone");
    make(home, &["a"]);
    assert!(until_listed(home, "status", json!("disabled"))["error"].as_str().unwrap().contains("410"));
    assert_eq!(home.event_types().pop().unwrap(), "WebhookDisabled");
    receiver.always("200 OK");
    make(home, &["b"]);
    home.json(&format!("webhook enable {id}"));
    assert_eq!(receiver.until("b"), ["a", "a", "b"]);

    let witness = Receiver::start();
    add(home, &witness.url());
    home.json(&format!("webhook remove {id}"));
    make(home, &["c"]);
    witness.until("c");
    assert_eq!((receiver.names().len(), home.list("webhook list").len()), (3, 1));
}

#[test]
fn a_hanging_endpoint_delays_no_other_and_filters_apply() {
    let (server, [hanging, live]) =
        (Server::start(allowing(Home::new(), "")), [(); 2].map(|()| Receiver::start()));
    hanging.answer(|_| None);
    add(&server.home, &hanging.url());
    server.home.json(&format!("webhook add {} --subject 'token/x*'", live.url()));
    server.home.json(&format!("webhook add {} --subject token/y --events TokenRevoked", live.url()));
    make(&server.home, &["a"]);
    hanging.until("a");
    make(&server.home, &["x1", "y", "y2", "x2"]);
    assert_eq!(live.until("x2"), ["x1", "x2"]);
    assert_eq!(hanging.names(), ["a"]);
    server.home.json("token revoke y2");
    server.home.json("token revoke y");
    assert_eq!(live.until("y"), ["x1", "x2", "y"]);
}

#[test]
fn one_node_with_the_key_sends_and_another_takes_over() {
    let (home, receiver) = (allowing(Home::on_postgres(), ""), Receiver::start());
    add(&home, &receiver.url());
    let node = || {
        let blobs = format!("file://{}", home.path(".graven/blobs").display());
        let mut own = Home::new().with("GRAVEN_BLOBS_URL", blobs);
        own.env.extend(home.env.clone());
        own
    };
    let keyed =
        || Server::start(node().with("GRAVEN_SECRET_KEY_FILE", home.path(".graven/secret.key").display()));
    let keyless = Server::start(node());
    make(&keyless.home, &["a"]);
    assert_eq!(keyless.home.json("webhook list")[0]["status"], "no_sender");

    let first = keyed();
    receiver.until("a");
    let _others = [keyed(), keyed()];
    make(&keyless.home, &["b", "c"]);
    deliveries(&home, "", 3);
    drop(first);
    make(&keyless.home, &["d", "e"]);
    assert_eq!(receiver.until("e"), ["a", "b", "c", "d", "e"]);
}

#[test]
fn secrets_and_the_rest_of_a_url_reach_the_endpoint_alone() {
    let (home, receiver) = (allowing(Home::new(), "10ms").with("GRAVEN_LOG", "trace"), Receiver::start());
    let url = format!("http://hushuser:hushword@localhost:{}/hushpath?t=hushquery", receiver.port);
    let (id, secret) = add(&home, &url);
    let rotated = home.json(&format!("webhook rotate {id}"))["secret"].as_str().unwrap().to_owned();
    let trace = std::fs::File::create(home.path(".graven/trace")).unwrap();
    let mut server = home.command("serve --listen 127.0.0.1:0").stderr(trace).spawn().unwrap();
    receiver.always("500 Broken");
    make(&home, &["a"]);
    let shown = format!("{:?}{}", deliveries(&home, &id, 2), home.json("webhook list"));
    server.kill().and_then(|()| server.wait()).unwrap();

    let request = &receiver.requests()[0];
    assert_eq!(request.path, "/hushpath?t=hushquery");
    assert_eq!(request.headers["authorization"], "Basic aHVzaHVzZXI6aHVzaHdvcmQ=");
    let files = [".graven", ".graven/views"].map(|folder| files_in(&home.path(folder))).concat();
    let read = |file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
    let all = shown + &files.iter().filter(|file| file.is_file()).map(read).collect::<String>();
    assert!(all.contains("WebhookAdded"));
    for hidden in ["hush", &secret["whsec_".len()..], &rotated["whsec_".len()..]] {
        assert!(!all.contains(hidden), "{hidden}");
    }
    assert_eq!(home.path(".graven/secret.key").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn bad_input_and_lesser_roles_are_refused() {
    let server = Server::start(Home::new());
    for (arguments, expected) in [
        ("https://example.com --events TokenCreate", r#"did you mean "TokenCreated"?"#),
        ("https://example.com --subject models/churn", r#"did you mean "model"?"#),
        ("example.com/hush", "does not begin with https://"),
        ("ftp://example.com/hush", "does not begin with https://"),
    ] {
        let refusal = server.home.refusal(&format!("webhook add {arguments}"), 2);
        assert!(refusal.contains(expected) && !refusal.contains("hush"), "{refusal}");
    }
    let (runner, id) = (server.user("ci", "run"), "0123456789ab");
    let with_id = ["redeliver", "rotate", "enable", "remove"].map(|verb| format!("{verb} {id}"));
    for line in ["add http://127.0.0.1", "list", "deliveries"].into_iter().chain(with_id.iter().map(|s| &**s))
    {
        assert_eq!(
            runner.run(&format!("--json webhook {line}")).json()["error"]["code"],
            "FORBIDDEN",
            "{line}"
        );
    }
    assert!(server.home.list("webhook list").is_empty());
}
