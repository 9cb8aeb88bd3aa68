//! Sets a key once even on a service that ignores a put's condition, as older Ceph and MinIO do.
//!
//! A writer stores a claim and then lists the claims. Of two that overlap, the later sees the other's,
//! so one that sees only its own is alone. The others withdraw, and try again after a random pause.

use std::thread;
use std::time::{Duration, Instant, SystemTime};

use graven_blocks::Bytes;
use graven_values::{Error, Result};
use object_store::path::Path as Key;

use super::Bucket;
use crate::blobs::{Objects, unless_missing};

/// A claim that is this much older than ours, by the service's clock, is of a process that died.
const STALE: Duration = Duration::from_secs(60);

pub(super) fn create_alone(bucket: &Bucket, key: &Key, bytes: Bytes) -> Result<Bytes> {
    let claims: Key = Key::from("claims").parts().chain(key.parts()).collect();
    let began = Instant::now();
    while began.elapsed() < 2 * STALE {
        if let Some(standing) = unless_missing(bucket.get(key))? {
            return Ok(standing);
        }
        let (tried, ours) = (Instant::now(), claims.clone().join(rand::random::<u128>().to_string()));
        bucket.create(&ours, Bytes::new())?;
        let created = is_alone(bucket, &claims, &ours)
            .and_then(|alone| alone.then(|| bucket.create(key, bytes.clone())).transpose());
        let withdrawn = unless_missing(bucket.delete(&ours));
        match (created?, withdrawn?) {
            (Some(standing), _) => return Ok(standing),
            (None, _) => thread::sleep(tried.elapsed().mul_f64(rand::random_range(0.0..8.0)).min(STALE / 20)),
        }
    }
    Err(Error::unavailable(format!("{}: others keep claiming it", bucket.doing("write", key)))
        .hint("try again"))
}

fn is_alone(bucket: &Bucket, claims: &Key, ours: &Key) -> Result<bool> {
    let (ours, others): (Vec<_>, Vec<_>) =
        bucket.list(claims)?.into_iter().partition(|claim| claim.location == *ours);
    let made = |claim: &object_store::ObjectMeta| SystemTime::from(claim.last_modified);
    Ok(ours.first().is_some_and(|ours| others.iter().all(|other| made(other) + STALE < made(ours))))
}
