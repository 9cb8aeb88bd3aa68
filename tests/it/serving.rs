//! `graven serve` over plain HTTP.

use reqwest::StatusCode;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::json;

use crate::home::{Home, signal};
use crate::server::Server;

const PACK: &str = "000102030405060708090a0b0c0d0e0f";

pub fn http() -> Client {
    // Building a graven client chooses the process's TLS provider, which reqwest needs.
    graven_client::Client::remote("http://127.0.0.1", None).unwrap();
    Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

pub fn graphql(server: &Server) -> RequestBuilder {
    http().post(format!("{}/graphql", server.url)).json(&json!({"query": "{ __typename }"}))
}

pub fn status(request: RequestBuilder) -> StatusCode {
    request.send().unwrap().status()
}

#[test]
fn all_but_health_and_the_page_needs_a_token() {
    let server = Server::start(Home::new());
    let pack = format!("{}/packs/{PACK}", server.url);
    for request in
        [graphql(&server), graphql(&server).bearer_auth("wrong"), http().get(&pack), http().put(&pack)]
    {
        assert_eq!(status(request), StatusCode::UNAUTHORIZED);
    }
    assert_eq!(status(graphql(&server).bearer_auth(&server.token)), StatusCode::OK);
    assert_eq!(status(http().get(format!("{}/healthz", server.url))), StatusCode::OK);
    assert!(Home::new().with("GRAVEN_URL", &server.url).refusal("model list", 2).contains("GRAVEN_TOKEN"));
}

#[test]
fn other_hosts_and_origins_are_refused() {
    let server = Server::start(Home::new());
    let with = |name, value: &str| status(graphql(&server).bearer_auth(&server.token).header(name, value));
    assert_eq!(with("Host", "other.example"), StatusCode::FORBIDDEN);
    assert_eq!(with("Origin", "http://other.example"), StatusCode::FORBIDDEN);
    assert_eq!(with("Origin", &server.url), StatusCode::OK);
}

#[test]
fn roles_limit_what_a_token_can_do_and_revoking_ends_it() {
    let server = Server::start(Home::new());
    let [market, reader, writer] = ["market", "read", "write"].map(|role| server.user(role, role));
    writer.fit("");
    reader.run("predict penguins penguins.csv").exited(0);
    for (user, line) in [
        (&market, "model list"),
        (&market, "audit verify"),
        (&reader, "fit penguins.csv --target species"),
        (&writer, "token create more --role admin"),
        (&writer, "token list"),
        (&writer, "audit replay"),
    ] {
        assert!(user.refusal(line, 2).contains("role"), "{line}");
    }
    server.home.json("token revoke read");
    assert!(reader.refusal("model list", 2).contains("revoked"));
    assert!(!server.home.json("audit log").to_string().contains(&writer.env["GRAVEN_TOKEN"]));
}

#[test]
fn an_upload_that_is_no_pack_is_refused() {
    let server = Server::start(Home::new());
    let upload =
        http().put(format!("{}/packs/{PACK}", server.url)).bearer_auth(&server.token).body("no pack");
    assert_eq!(status(upload), StatusCode::BAD_REQUEST);
    assert!(server.home.packs().is_empty());
}

#[test]
fn graphiql_loads_nothing_from_elsewhere() {
    let server = Server::start(Home::new());
    let page = http().get(format!("{}/graphiql", server.url)).send().unwrap();
    assert!(page.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'self'"));
    let page = page.text().unwrap();
    let assets: Vec<_> =
        page.split('"').filter(|part| part.ends_with(".js") || part.ends_with(".css")).collect();
    assert_eq!(assets.len(), 5);
    for asset in assets {
        assert_eq!(status(http().get(format!("{}/{asset}", server.url))), StatusCode::OK, "{asset}");
    }
}

#[test]
fn the_server_stops_when_told_to_though_a_client_stalls() {
    let mut server = Server::start(Home::new());
    let mut stalled = std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    std::io::Write::write_all(&mut stalled, b"POST /graphql HTTP/1.1\r\n").unwrap();
    assert_eq!(status(graphql(&server)), StatusCode::UNAUTHORIZED);
    signal("TERM", server.process.id());
    assert_eq!(server.process.wait().unwrap().code(), Some(0));
}
