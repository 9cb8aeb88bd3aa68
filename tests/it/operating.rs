//! What an operator sees of one `graven serve`: probes, metrics, the trace, TLS and shutdown.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use reqwest::StatusCode;
use serde_json::json;

use crate::home::{Home, signal, wait_until};
use crate::server::Server;
use crate::serving::{graphql, http, status};

fn connect(server: &Server) -> TcpStream {
    let stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream
}

#[test]
fn readiness_follows_the_blob_store_and_health_does_not() {
    let server = Server::start(Home::new());
    server.wait_for_readiness("ok");
    let (blobs, away) = (server.home.path(".graven/blobs"), server.home.path("away"));
    std::fs::rename(&blobs, &away).unwrap();
    server.wait_for_readiness("blobs unavailable");
    assert_eq!(status(http().get(format!("{}/healthz", server.url))), StatusCode::OK);
    let metrics = http().get(format!("{}/metrics", server.url)).bearer_auth(&server.token).send().unwrap();
    assert!(metrics.text().unwrap().contains("graven_store_up{store=\"blobs\"} 0\n"));
    std::fs::rename(&away, &blobs).unwrap();
    server.wait_for_readiness("ok");
}

#[test]
fn metrics_need_a_reader_and_take_no_label_from_a_caller() {
    let server = Server::start(Home::new());
    let [market, reader] = ["market", "read"].map(|role| server.user(role, role).env["GRAVEN_TOKEN"].clone());
    let get = |path: &str| http().get(format!("{}{path}", server.url));
    assert_eq!(status(get("/metrics")), StatusCode::UNAUTHORIZED);
    assert_eq!(status(get("/metrics").bearer_auth(market)), StatusCode::FORBIDDEN);
    for path in ["/odd-1", "/odd-2", "/packs/odd-3"] {
        status(get(path));
    }
    let refused = json!({"query": "mutation { renewLease { worker } }"});
    status(http().post(format!("{}/graphql", server.url)).bearer_auth(&reader).json(&refused));
    let metrics = get("/metrics").bearer_auth(reader).send().unwrap().text().unwrap();
    for line in [
        r#"graven_http_requests_total{route="other",status="404"} 2"#,
        r#"graven_http_requests_total{route="/packs/{id}",status="401"} 1"#,
        r#"graven_http_request_duration_seconds_count{route="/metrics"} 2"#,
        r#"graven_graphql_errors_total{code="FORBIDDEN"} 1"#,
        r#"graven_store_up{store="database"} 1"#,
        "graven_http_requests_in_flight 1",
        &format!("graven_log_events {}", server.home.list("audit log").len()),
    ] {
        assert!(metrics.lines().any(|one| one == line), "{line} is not in {metrics}");
    }
    assert!(!metrics.contains("odd"));
}

#[test]
fn each_request_has_an_id_and_one_line_with_no_secret() {
    let server = Server::traced(Home::new().with("GRAVEN_LOG", "trace"), "");
    let id_for = |given: &str| {
        let request = http().post(format!("{}/graphql?query=private", server.url)).bearer_auth(&server.token);
        let answer = request.header("x-request-id", given).json(&json!({"query": "{ private: __typename }"}));
        answer.send().unwrap().headers()["x-request-id"].to_str().unwrap().to_owned()
    };
    let ids = ["job-7.a", "", "two words", &"x".repeat(65)].map(id_for);
    assert!(ids[0] == "job-7.a" && ids[1..].iter().all(|id| id.len() == 32), "{ids:?}");
    let trace = server.home.read("trace");
    for id in ids {
        let lines: Vec<_> = trace.lines().filter(|line| line.contains(&id)).collect();
        assert!(matches!(lines[..], [line] if line.contains("route=/graphql status=200")), "{id} in {trace}");
    }
    assert!(!trace.contains(&server.token) && !trace.contains("private"), "{trace}");
}

