//! A log's state at one moment, and what proofs can show against it.

use graven_values::Result;
use signed_note::Note;
use tlog_tiles::{Hash, check_record, check_tree, record_hash};

use crate::note;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// Names the log.
    pub origin: String,
    pub size: u64,
    pub root: [u8; 32],
}

impl Checkpoint {
    /// Fails with `Code::Rejected` unless that key signed the note.
    pub fn open(note: &str, verifier_key: &str) -> Result<Self> {
        let note = note::parse(note)?;
        note::verify(&note, verifier_key)?;
        Self::read(&note)
    }

    /// What the note says, whoever signed it.
    pub fn claimed(note: &str) -> Result<Self> {
        Self::read(&note::parse(note)?)
    }

    fn read(note: &Note) -> Result<Self> {
        let read = tlog_tiles::Checkpoint::from_bytes(note.text()).map_err(|_| note::malformed())?;
        Ok(Self { origin: read.origin().to_owned(), size: read.size(), root: read.hash().0 })
    }

    pub(crate) fn text(&self) -> String {
        format!("{}\n{}\n{}\n", self.origin, self.size, Hash(self.root))
    }

    /// Whether the path proves that the event at this position, counted from 1, has this body.
    pub fn includes(&self, position: u64, body: &[u8], path: &[[u8; 32]]) -> bool {
        position.checked_sub(1).is_some_and(|leaf| {
            check_record(&hashes(path), self.size, Hash(self.root), leaf, record_hash(body)).is_ok()
        })
    }

    /// Whether the path proves that this is the `earlier` log, with nothing but events added.
    pub fn extends(&self, earlier: &Self, path: &[[u8; 32]]) -> bool {
        self.origin == earlier.origin
            && check_tree(&hashes(path), self.size, Hash(self.root), earlier.size, Hash(earlier.root)).is_ok()
    }
}

fn hashes(path: &[[u8; 32]]) -> Vec<Hash> {
    path.iter().copied().map(Hash).collect()
}
