//! An Ed25519 private key, and the two things that it signs.

use base64::prelude::{BASE64_STANDARD, Engine};
use graven_values::{Code, OrFail, Result};
use signed_note::{Note, Signer, StandardSigner, key_id, new_ed25519_verifier_key};

use crate::{Checkpoint, handover};

const PREFIX: &str = "PRIVATE+KEY+";
/// The byte before a key that names its algorithm.
const ED25519: u8 = 1;

/// It has no `Debug` or `Display`, so that it cannot slip into a trace.
pub struct SigningKey {
    name: String,
    key: ed25519_dalek::SigningKey,
}

impl SigningKey {
    /// The seed must be random and secret.
    pub fn new(name: &str, seed: &[u8; 32]) -> Self {
        Self { name: name.to_owned(), key: ed25519_dalek::SigningKey::from_bytes(seed) }
    }

    /// Reads what `reveal` wrote.
    pub fn parse(text: &str) -> Option<Self> {
        let (name, rest) = text.strip_prefix(PREFIX)?.split_once('+')?;
        let bytes = BASE64_STANDARD.decode(rest.split_once('+')?.1).ok()?;
        let key = Self::new(name, bytes.strip_prefix(&[ED25519])?.try_into().ok()?);
        (key.reveal() == text).then_some(key)
    }

    pub fn reveal(&self) -> String {
        let tagged = |key: &[u8; 32]| [&[ED25519], &key[..]].concat();
        let id = key_id(&self.name, &tagged(self.key.verifying_key().as_bytes()));
        format!("{PREFIX}{}+{id:08x}+{}", self.name, BASE64_STANDARD.encode(tagged(self.key.as_bytes())))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The public key, as `NAME+ID+BASE64`.
    pub fn verifier_key(&self) -> String {
        new_ed25519_verifier_key(&self.name, &self.key.verifying_key())
    }

    pub fn sign(&self, checkpoint: &Checkpoint) -> Result<String> {
        signed(&checkpoint.text(), &[self])
    }

    pub fn hand_over(&self, new: &Self) -> Result<String> {
        signed(&handover::text(&self.verifier_key(), &new.verifier_key()), &[self, new])
    }
}

fn signed(text: &str, keys: &[&SigningKey]) -> Result<String> {
    let doing = "cannot sign";
    let mut note = Note::new(text.as_bytes(), &[]).or_fail(Code::Internal, doing)?;
    for key in keys {
        let signer = StandardSigner::new(&key.reveal()).or_fail(Code::Internal, doing)?;
        note.add_sigs(&[&signer as &dyn Signer]).or_fail(Code::Internal, doing)?;
    }
    String::from_utf8(note.to_bytes()).or_fail(Code::Internal, doing)
}
