//! Checkpoints, proofs and keys. Hashes are in hex, and a path starts at the bottom of the tree.

use async_graphql::{Context, Object, SimpleObject};
use graven_app::PublicKey;
use graven_domain::Position;
use graven_values::{Hash, Result};

use super::list::{cost, page_size};
use super::scalar::Long;
use super::session;
use super::write::{self, Started, WriteOptions};

#[derive(SimpleObject)]
struct SignedCheckpoint {
    /// A C2SP checkpoint, as a signed note.
    note: String,
    /// The public key that signed it.
    key: String,
}

#[derive(SimpleObject)]
struct SigningKey {
    /// Of the event that made it the log's key.
    position: Long,
    key: String,
    /// A note that this key and the one before it both signed.
    handover: Option<String>,
}

#[derive(SimpleObject)]
struct InclusionProof {
    position: Long,
    /// Exactly the text that was hashed.
    body: String,
    /// In hex, from the leaf's sibling upwards.
    path: Vec<String>,
}

#[derive(SimpleObject)]
struct LogStanding {
    origin: String,
    size: Long,
    root: String,
    /// Those three as a signed note, if the log has a key and this node holds it.
    note: Option<String>,
    keys: Vec<SigningKey>,
    /// The consistency proof from `since`, if the log has reached that size.
    path: Option<Vec<String>>,
}

impl From<PublicKey> for SigningKey {
    fn from(PublicKey { position, key, handover }: PublicKey) -> Self {
        Self { position: position.into(), key, handover }
    }
}

fn texts(path: Vec<impl ToString>) -> Vec<String> {
    path.iter().map(ToString::to_string).collect()
}

#[derive(Default)]
pub struct ProofQuery;

#[Object]
impl ProofQuery {
    /// Signs the log as it is now, first making a key if the log has none.
    #[graphql(complexity = 1000)]
    async fn checkpoint(&self, ctx: &Context<'_>) -> Result<SignedCheckpoint> {
        let (note, key) = session(ctx).checkpoint()?;
        Ok(SignedCheckpoint { note, key })
    }

    /// The public key that signs checkpoints now, made if the log has none.
    async fn verifier_key(&self, ctx: &Context<'_>) -> Result<String> {
        session(ctx).verifier_key()
    }

    /// Every key that the log has had, oldest first.
    async fn signing_keys(&self, ctx: &Context<'_>) -> Result<Vec<SigningKey>> {
        Ok(session(ctx).public_keys()?.into_iter().map(Into::into).collect())
    }

    /// All that a client needs to check the log against what it saw when there were `since` events.
    #[graphql(complexity = 1000)]
    async fn log_standing(&self, ctx: &Context<'_>, since: Option<Long>) -> Result<LogStanding> {
        let standing = session(ctx).standing(since.map(Long::unsigned).transpose()?)?;
        Ok(LogStanding {
            origin: standing.head.origin,
            size: standing.head.size.into(),
            root: Hash(standing.head.root).to_string(),
            note: standing.note,
            keys: standing.keys.into_iter().map(Into::into).collect(),
            path: standing.path.map(texts),
        })
    }

    /// RFC 9162 proofs that up to 1,000 events are in the log of `size` events.
    #[graphql(complexity = "cost(positions.len().try_into().ok(), 100)")]
    async fn inclusion_proofs(
        &self,
        ctx: &Context<'_>,
        positions: Vec<Long>,
        size: Long,
    ) -> Result<Vec<InclusionProof>> {
        page_size(positions.len().try_into().unwrap_or(u32::MAX))?;
        let positions: Vec<_> =
            positions.into_iter().map(|at| at.unsigned().map(Position)).collect::<Result<_>>()?;
        let proofs = session(ctx).inclusion(&positions, size.unsigned()?)?.into_iter();
        Ok(proofs
            .map(|one| InclusionProof {
                position: one.position.into(),
                body: one.body,
                path: texts(one.path),
            })
            .collect())
    }

    /// The RFC 9162 proof, in hex, that the log of `from` events is the start of the log of `to` events.
    #[graphql(complexity = 100)]
    async fn consistency_proof(&self, ctx: &Context<'_>, from: Long, to: Long) -> Result<Vec<String>> {
        session(ctx).consistency(from.unsigned()?, to.unsigned()?).map(texts)
    }
}

#[derive(Default)]
pub struct ProofMutation;

#[Object]
impl ProofMutation {
    /// Signs with a new key from now on. With `lost`, goes on even if the old key cannot vouch for it.
    async fn rotate_signing_key(
        &self,
        ctx: &Context<'_>,
        #[graphql(default)] lost: bool,
        options: Option<WriteOptions>,
    ) -> Result<Started> {
        Ok(session(ctx).rotate_key(lost, &write::options(options)?)?.into())
    }
}
