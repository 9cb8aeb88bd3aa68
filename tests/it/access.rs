//! Who may call what, found by walking the schema, and the limits on requests and sign-ins.

use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use serde_json::{Value, json};

use crate::home::Home;
use crate::server::Server;
use crate::serving::http;
use crate::socket::Socket;

const SCHEMA: &str = "{ __schema { types { name kind isOneOf enumValues { name } inputFields { ...Input }
        fields { name args { ...Input } type { ...Type } } } } }
    fragment Input on __InputValue { name defaultValue type { ...Type } }
    fragment Type on __Type { kind name ofType { kind name ofType { kind name ofType { kind name
        ofType { kind name ofType { kind name } } } } } }";

/// All that a `market` token may call.
const MARKET: &str = "anchors fileErasures island islands learnware learnwares movedPack publishLearnware searchBySketch \
    searchByWords tags withdrawLearnware";

struct Caller<'a> {
    http: Client,
    server: &'a Server,
    token: Option<String>,
}

impl<'a> Caller<'a> {
    fn new(server: &'a Server, token: Option<&str>) -> Self {
        Self { http: http(), server, token: token.map(str::to_owned) }
    }

    fn with_role(server: &'a Server, role: &str) -> Self {
        Self::new(server, Some(&server.user(role, role).env["GRAVEN_TOKEN"]))
    }

    fn post(&self, body: String) -> Response {
        let request = self.http.post(format!("{}/graphql", self.server.url));
        let request = self.token.iter().fold(request, |request, token| request.bearer_auth(token));
        request.header("Content-Type", "application/json").body(body).send().unwrap()
    }

    fn ask(&self, query: &str) -> Value {
        self.post(json!({"query": query}).to_string()).json().unwrap()
    }

    fn code(&self, query: &str) -> Value {
        self.ask(query).pointer("/errors/0/extensions/code").cloned().unwrap_or_default()
    }
}

struct Schema(Vec<Value>);

impl Schema {
    /// The type inside any lists and non-nulls.
    fn named(&self, kind: &Value) -> &Value {
        match kind["name"].is_null() {
            true => self.named(kind.get("ofType").unwrap()),
            false => self.0.iter().find(|known| known["name"] == kind["name"]).unwrap(),
        }
    }

    fn required(&self, inputs: &Value) -> String {
        let needed = |input: &&Value| input["type"]["kind"] == "NON_NULL" && input["defaultValue"].is_null();
        let given = |input: &Value| {
            format!("{}: {} ", input["name"].as_str().unwrap(), self.value(&input["type"]["ofType"]))
        };
        inputs.as_array().unwrap().iter().filter(needed).map(given).collect()
    }

    fn value(&self, kind: &Value) -> String {
        let named = self.named(kind);
        match (kind["kind"].as_str().unwrap(), named["name"].as_str().unwrap()) {
            ("LIST", _) => "[]".to_owned(),
            ("ENUM", _) => named["enumValues"][0]["name"].as_str().unwrap().to_owned(),
            ("INPUT_OBJECT", _) if named["isOneOf"] == true => {
                let first = &named["inputFields"][0];
                format!("{{{}: {}}}", first["name"].as_str().unwrap(), self.value(&first["type"]))
            }
            ("INPUT_OBJECT", _) => format!("{{{}}}", self.required(&named["inputFields"])),
            (_, "Int" | "Long" | "Float" | "Real") => "1".to_owned(),
            (_, "Boolean") => "true".to_owned(),
            (_, "Time") => r#""2020-01-01T00:00:00Z""#.to_owned(),
            _ => r#""a""#.to_owned(),
        }
    }

    /// Each field of a root type, with a request that calls it.
    fn calls(&self, root: &str) -> Vec<(&str, String)> {
        let fields = self.named(&json!({"name": root}))["fields"].as_array().unwrap();
        let calls = fields.iter().map(|field| {
            let (name, arguments) = (field["name"].as_str().unwrap(), self.required(&field["args"]));
            let arguments = if arguments.is_empty() { arguments } else { format!("({arguments})") };
            let leaf = matches!(self.named(&field["type"])["kind"].as_str(), Some("SCALAR" | "ENUM"));
            let inside = if leaf { "" } else { "{ __typename }" };
            (name, format!("{} {{ {name}{arguments} {inside} }}", root.to_lowercase()))
        });
        calls.collect()
    }
}

