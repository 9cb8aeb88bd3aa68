//! Following the log: subscriptions, and `audit log` with its filters.

use std::io::{BufRead, BufReader};

use graven_client::Client;
use graven_testbed::Postgres;
use serde_json::{Value, json};

use crate::home::{Home, column, signal};
use crate::server::Server;
use crate::socket::Socket;

/// Writes one event for each number.
fn write(home: &Home, numbers: std::ops::Range<u32>) {
    let calls: String =
        numbers.map(|n| format!(r#"t{n}: createToken(name: "t{n}", role: READ) {{ position }} "#)).collect();
    home.query(&format!("mutation {{ {calls} }}"));
}

fn follow(server: &Server, arguments: &str) -> Socket {
    let mut socket = Socket::signed_in(server, &server.token);
    socket.start("s", &format!("subscription {{ events{arguments} {{ position }} }}"));
    socket
}

#[test]
fn a_reader_that_reconnects_while_others_write_sees_each_event_once() {
    for home in Home::on_each_back_end() {
        let server = Server::start(home);
        write(&server.home, 0..300);
        let mut seen = vec![];
        std::thread::scope(|scope| {
            scope.spawn(|| write(&server.home, 300..400));
            scope.spawn(|| write(&server.home, 400..499));
            for count in [1, 279, 70, 50, 100] {
                let after = seen.last().copied().unwrap_or(0);
                seen.extend(follow(&server, &format!("(after: {after})")).positions(count));
            }
        });
        assert_eq!(seen, Vec::from_iter(1..=500));
    }
}

/// The server's own memory, without the files that it maps.
#[cfg(target_os = "linux")]
fn resident_mib(server: &Server) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() >> 10
}

#[test]
#[cfg(target_os = "linux")]
fn readers_that_stop_cost_bounded_memory_and_miss_nothing() {
    const READERS: u64 = 8;
    for home in Home::on_each_back_end() {
        let server = Server::start(home);
        let client = Client::remote(&server.url, Some(&server.token)).unwrap();
        let write_mebibytes = |numbers: std::ops::Range<u32>| {
            let define =
                "mutation($space: JSON!) { defineSpace(name: \"s\", parameters: $space) { position } }";
            for n in numbers {
                let choices = [n.to_string(), "x".repeat(1 << 20)];
                let space = json!([{"name": "x", "type": "choice", "choices": choices}]);
                client.graphql(define, json!({"space": space})).unwrap();
            }
        };
        // Small events come first, so that the size of one page says nothing of the next.
        write(&server.home, 0..300);
        write_mebibytes(0..40);
        let before = resident_mib(&server);
        let mut readers: Vec<_> = (0..READERS).map(|_| Socket::signed_in(&server, &server.token)).collect();
        for reader in &mut readers {
            reader.start("s", "subscription { events(after: 0) { position data } }");
            assert_eq!(reader.positions(302), Vec::from_iter(1..=302));
        }
        write_mebibytes(40..60);
        // Each is 59 MiB behind. The margin is for the databases' caches and the allocator.
        let grown = resident_mib(&server).saturating_sub(before);
        assert!(grown < READERS * 20, "the server grew by {grown} MiB");
        assert_eq!(readers[0].positions(59), Vec::from_iter(303..=361));
    }
}

#[test]
fn subscriptions_are_filtered_and_start_from_now() {
    let server = Server::start(Home::new());
    write(&server.home, 0..12);
    server.home.json("token revoke t1");
    assert_eq!(follow(&server, r#"(after: 0, type: "TokenRevoked")"#).positions(1), [14]);
    assert_eq!(follow(&server, r#"(after: 0, stream: "token/t1")"#).positions(2), [3, 14]);
    let several = r#"(after: 3, streamPrefix: "token/t1", types: ["TokenCreated", "TokenRevoked"])"#;
    assert_eq!(follow(&server, several).positions(3), [12, 13, 14]);

    // Nothing tells when a subscription has begun, so events are written until one arrives.
    let mut socket = follow(&server, "");
    let reader = std::thread::spawn(move || socket.positions(1)[0]);
    (20..).take_while(|_| !reader.is_finished()).for_each(|n| write(&server.home, n..n + 1));
    assert!(reader.join().unwrap() > 14);

    for (arguments, cause) in
        [("(after: 99999)", "no position"), (r#"(type: "TokenCraeted")"#, "TokenCreated")]
    {
        let refused = follow(&server, arguments).next();
        assert!(refused["type"] == "error" && refused.to_string().contains(cause), "{refused}");
    }
}

#[test]
fn a_subscription_outlasts_an_outage_of_the_database() {
    let mut postgres = Postgres::start();
    let server = Server::start(Home::new().with("GRAVEN_DATABASE_URL", postgres.database()));
    let (mut before, mut during) = (follow(&server, "(after: 0)"), Socket::signed_in(&server, &server.token));
    assert_eq!(before.positions(1), [1]);
    postgres.crash();
    during.start("s", "subscription { events(after: 0) { position } }");
    during.start("q", "{ log { size } }");
    assert_eq!(during.next()["payload"]["errors"][0]["extensions"]["code"], "UNAVAILABLE");
    assert_eq!(during.next(), json!({"type": "complete", "id": "q"}));
    postgres.recover();
    write(&server.home, 0..2);
    assert_eq!((before.positions(2), during.positions(3)), (vec![2, 3], vec![1, 2, 3]));
}

#[test]
fn a_socket_signs_in_by_header_or_greeting_and_from_no_other_site() {
    let server = Server::start(Home::new());
    let mut silent = Socket::open(&server, &[]).unwrap();
    let bearer = format!("Bearer {}", server.token);
    for payload in [
        json!({"Authorization": bearer}),
        json!({"authorization": server.token}),
        json!({"headers": {"Authorization": bearer}}),
    ] {
        assert_eq!(Socket::greeting(&server, payload).next()["type"], "connection_ack");
    }
    let mut by_header = Socket::open(&server, &[("Authorization", &bearer)]).unwrap();
    by_header.send(json!({"type": "connection_init"}));
    assert_eq!(by_header.next()["type"], "connection_ack");

    for payload in [Value::Null, json!({"token": "wrong"})] {
        assert_eq!(Socket::greeting(&server, payload).next()["closed"], 4403);
    }
    let mut hasty = Socket::open(&server, &[]).unwrap();
    hasty.start("q", "{ log { size } }");
    assert_eq!(hasty.next()["closed"], 4401);
    let foreign = Socket::open(&server, &[("Authorization", &bearer), ("Origin", "http://other.example")]);
    assert_eq!(foreign.err(), Some(403));
    assert_eq!(silent.next()["closed"], 4408);
}

#[test]
fn revoking_closes_a_tokens_sockets_on_every_node_and_no_others() {
    let first = Server::start(Home::on_postgres());
    let second = Server::start(
        Home::new()
            .with("GRAVEN_DATABASE_URL", &first.home.env["GRAVEN_DATABASE_URL"])
            .with("GRAVEN_BLOBS_URL", format!("file://{}", first.home.path(".graven/blobs").display())),
    );
    let [gone, kept] = ["gone", "kept"].map(|name| first.user(name, "read").env["GRAVEN_TOKEN"].clone());
    let [idle, mut busy, mut other] = [(&first, &gone), (&second, &gone), (&second, &kept)]
        .map(|(node, token)| Socket::signed_in(node, token));
    for socket in [&mut busy, &mut other] {
        socket.start("s", "subscription { events(after: 2) { position } }");
        assert_eq!(socket.positions(1), [3]);
    }
    first.home.json("token revoke gone");
    for mut socket in [idle, busy] {
        assert_eq!(socket.next()["closed"], 4403);
    }
    assert_eq!(other.positions(1), [4]);
}

#[test]
fn queries_and_mutations_on_a_socket_see_the_latest_writes() {
    let server = Server::start(Home::new());
    let mut socket = Socket::signed_in(&server, &server.token);
    let mut ask = |query: &str| {
        socket.start("q", query);
        let answer = socket.next()["payload"]["data"].take();
        assert_eq!(socket.next(), json!({"type": "complete", "id": "q"}));
        answer
    };
    assert_eq!(ask("{ tokens { totalCount } }")["tokens"]["totalCount"], 0);
    ask(r#"mutation { createToken(name: "a", role: READ) { position } }"#);
    write(&server.home, 0..1);
    assert_eq!(ask("{ tokens { totalCount } }")["tokens"]["totalCount"], 2);
}

#[test]
fn a_socket_keeps_to_its_limits_and_is_closed_at_shutdown() {
    let mut server = Server::start(Home::new());
    let quiet = r#"subscription { events(type: "TokenRevoked") { position } }"#;
    let mut socket = Socket::signed_in(&server, &server.token);
    (0..=100).for_each(|id| socket.start(&id.to_string(), quiet));
    let refused = socket.next();
    assert_eq!((&refused["type"], &refused["id"]), (&json!("error"), &json!("100")));
    socket.send(json!({"type": "complete", "id": "0"}));
    socket.start("0", "subscription { a: events { position } b: events { position } }");
    assert!(socket.next().to_string().contains("one root field"));
    socket.start("1", quiet);
    assert_eq!(socket.next()["closed"], 4409);

    let mut wordy = Socket::signed_in(&server, &server.token);
    wordy.start("q", &" ".repeat(1 << 20));
    assert_eq!(wordy.next()["closed"], 4400);

    let mut last = follow(&server, "(after: 0)");
    assert_eq!(last.positions(1), [1]);
    signal("TERM", server.process.id());
    assert_eq!(last.next()["closed"], 1001);
    assert_eq!(server.process.wait().unwrap().code(), Some(0));
}

#[test]
fn the_log_is_filtered_by_type_stream_actor_and_time() {
    let server = Server::start(Home::new());
    write(&server.user("boss", "admin"), 0..2);
    server.home.json("token revoke t0");
    let time = server.home.list("audit log")[3]["time"].to_string();
    for (options, positions) in [
        ("--type TokenRevoked,TokenCreated --after 2", &[3, 4, 5][..]),
        ("--type TokenRevoked --type TokenCreated --limit 2", &[2, 3]),
        ("--stream-prefix token/t", &[3, 4, 5]),
        ("--stream-prefix token/%", &[]),
        ("--actor token:boss", &[3, 4]),
        (&format!("--since {time}"), &[4, 5]),
        (&format!("--since 2020-01-31 --until {time}"), &[1, 2, 3]),
        ("--since 2h --until '9000-01-01 12:00'", &[1, 2, 3, 4, 5]),
        ("--until 2h", &[]),
        ("--limit 0", &[]),
    ] {
        assert_eq!(
            column(&server.home.list(&format!("audit log {options}")), "/position"),
            positions,
            "{options}"
        );
    }
    assert!(server.home.run("audit log --since 2020").exited(2).err.contains("2027-01-31"));
}

#[test]
fn follow_prints_json_lines_until_its_limit_or_ctrl_c() {
    let server = Server::start(Home::new());
    let remote = server.user("reader", "read");
    let limited = remote.start("--json audit log --follow --type TokenCreated --limit 3");
    let mut endless = server.home.command("--json audit log --follow --after 1").spawn().unwrap();
    let position = |line: &str| serde_json::from_str::<Value>(line).unwrap()["position"].take();
    let mut lines =
        BufReader::new(endless.stdout.take().unwrap()).lines().map(|line| position(&line.unwrap()));
    assert_eq!(lines.next().unwrap(), 2);
    write(&server.home, 0..3);
    assert_eq!(lines.by_ref().take(3).collect::<Vec<_>>(), [3, 4, 5]);
    signal("INT", endless.id());
    assert_eq!((endless.wait().unwrap().code(), lines.next()), (Some(0), None));
    assert_eq!(limited.wait().exited(0).out.lines().map(position).collect::<Vec<_>>(), [2, 3, 4]);
}
