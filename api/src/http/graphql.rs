//! GraphQL over HTTP, as https://graphql.github.io/graphql-over-http/ lays it down.

use std::sync::Arc;

use async_graphql::parser::types::OperationType;
use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::extract::ws::WebSocketUpgrade;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{DefaultBodyLimit, FromRequest, Query, Request, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use graven_app::Principal;
use graven_values::{Code, Error, OrFail, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Refusal, blocking, status};
use super::sign_in::{Caller, Denial};
use super::{Shared, socket};
use crate::graphql::{operation_type, refusal};

const MAX_REQUEST_BYTES: usize = 16 << 20;
const JSON: &str = "application/json";
const GRAPHQL_JSON: &str = "application/graphql-response+json";

/// These sign their callers in themselves, because a socket may bring its token later.
pub fn routes() -> MethodRouter<Arc<Shared>> {
    get(by_get).post(by_post).layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
}

async fn by_post(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    request: Request,
) -> Result<Response, Denial> {
    // Before the body is read, so that a stranger cannot make the server hold one.
    let principal = caller.sign_in(&shared).await?;
    let media = media_type(request.headers());
    Ok(match Json::<async_graphql::Request>::from_request(request, &()).await {
        Ok(Json(request)) => {
            blocking(move || answer(&shared, principal, request, media)).await.into_response()
        }
        Err(rejection) => unreadable(&rejection),
    })
}

fn unreadable(rejection: &JsonRejection) -> Response {
    let hint =
        format!("post {{\"query\": …}} as application/json, in at most {} MiB", MAX_REQUEST_BYTES >> 20);
    let status = match rejection {
        JsonRejection::JsonDataError(_) => StatusCode::BAD_REQUEST,
        _ => rejection.status(),
    };
    (status, Refusal(Error::invalid(rejection.body_text()).hint(hint))).into_response()
}

async fn by_get(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Response, Denial> {
    if let Ok(upgrade) = upgrade {
        return Ok(socket::accept(shared, caller, upgrade));
    }
    let principal = caller.sign_in(&shared).await?;
    let work = move || {
        let mut request = from_url(&uri)?;
        if operation_type(&mut request) == Some(OperationType::Mutation) {
            let refusal = Refusal(Error::invalid("a mutation must be sent by POST"));
            return Ok((StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "POST")], refusal).into_response());
        }
        answer(&shared, principal, request, media_type(&headers))
    };
    Ok(blocking(work).await.into_response())
}

fn from_url(uri: &Uri) -> Result<async_graphql::Request> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Parameters {
        query: String,
        operation_name: Option<String>,
        variables: Option<String>,
    }
    let Query(Parameters { query, operation_name, variables }) =
        Query::try_from_uri(uri).or_fail(Code::InvalidInput, "cannot read the request")?;
    let mut request = async_graphql::Request::new(query);
    request.operation_name = operation_name.filter(|name| !name.is_empty());
    if let Some(variables) = variables.filter(|text| !text.is_empty()) {
        request.variables =
            serde_json::from_str(&variables).or_fail(Code::InvalidInput, "cannot read the variables")?;
    }
    Ok(request)
}

/// Plain JSON, unless the client names the newer type and likes it no less.
fn media_type(headers: &HeaderMap) -> &'static str {
    let ranges = || {
        headers.get_all(header::ACCEPT).iter().flat_map(|value| value.to_str().unwrap_or_default().split(','))
    };
    let weight = |media: &str| {
        let weigh = |range: &str| {
            let mut parts = range.split(';').map(str::trim);
            parts.next().filter(|name| name.eq_ignore_ascii_case(media))?;
            Some(parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0_f32))
        };
        ranges().find_map(weigh).unwrap_or(0.0)
    };
    if weight(GRAPHQL_JSON) > 0.0 && weight(GRAPHQL_JSON) >= weight(JSON) { GRAPHQL_JSON } else { JSON }
}

fn answer(
    shared: &Shared,
    principal: Principal,
    request: async_graphql::Request,
    media: &str,
) -> Result<Response> {
    if request.query.is_empty() {
        return Err(Error::invalid("the request has no query"));
    }
    let response = shared.api.execute(shared.session(principal), request);
    shared.metrics.count_errors(&response);
    let headers = [
        (header::CONTENT_TYPE, format!("{media}; charset=utf-8")),
        (header::CACHE_CONTROL, "no-store".to_owned()),
    ];
    Ok(match refusal(&response) {
        None => (headers, Json(response)).into_response(),
        Some(code) => {
            // With plain JSON a client cannot tell our refusal from a proxy's, so it gets 200.
            let status = if media == JSON { StatusCode::OK } else { status(code) };
            (status, headers, Json::<Value>(json!({"errors": response.errors}))).into_response()
        }
    })
}
