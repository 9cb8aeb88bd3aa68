//! From a token to who is calling, with a limit on the wrong tokens that an address may send.

use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;
use std::sync::Arc;

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use graven_app::{Principal, Secret};
use graven_values::{Code, Error, Result};

use super::Shared;
use super::reply::{Refusal, blocking};

const FAILURES_A_MINUTE: NonZeroU32 = NonZeroU32::new(20).unwrap();
const BUCKETS: usize = 4096;

/// Addresses share a fixed number of buckets, so memory does not grow with them. Sharing one harms
/// nobody, since a valid token is never held up.
pub struct Failures {
    buckets: Vec<DefaultDirectRateLimiter>,
    hasher: RandomState,
}

impl Default for Failures {
    fn default() -> Self {
        let bucket = |_| RateLimiter::direct(Quota::per_minute(FAILURES_A_MINUTE));
        Self { buckets: (0..BUCKETS).map(bucket).collect(), hasher: RandomState::new() }
    }
}

impl Failures {
    /// Counts one. Past the limit, gives the seconds to wait.
    fn count(&self, peer: Option<IpAddr>) -> Option<u64> {
        // One IPv6 host commonly has a whole /64.
        let host = peer.map(|peer| match peer.to_canonical() {
            IpAddr::V4(address) => address.to_bits().into(),
            IpAddr::V6(address) => address.to_bits() >> 64,
        });
        let bucket = &self.buckets[self.hasher.hash_one(host) as usize % BUCKETS];
        bucket.check().err().map(|refused| refused.wait_time_from(bucket.clock().now()).as_secs() + 1)
    }
}

#[derive(Clone)]
pub struct Caller {
    peer: Option<IpAddr>,
    pub token: Option<Secret>,
}

pub struct Denial {
    pub error: Error,
    /// In seconds, for an address that is past the limit.
    pub retry_after: Option<u64>,
}

/// The token in `Bearer TOKEN`.
pub fn bearer(value: &str) -> Option<&str> {
    let (scheme, token) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let token = parts.headers.get(header::AUTHORIZATION).and_then(|value| bearer(value.to_str().ok()?));
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
        Ok(Self { peer, token: token.map(Secret::presented) })
    }
}

impl Caller {
    /// Blocks.
    pub fn principal(&self, shared: &Shared) -> Result<Principal> {
        match &self.token {
            Some(token) if token.digest() == shared.owner_digest => Ok(shared.options.owner.clone()),
            Some(token) => shared.app.authenticate(token),
            None => Err(Error::new(Code::Unauthenticated, "the server needs a token").hint(
                "set GRAVEN_TOKEN, or send `Authorization: Bearer TOKEN`; `graven token create` makes one",
            )),
        }
    }

    pub async fn identify(&self, shared: &Arc<Shared>) -> Result<Principal> {
        let (caller, shared) = (self.clone(), shared.clone());
        blocking(move || caller.principal(&shared)).await.map_err(|refusal| refusal.0)
    }

    /// `identify`, where a wrong token counts against the caller's address.
    pub async fn sign_in(&self, shared: &Arc<Shared>) -> Result<Principal, Denial> {
        self.identify(shared).await.map_err(|mut error| {
            let wrong = self.token.is_some() && error.code == Code::Unauthenticated;
            let retry_after = wrong.then(|| shared.failures.count(self.peer)).flatten();
            if retry_after.is_some() {
                error.message += ", and too many sign-ins from this address have failed";
            }
            Denial { error, retry_after }
        })
    }
}

impl IntoResponse for Denial {
    fn into_response(self) -> Response {
        self.worded(Refusal)
    }
}

impl Denial {
    pub fn worded<R: IntoResponse>(self, word: impl FnOnce(Error) -> R) -> Response {
        let (code, refusal) = (self.error.code, word(self.error));
        match self.retry_after {
            Some(seconds) => {
                (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, seconds.to_string())], refusal)
                    .into_response()
            }
            None if code == Code::Unauthenticated => {
                ([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
            }
            None => refusal.into_response(),
        }
    }
}
