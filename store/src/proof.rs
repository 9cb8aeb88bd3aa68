//! The proofs of RFC 9162, sections 2.1.3 and 2.1.4, from the stored roots of subtrees. A proof reads
//! one row for each large subtree on its path, and at most 32 rows for the small ones.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Range, RangeInclusive};

use graven_domain::Position;
use graven_values::{Error, Result};

use crate::Log;
use crate::database::{Cell, Connection};
use crate::row::{self, damaged};
use crate::tree::{STORED_HEIGHT, Tree, TreeHash};

/// An event, and the hashes that lead from it to the root.
pub struct Inclusion {
    pub position: Position,
    /// Exactly the bytes that were hashed.
    pub body: String,
    pub path: Vec<TreeHash>,
}

/// The leaves below one node of the tree, counted from 0.
type Span = Range<u64>;

impl Log {
    /// The log as it was at this size, which it must have reached.
    pub fn head_at(&self, size: Position) -> Result<crate::Head> {
        self.pool.with(|connection| Ok(connection.tree_at(size.0)?.head()))
    }

    /// Proves each event to be in the log as it was when it had `size` events.
    pub fn inclusion(&self, positions: &[Position], size: u64) -> Result<Vec<Inclusion>> {
        if let Some(outside) = positions.iter().find(|position| !(1..=size).contains(&position.0)) {
            return Err(Error::not_found(format!(
                "there is no position {outside} in a log of {size} events"
            ))
            .hint("positions start at 1"));
        }
        self.pool.with(|connection| {
            connection.reached(size)?;
            let paths: Vec<_> = positions.iter().map(|at| inclusion_path(at.0 - 1, size)).collect();
            let nodes = Nodes::read(connection, paths.iter().flatten())?;
            let bodies = connection.bodies(positions)?;
            let prove = |(&position, path): (&Position, &Vec<Span>)| {
                let body = bodies.get(&position).cloned().ok_or_else(|| damaged(position, "is missing"))?;
                Ok(Inclusion { position, body, path: nodes.roots(path)? })
            };
            positions.iter().zip(&paths).map(prove).collect()
        })
    }

    /// Proves the log of `from` events to be the start of the log of `to` events.
    pub fn consistency(&self, from: u64, to: u64) -> Result<Vec<TreeHash>> {
        if !(1..=to).contains(&from) {
            return Err(Error::invalid(format!("there is no proof from {from} events to {to}"))
                .hint("the earlier size is at least 1, and at most the later one"));
        }
        self.pool.with(|connection| {
            connection.reached(to)?;
            let path = consistency_path(from, to);
            Nodes::read(connection, path.iter())?.roots(&path)
        })
    }
}

impl dyn Connection + '_ {
    pub fn tree_at(&mut self, size: u64) -> Result<Tree> {
        Nodes::read(self, [&(0..size)].into_iter())?.tree(&(0..size))
    }

    fn reached(&mut self, size: u64) -> Result<()> {
        match self.tree()?.size() {
            has if has < size => Err(Error::not_found(format!("the log has {has} events, not {size}"))),
            _ => Ok(()),
        }
    }

    fn bodies(&mut self, positions: &[Position]) -> Result<HashMap<Position, String>> {
        let values: Vec<_> = positions.iter().map(|position| Cell::int(position.0)).collect();
        let mut bodies = HashMap::new();
        self.query_any("SELECT position, hash, body FROM events WHERE position", &values, &mut |cells| {
            if let ((record, _), [_, _, Cell::Blob(body)]) = (row::checked(cells)?, cells) {
                bodies.insert(record.position, String::from_utf8_lossy(body).into_owned());
            }
            Ok(())
        })?;
        Ok(bodies)
    }
}

/// Moves down to the child that holds the leaf, and returns the other child.
fn descend(span: &mut Span, leaf: u64) -> Span {
    let middle = span.start + (1 << (span.end - span.start - 1).ilog2());
    let (left, right) = (span.start..middle, middle..span.end);
    let sibling;
    (*span, sibling) = if leaf < middle { (left, right) } else { (right, left) };
    sibling
}

fn inclusion_path(leaf: u64, size: u64) -> Vec<Span> {
    let (mut span, mut path) = (0..size, vec![]);
    while span.end - span.start > 1 {
        path.push(descend(&mut span, leaf));
    }
    path.reverse();
    path
}

fn consistency_path(from: u64, to: u64) -> Vec<Span> {
    let (mut span, mut path) = (0..to, vec![]);
    while span.end != from {
        path.push(descend(&mut span, from - 1));
    }
    // A span from 0 is the whole of the earlier tree, whose root the verifier has.
    path.extend((span.start > 0).then_some(span));
    path.reverse();
    path
}

/// Where a span's hashes are: its large perfect subtrees, each as a last position and a height,
/// and then the positions of the leaves that remain.
fn parts(span: &Span) -> (Vec<(u64, u32)>, RangeInclusive<u64>) {
    let (mut reached, mut stored) = (span.start, vec![]);
    while span.end - reached >= 1 << STORED_HEIGHT {
        let height = (span.end - reached).ilog2();
        reached += 1 << height;
        stored.push((reached, height));
    }
    (stored, reached + 1..=span.end)
}

/// Stored hashes, by the position at which their subtree ends and its height.
struct Nodes(HashMap<(u64, u32), TreeHash>);

impl Nodes {
    fn read<'a>(connection: &mut dyn Connection, spans: impl Iterator<Item = &'a Span>) -> Result<Self> {
        let mut rows = BTreeSet::new();
        for (stored, leaves) in spans.map(parts) {
            rows.extend(stored.into_iter().map(|(last, _)| last).chain(leaves));
        }
        let values: Vec<_> = rows.into_iter().map(Cell::int).collect();
        let mut nodes = HashMap::new();
        connection.query_any(
            "SELECT position, hash, nodes FROM events WHERE position",
            &values,
            &mut |cells| {
                for (cell, lowest) in cells.iter().skip(1).zip([0, STORED_HEIGHT]) {
                    let Cell::Blob(bytes) = cell else { continue };
                    for (hash, height) in bytes.as_chunks().0.iter().zip(lowest..) {
                        nodes.insert((row::position(cells).0, height), TreeHash(*hash));
                    }
                }
                Ok(())
            },
        )?;
        Ok(Self(nodes))
    }

    fn roots(&self, path: &[Span]) -> Result<Vec<TreeHash>> {
        path.iter().map(|span| self.root(span)).collect()
    }

    fn root(&self, span: &Span) -> Result<TreeHash> {
        self.tree(span).map(|tree| tree.head().root)
    }

    fn tree(&self, span: &Span) -> Result<Tree> {
        let node = |last, height| {
            let found = self.0.get(&(last, height)).copied();
            found.ok_or_else(|| damaged(Position(last), "is missing, or its hashes are"))
        };
        let (stored, leaves) = parts(span);
        let mut tree = Tree::default();
        for (last, height) in stored {
            tree.graft(node(last, height)?, height);
        }
        for position in leaves {
            tree.push(node(position, 0)?);
        }
        Ok(tree)
    }
}
