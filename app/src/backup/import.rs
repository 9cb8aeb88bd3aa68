//! Checks archives, and then writes markers, packs and events, in that order. Each step can be repeated.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use graven_blocks::Packs;
use graven_domain::Position;
use graven_store::Head;
use graven_values::{Error, NewPack, Result};

use super::archive::Archive;
use super::chain::Chain;
use super::{Backup, Copied, Identity, Ledger};
use crate::open::{LOG_MARKER, STORE_MARKER};

const START_AFRESH: &str = "import into a new home, as in `graven --home NEW audit import FILE`; where they are \
                            set, GRAVEN_DATABASE_URL must name an empty database, and GRAVEN_BLOBS_URL an unused \
                            folder or prefix";
/// No blob store's clock is further ahead of ours.
const CLOCK_SKEW: Duration = Duration::from_secs(365 * 86_400);

impl Backup {
    /// The files may come in any order, and may overlap each other and the log.
    pub fn import(&self, files: &[PathBuf]) -> Result<Copied> {
        let mut archives = files.iter().map(|file| Archive::open(file)).collect::<Result<Vec<_>>>()?;
        archives.sort_by_key(|archive| archive.manifest.first);
        let start = self.log.head()?;
        let identity = self.shared_identity(&archives, start)?;
        let Chain { head, packs } = Chain::check(&self.log, start, &archives)?;
        let present = self.blobs.packs_from_before(SystemTime::now() + CLOCK_SKEW)?;
        self.claim_store(identity, start, &present, &packs)?;

        let (last, root) = (head.size, head.root.to_string());
        let mut copied = Copied { events: last.0 - start.size.0, packs: 0, bytes: 0, last, root };
        for (id, _) in packs.owned.iter().filter(|(_, added)| **added > start.size) {
            let holder = archives.iter().find(|archive| archive.manifest.packs.contains_key(id));
            let pack = holder.ok_or_else(|| Error::internal("a checked pack is in no archive"))?.pack(*id)?;
            copied.packs += 1;
            copied.bytes += pack.len() as u64;
            self.blobs.put(*id, pack.into())?;
        }
        if head != start {
            copied.bytes += self.write_events(&archives, start, head)?;
        }
        let mut retired = present.iter().filter(|pack| packs.retired.contains(&pack.id));
        retired.try_for_each(|pack| self.blobs.delete(pack.id)).map(|()| copied)
    }

    fn shared_identity(&self, archives: &[Archive], start: Head) -> Result<Identity> {
        let [first, ..] = archives else { return Err(Error::invalid("no archive is named")) };
        let identity = first.manifest.identity;
        if let Some(other) = archives.iter().find(|archive| archive.manifest.identity != identity) {
            return Err(Error::invalid(format!(
                "{} and {} are from different logs",
                first.name(),
                other.name()
            ))
            .hint("import each log into a home of its own"));
        }
        if self.identity()?.is_some_and(|own| own != identity) {
            let why = match start.size {
                Position(1) => "was begun when graven first ran here, and holds nothing else".to_owned(),
                size => format!("has {size} events of its own"),
            };
            let message = format!("{} is from another log: the one here {why}", first.name());
            return Err(Error::invalid(message).hint(START_AFRESH));
        }
        Ok(identity)
    }

    /// The log's marker goes first: with it set, no command can begin another log here, so an import that
    /// is killed can always be run again.
    fn claim_store(
        &self,
        identity: Identity,
        start: Head,
        present: &[NewPack],
        packs: &Ledger,
    ) -> Result<()> {
        let markers = [(LOG_MARKER, identity.log.to_string()), (STORE_MARKER, identity.blobs.to_string())];
        let taken = || Error::invalid("the blob store belongs to another log").hint(START_AFRESH);
        for (name, id) in &markers {
            match self.blobs.marker(name)? {
                Some(standing) if standing != *id => return Err(taken()),
                None if start.size > Position(0) => return Err(crate::open::mismatch()),
                _ => {}
            }
        }
        // They may be those of the live log that was exported, and a collection here would delete them.
        let is_unknown =
            |pack: &NewPack| !packs.owned.contains_key(&pack.id) && !packs.retired.contains(&pack.id);
        if start.size == Position(0) && present.iter().any(is_unknown) {
            return Err(
                Error::invalid("the blob store holds packs that the backup does not know").hint(START_AFRESH)
            );
        }
        for (name, id) in &markers {
            if self.blobs.mark_once(name, id)? != *id {
                return Err(taken());
            }
        }
        Ok(())
    }

    /// Returns the bytes written.
    fn write_events(&self, archives: &[Archive], from: Head, to: Head) -> Result<u64> {
        let (mut reached, mut bytes) = (from.size.0, 0);
        self.log.transcribe(from, to, |write| {
            for archive in archives.iter().filter(|archive| archive.manifest.last > from.size) {
                let mut position = archive.manifest.since().0;
                archive.bodies(|body| {
                    position += 1;
                    if position > reached {
                        write(body)?;
                        (reached, bytes) = (position, bytes + body.len() as u64);
                    }
                    Ok(())
                })?;
            }
            Ok(())
        })?;
        Ok(bytes)
    }
}
