//! Writes an archive while others go on writing to the log.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use graven_blocks::{Bytes, Packs, check_pack};
use graven_domain::Position;
use graven_values::{Code, Error, Hash, PackId, Result};

use super::archive::{Archive, Archiver, FORMAT, Manifest};
use super::{Backup, Copied, Identity, Ledger};
use crate::open::{LOG_MARKER, mismatch};

impl Backup {
    /// Writes the events after `since`, and the packs that they add and do not retire.
    pub fn export(&self, since: Position, out: impl Write) -> Result<Copied> {
        let identity = self.exportable(since)?;
        let before = self.log.edge(since)?;
        let (mut archiver, mut edge, mut ledger) = (Archiver::new(out), before.clone(), Ledger::default());
        let (mut packs, mut gone, mut bytes) = (BTreeMap::new(), Vec::new(), 0);
        // A pack is deleted only after the event that retires it. So when one is gone, the archive's
        // end moves forward to take in that event, and whatever else has come meanwhile.
        loop {
            self.log.follow(&mut edge, |record, body| {
                bytes += body.len() as u64;
                ledger.follow(record).and_then(|()| archiver.event(record.position, body))
            })?;
            if let Some(lost) = gone.drain(..).find(|id| ledger.owned.contains_key(id)) {
                return Err(damaged(lost, "it is missing"));
            }
            let wanted: Vec<_> = ledger.owned.keys().filter(|id| !packs.contains_key(*id)).copied().collect();
            for id in wanted {
                let Some(pack) = self.sound_pack(id)? else {
                    gone.push(id);
                    continue;
                };
                archiver.pack(id, &pack)?;
                packs.insert(id, Hash::of(&pack));
                bytes += pack.len() as u64;
            }
            if gone.is_empty() {
                break;
            }
        }
        packs.retain(|id, _| ledger.owned.contains_key(id));
        let (last, root) = (edge.head().size, edge.head().root.to_string());
        let copied =
            Copied { events: last.0 - since.0, packs: packs.len() as u64, bytes, last, root: root.clone() };
        let (root_before, edge_before) = (before.head().root.to_string(), hex::encode(before.peaks()));
        let first = Position(since.0 + 1);
        let manifest =
            Manifest { format: FORMAT, identity, first, last, root_before, edge_before, root, packs };
        archiver.finish(&manifest).map(|()| copied)
    }

    /// Whether the file is an archive all of whose events an export after `since` would hold too.
    pub fn supersedes(&self, file: &Path, since: Position) -> Result<bool> {
        let Ok(Archive { manifest, .. }) = Archive::open(file) else { return Ok(false) };
        Ok(since <= manifest.since()
            && manifest.last <= self.log.size()?
            && self.log.edge(manifest.last)?.head().root.to_string() == manifest.root)
    }

    fn exportable(&self, since: Position) -> Result<Identity> {
        let identity = self.identity()?.ok_or_else(|| {
            Error::invalid("there is no log here to export")
                .hint("name its home with --home, or its database with GRAVEN_DATABASE_URL")
        })?;
        if self.blobs.marker(LOG_MARKER)? != Some(identity.log.to_string()) {
            return Err(mismatch());
        }
        match self.log.size()? {
            size if size < since => {
                Err(Error::invalid(format!("the log ends at position {size}, before {since}"))
                    .hint("give --since the last position of an earlier export of this log"))
            }
            _ => Ok(identity),
        }
    }

    /// None if it is gone.
    fn sound_pack(&self, id: PackId) -> Result<Option<Bytes>> {
        match self.blobs.size(id).and_then(|size| self.blobs.read(id, 0..size)) {
            Err(error) if error.code == Code::NotFound => Ok(None),
            Err(error) => Err(error),
            Ok(pack) => check_pack(&pack).map(|()| Some(pack)).map_err(|error| damaged(id, &error.message)),
        }
    }
}

fn damaged(id: PackId, how: &str) -> Error {
    Error::corrupt(format!("cannot export pack {id}: {how}")).hint(format!(
        "`graven data verify` shows which data it held; an earlier backup has it as packs/{id}"
    ))
}
