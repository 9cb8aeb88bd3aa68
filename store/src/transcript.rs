//! Copies events from one log to another byte for byte, so that the two have the same root.

use graven_domain::{Position, Record};
use graven_values::{Code, Error, OrFail, Result};

use crate::database::Cell;
use crate::read::{self, PAGE};
use crate::row::{self, NewRow, check_name, corrupt, damaged};
use crate::tree::{Head, Tree, TreeHash};
use crate::{Log, MAX_EVENT_BYTES};

/// Rows are inserted once there are `PAGE` of them, or this many bytes.
const BATCH_BYTES: usize = 8 << 20;

/// The right edge of a log's tree: all that is needed to follow the root as events are added.
#[derive(Clone)]
pub struct Edge(Tree);

impl Edge {
    pub fn new(size: Position, peaks: &[u8]) -> Option<Self> {
        Tree::from_peaks(size.0, peaks).map(Self)
    }

    /// The roots of the perfect subtrees that cover the log, largest first.
    pub fn peaks(&self) -> &[u8] {
        self.0.peaks()
    }

    pub fn head(&self) -> Head {
        self.0.head()
    }

    /// Adds a body, if it is a record of the next position.
    pub fn push(&mut self, body: &[u8]) -> Result<Record> {
        let record = next_record(&self.0, body)?;
        self.0.push(TreeHash::leaf(body));
        Ok(record)
    }
}

fn next_record(tree: &Tree, body: &[u8]) -> Result<Record> {
    let position = tree.size().saturating_add(1);
    let doing = format_args!("the event at position {position} is not a record");
    let record: Record = serde_json::from_slice(body).or_fail(Code::Corrupt, doing)?;
    if record.position.0 != position || body.len() > MAX_EVENT_BYTES {
        return Err(Error::corrupt(format!("the event at position {position} is missing or too large")));
    }
    check_name("stream", &record.stream).map(|()| record)
}

impl Log {
    /// The edge as it was at a size that the log has reached.
    pub fn edge(&self, size: Position) -> Result<Edge> {
        self.pool.with(|connection| connection.tree_at(size.0)).map(Edge)
    }

    /// Shows each event past the edge with its exact body, and moves the edge to the head that the log
    /// had when the call began. A head never lies inside an append.
    pub fn follow(&self, edge: &mut Edge, mut visit: impl FnMut(&Record, &[u8]) -> Result<()>) -> Result<()> {
        let (head, tree) = (self.head()?, &mut edge.0);
        while tree.size() < head.size.0 {
            let last = head.size.0.min(tree.size() + PAGE as u64);
            self.pool.with(|connection| {
                connection.query(read::RANGE, &[Cell::int(tree.size()), Cell::int(last)], &mut |cells| {
                    let (record, leaf) = row::checked(cells)?;
                    if let [_, _, Cell::Blob(body)] = *cells
                        && record.position.0 == tree.size() + 1
                    {
                        visit(&record, body)?;
                        tree.push(leaf);
                    }
                    Ok(())
                })
            })?;
            if tree.size() < last {
                return Err(damaged(Position(tree.size() + 1), "is missing"));
            }
        }
        if tree.head() == head { Ok(()) } else { Err(corrupt("the log's events do not give its root")) }
    }

    /// Takes the log from one head to another with the bodies that `feed` hands over, in one transaction.
    /// Nothing is written unless the log is at `from` and the bodies lead to `to`.
    pub fn transcribe(
        &self,
        from: Head,
        to: Head,
        feed: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        // On a failure the connection is dropped, which rolls back.
        let mut connection = self.database.connect()?;
        let mut tree = read::tree(|visit| connection.lock_head(visit))?;
        if tree.head() != from {
            return Err(Error::conflict("the log was written to during the import")
                .hint("stop what writes to it, and import again"));
        }
        let (mut rows, mut bytes) = (Vec::new(), 0);
        feed(&mut |body| {
            rows.push(NewRow::new(&next_record(&tree, body)?, body.to_vec(), &mut tree));
            bytes += body.len();
            if rows.len() >= PAGE || bytes >= BATCH_BYTES {
                connection.insert(&rows)?;
                rows.clear();
                bytes = 0;
            }
            Ok(())
        })?;
        if tree.head() != to {
            return Err(Error::corrupt("the imported events do not give the root that was checked"));
        }
        connection.commit(&rows, &tree)
    }
}
