//! Checks, without writing anything, that archives are whole and continue a log.

use std::collections::{BTreeMap, BTreeSet};

use graven_blocks::check_pack;
use graven_domain::{Event, Position};
use graven_store::{Head, Log};
use graven_values::{Error, Result};

use super::archive::Archive;
use super::{Identity, Ledger};

/// The log as it would be with the archives.
pub(super) struct Chain {
    pub head: Head,
    pub packs: Ledger,
}

/// What one archive holds.
struct Contents {
    /// The heads at those of the marks that it covers.
    heads: BTreeMap<Position, Head>,
    packs: Ledger,
}

impl Chain {
    /// The archives are sorted by their first position. Equal roots where an archive meets what came
    /// before it prove that all events up to there are equal, so no overlap is compared event by event.
    pub fn check(log: &Log, start: Head, archives: &[Archive]) -> Result<Self> {
        let marks = archives.iter().map(|archive| archive.manifest.last).chain([start.size]).collect();
        let mut chain = Self { head: start, packs: Ledger::default() };
        let mut heads = BTreeMap::new();
        for archive in archives {
            let Contents { heads: theirs, packs } = Contents::read(archive, &marks)?;
            if archive.manifest.since() > chain.head.size {
                return Err(gap(archive, chain.head.size));
            }
            let meeting = chain.head.size.min(archive.manifest.last);
            let ours =
                heads.get(&meeting).copied().map_or_else(|| log.edge(meeting).map(|edge| edge.head()), Ok)?;
            if theirs.get(&meeting) != Some(&ours) {
                return Err(diverged(archive, meeting));
            }
            heads.extend(theirs);
            chain.head = heads
                .last_key_value()
                .map(|(_, head)| *head)
                .filter(|head| head.size > start.size)
                .unwrap_or(start);
            chain.packs.merge(packs);
        }
        Ok(chain)
    }
}

impl Contents {
    fn read(archive: &Archive, marks: &BTreeSet<Position>) -> Result<Self> {
        let (manifest, mut edge) = (&archive.manifest, archive.edge_before()?);
        let (mut heads, mut packs) = (BTreeMap::from([(manifest.since(), edge.head())]), Ledger::default());
        // Damage can make an event look like one from a newer graven, so the root is judged first.
        let mut understood = Ok(());
        archive.bodies(|body| {
            let record = edge.push(body).map_err(|error| archive.unsound(error))?;
            if record.position == Position(1) && Identity::of(&record).ok() != Some(manifest.identity) {
                return Err(archive.unsound("its first event does not match its manifest"));
            }
            if marks.contains(&record.position) {
                heads.insert(record.position, edge.head());
            }
            if understood.is_ok() {
                understood = Event::decode(&record).and_then(|_| packs.follow(&record));
            }
            Ok(())
        })?;
        if edge.head().size != manifest.last || edge.head().root.to_string() != manifest.root {
            return Err(archive.unsound("its events do not give the root in its manifest"));
        }
        understood?;
        for id in packs.owned.keys() {
            check_pack(&archive.pack(*id)?).map_err(|error| archive.unsound(format!("{id}: {error}")))?;
        }
        Ok(Self { heads, packs })
    }
}

fn gap(archive: &Archive, reached: Position) -> Error {
    let (name, first) = (archive.name(), archive.manifest.first);
    Error::invalid(format!(
        "there is a gap: {name} starts at position {first}, and the log would end at {reached}"
    ))
    .hint(format!("name the earlier archives too, or export again with --since {reached}"))
}

fn diverged(archive: &Archive, by: Position) -> Error {
    Error::invalid(format!("{} and the log have diverged: their first {by} events differ", archive.name()))
        .hint("two copies of this log were written to, and cannot be merged; import a whole export into a new home")
}