#[test]
fn every_root_field_refuses_those_who_may_not_call_it() {
    let server = Server::start(Home::new());
    let [market, reader, admin] = ["market", "read", "admin"].map(|role| Caller::with_role(&server, role));
    let nobody = Caller::new(&server, None);
    let schema = Schema(reader.ask(SCHEMA)["data"]["__schema"]["types"].as_array().unwrap().clone());
    let (queries, mutations) = (schema.calls("Query"), schema.calls("Mutation"));
    assert!(queries.len() > 20 && mutations.len() > 20);

    for (_, call) in &mutations {
        assert_eq!(reader.code(call), "FORBIDDEN", "{call}");
    }
    for (name, call) in queries.iter().chain(&mutations) {
        assert_eq!(nobody.code(call), "UNAUTHENTICATED", "{call}");
        let open = MARKET.split(' ').any(|field| field == *name);
        assert_eq!(market.code(call) != "FORBIDDEN", open, "{call}");
    }
    for (_, call) in schema.calls("Subscription") {
        let mut stranger = Socket::open(&server, &[]).unwrap();
        stranger.start("s", &call);
        assert_eq!(stranger.next()["closed"], 4401, "{call}");
        let mut socket = Socket::signed_in(&server, market.token.as_ref().unwrap());
        socket.start("s", &call);
        assert_eq!(socket.next()["payload"][0]["extensions"]["code"], "FORBIDDEN", "{call}");
    }
    assert_eq!(server.home.event_types().len(), 4);

    // The calls were valid, so the role was all that stood in their way. An invalid one has no `data`.
    for (name, call) in queries.iter().chain(&mutations) {
        let answer = admin.ask(call);
        assert!(answer.get("data").is_some(), "{name}: {answer}");
    }
}

#[test]
fn a_role_holds_behind_fragments_aliases_and_operation_names_and_on_sockets() {
    let server = Server::start(Home::new());
    let [market, reader] = ["market", "read"].map(|role| Caller::with_role(&server, role));
    for query in
        ["{ tags: log { size } }", "{ tags { tag } ...F } fragment F on Query { ... { log { size } } }"]
    {
        assert_eq!(market.code(query), "FORBIDDEN", "{query}");
    }
    let both = "query A { log { size } } mutation B { renewLease { worker } }";
    let run = |name| reader.post(json!({"query": both, "operationName": name}).to_string()).text().unwrap();
    assert!(run("A").contains("size") && run("B").contains("FORBIDDEN"));
    let mut socket = Socket::signed_in(&server, reader.token.as_ref().unwrap());
    socket.start("m", "mutation { renewLease { worker } }");
    assert_eq!(socket.next()["payload"][0]["extensions"]["code"], "FORBIDDEN");
}

#[test]
fn wrong_tokens_are_limited_and_right_ones_from_that_address_still_work() {
    let server = Server::start(Home::new());
    let (wrong, right) = (Caller::new(&server, Some("wrong")), Caller::with_role(&server, "read"));
    let answers: Vec<_> = (0..60).map(|_| wrong.post("{}".to_owned())).collect();
    assert!(answers[..20].iter().all(|answer| answer.status() == StatusCode::UNAUTHORIZED));
    let limited = answers.iter().find(|answer| answer.status() == StatusCode::TOO_MANY_REQUESTS).unwrap();
    assert!(limited.headers()["retry-after"].to_str().unwrap().parse::<u32>().unwrap() > 0);
    assert!((0..10).any(|_| Socket::greeting(&server, json!({"token": "wrong"})).next()["closed"] == 4429));
    assert_eq!(right.code("{ log { size } }"), Value::Null);
}

#[test]
fn oversized_and_deeply_nested_requests_are_refused_and_the_server_lives() {
    let server = Server::start(Home::new());
    let caller = Caller::new(&server, Some(&server.token));
    let nest = |open: &str, close: &str| open.repeat(100_000) + &close.repeat(100_000);
    let doubling: String =
        (0..30).map(|n| format!("fragment F{n} on Query {{ ...F{0} ...F{0} }} ", n + 1)).collect();
    let aliases =
        |count, field| format!("{{ {} }}", (0..count).map(|n| format!("a{n}: {field} ")).collect::<String>());
    for (query, cause) in [
        (nest("{a", "}"), "too deep"),
        (format!("{{ node(id: {}) {{ id }} }}", nest("[", "]")), "too deep"),
        (format!(r#"{{ a(b: "\\" c: """ " \""" """ # " {}d: {}) }}"#, '\n', nest("{a:", "}")), "too deep"),
        (format!("query($a: {}) {{ __typename }}", nest("[", "]")), "too deep"),
        (format!("{{ ...F0 }} {doubling} fragment F30 on Query {{ __typename }}"), "10000 fields"),
        ("{ ...F } fragment F on Query { ...F }".to_owned(), "10000 fields"),
        (aliases(10_001, "__typename"), "10000 fields"),
        (aliases(2, "verifyLog { ok }"), "too complex"),
        (
            "{ __schema { types { fields { type { fields { type { fields { name } } } } } } } }".to_owned(),
            "too deep",
        ),
        (format!("{{ __typename {} }}", " ".repeat(1 << 20)), "1 MiB"),
    ] {
        let answer = caller.ask(&query);
        assert!(answer["errors"][0]["message"].as_str().unwrap().contains(cause), "{cause}: {answer}");
    }
    let deep = format!(r#"{{"query": "{{ __typename }}", "variables": {{"a": {}}}}}"#, nest("[", "]"));
    assert_eq!(caller.post(deep).status(), StatusCode::BAD_REQUEST);
    assert_eq!(caller.post(" ".repeat((16 << 20) + 1)).status(), StatusCode::PAYLOAD_TOO_LARGE);
    let brackets = "[".repeat(100);
    assert_eq!(
        caller.code(&format!("{{ events(stream: \"{brackets}\") {{ totalCount }} }} # {brackets}")),
        Value::Null
    );
}
