//! An event as a row of `events`: its body, and the columns that follow from the body.

use graven_domain::{Position, Record};
use graven_values::{Error, Result};
use sha2::{Digest, Sha256};

use crate::database::Cell;
use crate::tree::{Tree, TreeHash};

pub(crate) const COLUMNS: &str = "position, stream, version, key, hash, nodes, body";
/// The number of those columns. No query selects more.
pub(crate) const WIDTH: usize = 7;

/// Leaves room in an entry of a PostgreSQL index.
const MAX_NAME_BYTES: usize = 2000;

pub(crate) type KeyDigest = [u8; 32];

/// Scopes an idempotency key to its actor, in a form that is short and safe to index.
pub(crate) fn key_digest(actor: &str, key: &Option<String>) -> Option<KeyDigest> {
    let (key, length) = (key.as_ref()?, (actor.len() as u64).to_be_bytes());
    Some(Sha256::new().chain_update(length).chain_update(actor).chain_update(key).finalize().into())
}

/// Refuses a name that one of the back ends could not index.
pub(crate) fn check_name(what: &str, name: &str) -> Result<()> {
    if name.len() > MAX_NAME_BYTES || name.contains('\0') {
        let start: String = name.chars().take(40).collect();
        return Err(Error::invalid(format!("the {what} that starts {start:?} cannot be stored"))
            .hint(format!("use at most {MAX_NAME_BYTES} bytes, and no NUL")));
    }
    Ok(())
}

pub(crate) struct NewRow {
    position: Position,
    stream: String,
    version: u64,
    key: Option<KeyDigest>,
    hash: TreeHash,
    nodes: Option<Vec<u8>>,
    body: Vec<u8>,
}

impl NewRow {
    /// The row for a record with this JSON, whose leaf it adds to the tree.
    pub fn new(record: &Record, body: Vec<u8>, tree: &mut Tree) -> Self {
        let Record { position, version, .. } = *record;
        let (key, hash) = (key_digest(&record.actor, &record.key), TreeHash::leaf(&body));
        Self { position, stream: record.stream.clone(), version, key, hash, nodes: tree.push(hash), body }
    }

    /// In the order of `COLUMNS`.
    pub fn cells(&self) -> [Cell<'_>; WIDTH] {
        [
            Cell::int(self.position.0),
            Cell::text(&self.stream),
            Cell::int(self.version),
            Cell::optional(self.key.as_ref().map(|key| &key[..])),
            Cell::Blob(&self.hash.0),
            Cell::optional(self.nodes.as_deref()),
            Cell::Blob(&self.body),
        ]
    }
}

/// Reads a row of `position, hash, body`, if the body is the one that was hashed for that position.
pub(crate) fn checked(cells: &[Cell]) -> Result<(Record, TreeHash)> {
    let position = position(cells);
    let [_, Cell::Blob(stored), Cell::Blob(body)] = *cells else {
        return Err(damaged(position, "is not stored as bytes"));
    };
    let hash = TreeHash::leaf(body);
    if hash.0 != stored {
        return Err(damaged(position, "does not match its hash"));
    }
    match serde_json::from_slice::<Record>(body) {
        Ok(record) if record.position == position => Ok((record, hash)),
        Ok(record) => Err(damaged(position, &format!("was written at position {}", record.position))),
        Err(cause) => Err(damaged(position, &format!("is not a record ({cause})"))),
    }
}

/// The position in a row's first column, or 0, where no event is, if it holds none.
pub(crate) fn position(cells: &[Cell]) -> Position {
    match cells.first() {
        Some(&Cell::Int(position)) => Position(position.try_into().unwrap_or(0)),
        _ => Position(0),
    }
}

pub(crate) fn damaged(position: Position, how: &str) -> Error {
    corrupt(format!("the event at position {position} {how}"))
}

pub(crate) fn corrupt(message: impl Into<String>) -> Error {
    Error::corrupt(message).hint("run `graven audit verify`, and restore the log from a backup")
}
