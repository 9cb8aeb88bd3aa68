//! The two subprotocols, which differ in a few words.

use async_graphql::Response;
use serde::Serialize;
use serde_json::json;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Current,
    /// Apollo's subscriptions-transport-ws.
    Older,
}

impl Dialect {
    /// Python's gql offers both. It looks for the server's choice under one exact casing of the header's
    /// name, which hyper does not send, and failing that it speaks the older one.
    pub const PREFERRED: [Self; 2] = [Self::Older, Self::Current];

    pub fn name(self) -> &'static str {
        match self {
            Self::Current => "graphql-transport-ws",
            Self::Older => "graphql-ws",
        }
    }

    pub fn next(self, id: &str, payload: Response) -> String {
        // Not through `json!`, which would sort the answer's fields.
        #[derive(Serialize)]
        struct Next<'a> {
            r#type: &'a str,
            id: &'a str,
            payload: Response,
        }
        let r#type = if self == Self::Older { "data" } else { "next" };
        serde_json::to_string(&Next { r#type, id, payload }).expect("a response's keys are all names")
    }

    pub fn error(self, id: &str, response: &Response) -> String {
        let payload =
            if self == Self::Older { json!(response.errors.first()) } else { json!(response.errors) };
        json!({"type": "error", "id": id, "payload": payload}).to_string()
    }
}

pub fn complete(id: &str) -> String {
    json!({"type": "complete", "id": id}).to_string()
}
