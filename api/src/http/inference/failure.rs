//! Errors as the protocol words them: `{"error": "…"}`.

use axum::Json;
use axum::response::{IntoResponse, Response};
use graven_values::Error;
use serde_json::json;

use crate::http::reply::{Refusal, status, warn_if_ours};
use crate::http::sign_in::Denial;

pub struct Failure(pub Denial);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(Denial { error, retry_after: None })
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        refusal.0.into()
    }
}

impl IntoResponse for Failure {
    /// Clients show `error` alone, so the hint is part of it.
    fn into_response(self) -> Response {
        self.0.worded(|Error { code, message, hint }| {
            warn_if_ours(code, &message);
            let error = hint.map(|hint| format!("{message}; {hint}")).unwrap_or(message);
            (status(code), Json(json!({"error": error, "code": code})))
        })
    }
}
