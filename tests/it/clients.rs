//! Stock GraphQL clients against a real server. test.sh installs them.

use serde_json::{Value, json};

use crate::home::{Home, Ran};
use crate::server::Server;

fn run(program: &str, script: &str) -> Value {
    let server = Server::start(Home::new());
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_graven"));
    let mut command = server.home.program(program);
    command.arg(format!("{}/tests/it/clients/{script}", env!("CARGO_MANIFEST_DIR")));
    command.args([&format!("{}/graphql", server.url), &server.token]);
    command
        .env("NODE_PATH", binary.with_file_name("../tools/node/node_modules"))
        .env("NO_PROXY", "127.0.0.1");
    Ran::from(command.output().unwrap_or_else(|error| panic!("{program}: {error}"))).exited(0).json()
}

#[test]
fn pythons_gql_fetches_the_schema_queries_and_subscribes() {
    let seen = run("python3", "with_gql.py");
    assert_eq!(seen, json!({"size": 1, "checked_locally": true, "positions": [[1, 2], [1, 2]]}));
}

#[test]
fn graphql_ws_resumes_after_a_lost_connection() {
    let seen = run("node", "with_graphql_ws.cjs");
    assert_eq!(seen, json!({"positions": [2, 3, 4], "connections": 2, "refused": "INVALID_INPUT"}));
}

#[test]
fn the_graphql_http_audit_finds_nothing() {
    let report = run("node", "with_graphql_http.cjs");
    assert!(report["passed"].as_u64().unwrap() > 50 && report["others"] == json!([]), "{report:#}");
}