#[test]
fn a_warning_from_blocking_work_bears_its_requests_id() {
    let server = Server::traced(Home::new(), "");
    std::fs::remove_dir_all(server.home.path(".graven/blobs")).unwrap();
    let probe = http().get(format!("{}/readyz", server.url)).header("x-request-id", "probe-1");
    assert_eq!(status(probe), StatusCode::SERVICE_UNAVAILABLE);
    wait_until("it warns", || server.home.read("trace").contains("request{id=probe-1}: not ready"));
}

#[test]
fn a_draining_server_is_not_ready_but_serves() {
    let server = Server::traced(Home::new(), "--drain 5m");
    server.wait_for_readiness("ok");
    signal("TERM", server.process.id());
    server.wait_for_readiness("shutting down");
    assert_eq!(status(graphql(&server).bearer_auth(&server.token)), StatusCode::OK);
}

#[test]
fn a_request_under_way_outlasts_sigterm() {
    let mut server = Server::start(Home::new());
    let (mut stream, body) = (connect(&server), r#"{"query": "{ log { size } }"}"#);
    let (token, length) = (&server.token, body.len());
    write!(
        stream,
        "POST /graphql HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nExpect: 100-continue\r\n\
         Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
    )
    .unwrap();
    // The interim answer shows that the request has begun.
    stream.read_exact(&mut [0; 12]).unwrap();
    signal("TERM", server.process.id());
    wait_until("it takes no more", || http().get(format!("{}/healthz", server.url)).send().is_err());
    stream.write_all(body.as_bytes()).unwrap();
    assert!(std::io::read_to_string(stream).unwrap().contains(r#"{"log":{"size":"#));
    assert_eq!(server.process.wait().unwrap().code(), Some(0));
}

#[test]
fn a_client_that_never_finishes_its_headers_is_dropped() {
    let server = Server::start(Home::new());
    let streams = ["", "GET /healthz HTTP/1.1\r\nHost: "].map(|start| {
        let mut stream = connect(&server);
        stream.write_all(start.as_bytes()).unwrap();
        stream
    });
    for stream in streams {
        assert_eq!(std::io::read_to_string(stream).unwrap(), "");
    }
}

/// A home with a private authority's `ca.pem`, and its `cert.pem` and `key.pem` for loopback.
fn certified() -> Home {
    let (home, key) = (Home::new(), KeyPair::generate().unwrap());
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "a private authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let own = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    home.write("ca.pem", authority.pem());
    home.write("cert.pem", own.pem());
    home.write("key.pem", key.serialize_pem());
    home
}

#[test]
fn over_tls_a_client_trusts_the_authority_that_it_is_given_and_no_other() {
    let server = Server::traced(certified(), "--tls-cert cert.pem --tls-key key.pem");
    assert!(server.url.starts_with("https://"));
    let user = server.user("ada", "read").with("SSL_CERT_FILE", server.home.path("ca.pem").display());
    assert!(user.list("model list").is_empty());
    let stranger = certified();
    let refused = user.with("SSL_CERT_FILE", stranger.path("ca.pem").display()).run("model list");
    assert!(refused.status != 0 && refused.err.contains("invalid peer certificate"), "{}", refused.err);
    assert!(refused.err.contains("SSL_CERT_FILE"), "{}", refused.err);
}

#[test]
fn bad_tls_files_are_named() {
    let home = certified();
    home.write("other.pem", KeyPair::generate().unwrap().serialize_pem());
    home.write("cut.pem", &home.read("key.pem")[..100]);
    for (certificate, key, cause) in [
        ("missing.pem", "key.pem", "cannot read missing.pem"),
        ("key.pem", "cert.pem", "key.pem holds no certificate"),
        ("cert.pem", "penguins.csv", "penguins.csv holds no private key"),
        ("cert.pem", "cut.pem", "cut.pem is not valid PEM"),
        ("cert.pem", "other.pem", "other.pem is not the key of"),
    ] {
        let serve = format!("serve --listen 127.0.0.1:0 --tls-cert {certificate} --tls-key {key}");
        let refusal = home.refusal(&serve, 2);
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(home.run("serve --tls-cert cert.pem").exited(2).err.contains("--tls-key"));
}
