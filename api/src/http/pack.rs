//! Moves packs: PUT stores one, and GET gives its size, or with `?start=&end=` some of its bytes.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Extension, Json};
use graven_app::Principal;
use graven_blocks::{MAX_PACK_BYTES, Packs};
use graven_values::Error;
use serde::Deserialize;
use serde_json::json;

use super::Shared;
use super::reply::{Reply, blocking};

#[derive(Deserialize)]
struct Part {
    start: Option<u64>,
    end: Option<u64>,
}

pub fn routes() -> MethodRouter<Arc<Shared>> {
    get(read).put(write).layer(DefaultBodyLimit::max(MAX_PACK_BYTES))
}

async fn read(
    State(shared): State<Arc<Shared>>,
    Extension(principal): Extension<Principal>,
    Path(id): Path<String>,
    Query(part): Query<Part>,
) -> Reply<Response> {
    let (session, id) = (shared.session(principal), id.parse()?);
    blocking(move || match (part.start, part.end) {
        (None, None) => Ok(Json(json!({"bytes": session.size(id)?})).into_response()),
        (Some(start), Some(end)) if start <= end && end <= MAX_PACK_BYTES as u64 => {
            Ok(Packs::read(&session, id, start..end)?.into_response())
        }
        _ => Err(Error::invalid("start and end must both be given, in order and within the pack")),
    })
    .await
}

async fn write(
    State(shared): State<Arc<Shared>>,
    Extension(principal): Extension<Principal>,
    Path(id): Path<String>,
    bytes: Bytes,
) -> Reply<()> {
    blocking(move || shared.session(principal).receive_pack(id.parse()?, bytes)).await
}
