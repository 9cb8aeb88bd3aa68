//! Checkpoints, proofs and keys, as the log gives them: nothing here checks them.

use graven_api::MAX_PAGE;
use graven_values::{Hash, Result};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::json;

use crate::Client;

/// An event with its inclusion proof. As JSON, the path is in hex.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proven {
    pub position: u64,
    /// Exactly the bytes that were hashed.
    pub body: String,
    #[serde(serialize_with = "write_path", deserialize_with = "read_path")]
    pub path: Vec<[u8; 32]>,
}

#[derive(Deserialize)]
pub struct Signed {
    pub note: String,
    /// The public key that signed it.
    pub key: String,
}

#[derive(Deserialize)]
pub struct PublicKey {
    pub key: String,
    /// A note that this key and the one before it both signed.
    pub handover: Option<String>,
}

pub fn handovers(keys: &[PublicKey]) -> Vec<&str> {
    keys.iter().filter_map(|key| key.handover.as_deref()).collect()
}

pub(crate) fn bytes(path: Vec<Hash>) -> Vec<[u8; 32]> {
    path.into_iter().map(|hash| hash.0).collect()
}

fn write_path<S: Serializer>(path: &[[u8; 32]], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(path.iter().copied().map(Hash))
}

fn read_path<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<[u8; 32]>, D::Error> {
    Vec::deserialize(from).map(bytes)
}

impl Client {
    /// The log as it is now, as a signed note.
    pub fn checkpoint(&self) -> Result<String> {
        Ok(self.signed_checkpoint()?.note)
    }

    /// The note and its key in one request, so that no rotation can come between them.
    pub fn signed_checkpoint(&self) -> Result<Signed> {
        self.ask("{ checkpoint { note key } }", json!({}), "/checkpoint")
    }

    pub fn verifier_key(&self) -> Result<String> {
        self.ask("{ verifierKey }", json!({}), "/verifierKey")
    }

    /// Every key that the log has had, oldest first.
    pub fn public_keys(&self) -> Result<Vec<PublicKey>> {
        self.ask("{ signingKeys { key handover } }", json!({}), "/signingKeys")
    }

    pub fn tree_size(&self) -> Result<u64> {
        self.ask("{ log { size } }", json!({}), "/log/size")
    }

    pub fn origin(&self) -> Result<String> {
        self.ask("{ logStanding { origin } }", json!({}), "/logStanding/origin")
    }

    /// Returns the new public key.
    pub fn rotate_key(&self, lost: bool) -> Result<String> {
        self.write("rotateSigningKey", [("lost", "Boolean!", lost.into())], "{ key }", "/key")
    }

    /// Proves each event to be in the log of `size` events, in the order asked.
    pub fn prove(&self, positions: &[u64], size: u64) -> Result<Vec<Proven>> {
        let query = "query($positions: [Long!]!, $size: Long!) {
            inclusionProofs(positions: $positions, size: $size) { position body path } }";
        let mut proven = vec![];
        for positions in positions.chunks(MAX_PAGE) {
            let variables = json!({"positions": positions, "size": size});
            proven.extend(self.ask::<Vec<Proven>>(query, variables, "/inclusionProofs")?);
        }
        Ok(proven)
    }

    pub fn consistency(&self, from: u64, to: u64) -> Result<Vec<[u8; 32]>> {
        let query = "query($from: Long!, $to: Long!) { consistencyProof(from: $from, to: $to) }";
        self.ask(query, json!({"from": from, "to": to}), "/consistencyProof").map(bytes)
    }
}
