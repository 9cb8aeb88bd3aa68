//! From a request's token and path to the model that answers it.
//!
//! Every request reads the log's size. What was found at that size still holds, since tokens and
//! aliases change only by events. So nothing here is ever stale, on any node.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock, Weak};

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use graven_app::serving::Served;
use graven_app::{App, Principal, Secret};
use graven_domain::Position;
use graven_domain::reference::ModelRef;
use graven_values::{Code, Error, Hash, OrFail, Result};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::Failure;
use crate::http::reply::blocking;
use crate::http::sign_in::Caller;
use crate::http::{Shared, guard};

const MOST_KNOWN: usize = 4096;

/// A token's digest, and a path.
type Asked = (Option<Hash>, String);

#[derive(Default)]
pub struct Finder {
    /// The models are the shelf's to keep or to unload.
    known: RwLock<(Position, HashMap<Asked, Weak<Served>>)>,
    /// How many reads of a remote log's size have begun.
    looks: AtomicU64,
    /// The last of them to end: how many began before it, and what it found.
    last_look: Mutex<Option<(u64, Result<Position>)>>,
}

impl Finder {
    /// SQLite answers in microseconds. Across a network, the requests that wait share the next read.
    async fn size(&self, app: &Arc<App>) -> Result<Position> {
        if app.storage().database_url.is_none() {
            return app.log_size();
        }
        let begun = self.looks.load(Ordering::SeqCst);
        let mut last = self.last_look.lock().await;
        if let Some((_, size)) = last.as_ref().filter(|(before, _)| *before >= begun) {
            return size.clone();
        }
        let (before, app) = (self.looks.fetch_add(1, Ordering::SeqCst), app.clone());
        let size = blocking(move || app.log_size()).await.map_err(|refusal| refusal.0);
        last.insert((before, size)).1.clone()
    }

    fn recall(&self, size: Position, asked: &Asked) -> Option<Arc<Served>> {
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        known.1.get(asked).filter(|_| known.0 == size)?.upgrade()
    }

    fn note(&self, size: Position, asked: Asked, model: &Arc<Served>) {
        let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
        if known.0 != size || known.1.len() >= MOST_KNOWN {
            *known = (size, HashMap::new());
        }
        known.1.insert(asked, Arc::downgrade(model));
    }
}

/// A caller with a valid token, from no other site.
pub struct Admitted(pub Principal);

impl FromRequestParts<Arc<Shared>> for Admitted {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> Result<Self, Failure> {
        guard::check_site(shared, &parts.headers)?;
        let Ok(caller) = Caller::from_request_parts(parts, shared).await;
        caller.sign_in(shared).await.map(Self).map_err(Failure)
    }
}

/// The model that the path names, for a caller who may read it.
pub struct Found(pub Arc<Served>);

impl FromRequestParts<Arc<Shared>> for Found {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> Result<Self, Failure> {
        guard::check_site(shared, &parts.headers)?;
        let Ok(caller) = Caller::from_request_parts(parts, shared).await;
        let finder = &shared.inference.finder;
        let asked = (caller.token.as_ref().map(Secret::digest), parts.uri.path().to_owned());
        let size = finder.size(&shared.app).await?;
        if let Some(model) = finder.recall(size, &asked) {
            return Ok(Self(model));
        }
        let session = shared.session(caller.sign_in(shared).await.map_err(Failure)?);
        let wanted = wanted(parts).await?;
        let model = blocking(move || session.served(&wanted)).await?;
        finder.note(size, asked, &model);
        Ok(Self(model))
    }
}

async fn wanted(parts: &mut Parts) -> Result<ModelRef> {
    #[derive(Deserialize)]
    struct Named {
        name: String,
        version: Option<String>,
    }
    let Path(Named { name, version }) =
        Path::from_request_parts(parts, &()).await.or_fail(Code::InvalidInput, "cannot read the path")?;
    match version {
        None => name.parse(),
        Some(version) if name.contains('@') => {
            Err(Error::invalid(format!("{name:?} names a version, and so does /versions/{version}"))
                .hint("give one"))
        }
        Some(version) => format!("{name}@{version}").parse(),
    }
}
