//! Errors as HTTP answers, in the shape of GraphQL's, and the step from a handler to blocking work.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use graven_values::{Code, Error, OrFail, Result};
use serde_json::json;

pub type Reply<T> = Result<T, Refusal>;

pub struct Refusal(pub Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Error { code, message, hint } = self.0;
        warn_if_ours(code, &message);
        let body = json!({"errors": [{"message": message, "extensions": {"code": code, "hint": hint}}]});
        (status(code), Json(body)).into_response()
    }
}

/// A failure that is not the caller's fault is for the operator to see.
pub fn warn_if_ours(code: Code, message: &str) {
    if status(code).is_server_error() {
        tracing::warn!("{code}: {message:?}");
    }
}

pub fn status(code: Code) -> StatusCode {
    match code {
        Code::InvalidInput => StatusCode::BAD_REQUEST,
        Code::Rejected => StatusCode::UNPROCESSABLE_ENTITY,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::Conflict | Code::LeaseLost => StatusCode::CONFLICT,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::Unavailable | Code::Interrupted => StatusCode::SERVICE_UNAVAILABLE,
        Code::Corrupt | Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Reply<T> {
    let span = tracing::Span::current();
    Ok(tokio::task::spawn_blocking(move || span.in_scope(work))
        .await
        .or_fail(Code::Internal, "the request failed")??)
}
