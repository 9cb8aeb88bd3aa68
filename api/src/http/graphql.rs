//! GraphQL over HTTP.

use std::sync::Arc;

use axum::extract::rejection::JsonRejection;
use axum::extract::{DefaultBodyLimit, State};
use axum::routing::{MethodRouter, post};
use axum::{Extension, Json, middleware};
use graven_app::Principal;
use graven_values::Error;

use super::reply::{Reply, blocking};
use super::{Shared, guard};

const MAX_REQUEST_BYTES: usize = 16 << 20;

pub fn routes(shared: Arc<Shared>) -> MethodRouter<Arc<Shared>> {
    post(graphql)
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .route_layer(middleware::from_fn_with_state(shared, guard::authenticate))
}

async fn graphql(
    State(shared): State<Arc<Shared>>,
    Extension(principal): Extension<Principal>,
    request: Result<Json<async_graphql::Request>, JsonRejection>,
) -> Reply<Json<async_graphql::Response>> {
    let Json(request) = request.map_err(|rejection| {
        let hint =
            format!("post {{\"query\": …}} as application/json, in at most {} MiB", MAX_REQUEST_BYTES >> 20);
        Error::invalid(rejection.body_text()).hint(hint)
    })?;
    blocking(move || Ok(Json(shared.api.execute(shared.session(principal), request)))).await
}
