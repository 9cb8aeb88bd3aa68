//! A check of the whole log that trusts no stored value: all are recomputed from the bodies.

use std::borrow::Cow;

use graven_domain::Position;
use graven_values::{Code, Error, Result};
use serde::Deserialize;

use crate::database::Cell;
use crate::row::{self, COLUMNS, key_digest};
use crate::tree::{STORED_HEIGHT, Tree, TreeHash};
use crate::{Log, read};

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// How many events were read and found sound in themselves.
    pub events: u64,
    /// The root over those events.
    pub root: TreeHash,
    pub fault: Option<Fault>,
}

/// The first thing found wrong.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub position: Position,
    pub reason: String,
}

/// The fields of a record that columns repeat.
#[derive(Deserialize)]
struct Indexed<'a> {
    position: u64,
    #[serde(borrow)]
    stream: Cow<'a, str>,
    version: u64,
    #[serde(borrow)]
    actor: Cow<'a, str>,
    key: Option<String>,
}

/// The head, and the outermost positions that had rows at the same moment.
struct Extent {
    head: Result<Tree>,
    first: Option<i64>,
    last: i64,
}

impl Log {
    /// Checks every event that the log held when the call began. Others may append meanwhile.
    pub fn verify(&self) -> Result<Verdict> {
        let mut tree = Tree::default();
        let fault = self.find_fault(&self.extent()?, &mut tree)?;
        Ok(Verdict { events: tree.size(), root: tree.head().root, fault })
    }

    fn extent(&self) -> Result<Extent> {
        // One statement, so that all four come from one snapshot.
        let sql = "SELECT size, peaks, (SELECT min(position) FROM events), (SELECT max(position) FROM events) \
                   FROM (SELECT 1) AS always LEFT JOIN head ON true";
        self.pool.with(|connection| {
            let (mut first, mut last) = (None, 0);
            let head = read::tree(|visit| {
                connection.query(sql, &[], &mut |cells| {
                    if let [_, _, Cell::Int(least), Cell::Int(most)] = *cells {
                        (first, last) = (Some(least), most);
                    }
                    visit(cells)
                })
            });
            match head {
                Err(error) if error.code != Code::Corrupt => Err(error),
                head => Ok(Extent { head, first, last }),
            }
        })
    }

    fn find_fault(&self, extent: &Extent, tree: &mut Tree) -> Result<Option<Fault>> {
        let size = extent.head.as_ref().map_or(extent.last.max(0).unsigned_abs(), Tree::size);
        while tree.size() < size {
            match self.check_page(tree, size.min(tree.size() + 4 * read::PAGE as u64)) {
                Err(error) if error.code == Code::Corrupt => {
                    return Ok(fault(tree.size() + 1, error.message));
                }
                outcome => outcome?,
            }
        }
        Ok(match &extent.head {
            Err(error) => fault(size, &error.message),
            Ok(_) if extent.first.is_some_and(|first| first < 1) => {
                fault(0, "a row stands before the first event")
            }
            Ok(_) if extent.last.unsigned_abs() > size => fault(size + 1, "the log goes on past its head"),
            Ok(head) if head != tree => {
                fault(size, "the events do not give the head's root: it or a recent event was rewritten")
            }
            Ok(_) => None,
        })
    }

    /// Grows the tree to `last` leaves. A `Code::Corrupt` error is about the leaf that would be next.
    fn check_page(&self, tree: &mut Tree, last: u64) -> Result<()> {
        let sql =
            format!("SELECT {COLUMNS} FROM events WHERE position > $1 AND position <= $2 ORDER BY position");
        self.pool.with(|connection| {
            let range = [Cell::int(tree.size()), Cell::int(last)];
            connection.query(&sql, &range, &mut |cells| check_row(cells, tree).map_err(Error::corrupt))
        })?;
        if tree.size() < last { Err(Error::corrupt(MISSING)) } else { Ok(()) }
    }
}

const MISSING: &str = "the event is missing";

fn fault(position: u64, reason: impl Into<String>) -> Option<Fault> {
    Some(Fault { position: Position(position), reason: reason.into() })
}

/// Adds the row's leaf to the tree if the row is the next one and is sound.
fn check_row(cells: &[Cell], tree: &mut Tree) -> Result<(), String> {
    let position = tree.size() + 1;
    if row::position(cells).0 != position {
        return Err(MISSING.into());
    }
    let [_, stream, version, key, hash, nodes, Cell::Blob(body)] = *cells else {
        return Err("the body is not stored as bytes".into());
    };
    let leaf = TreeHash::leaf(body);
    if hash != Cell::Blob(&leaf.0) {
        return Err("the body does not match its hash".into());
    }
    let record: Indexed =
        serde_json::from_slice(body).map_err(|cause| format!("the body is not a record: {cause}"))?;
    if record.position != position {
        return Err(format!("the event here was written at position {}", record.position));
    }
    let digest = key_digest(&record.actor, &record.key);
    let columns = [
        ("stream", stream, Cell::text(&record.stream)),
        ("version", version, Cell::int(record.version)),
        ("key", key, Cell::optional(digest.as_ref().map(|digest| &digest[..]))),
    ];
    match columns.iter().find(|(_, stored, right)| stored != right) {
        Some((column, ..)) => Err(format!("the {column} column does not match the body")),
        None => grow(tree, leaf, nodes),
    }
}

/// Adds a leaf to the tree if the subtrees that it completes have the stored roots.
fn grow(tree: &mut Tree, leaf: TreeHash, stored: Cell) -> Result<(), String> {
    const SPAN: u64 = 1 << STORED_HEIGHT;
    let position = tree.size() + 1;
    if !position.is_multiple_of(SPAN) {
        if stored != Cell::Null {
            return Err("the nodes column holds hashes where no subtree ends".into());
        }
        tree.push(leaf);
        return Ok(());
    }
    let mut grown = tree.clone();
    if Cell::optional(grown.push(leaf).as_deref()) != stored {
        let from = position - SPAN + 1;
        return Err(format!("the tree's hashes here were changed, or an event from {from} on was rewritten"));
    }
    *tree = grown;
    Ok(())
}
