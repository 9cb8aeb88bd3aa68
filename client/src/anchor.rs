//! Compares a log with a checkpoint that was kept outside it. The proof is checked here, not by a server.

use graven_proofs::{Checkpoint, check_key, earlier_keys, later_keys, names_key};
use graven_values::{Code, Error, Hash, Result};

use crate::Client;
use crate::audit::Verdict;
use crate::proof::handovers;

/// How a log fails to extend an earlier checkpoint, if it does. `path` is the consistency proof.
pub(crate) fn departure(then: &Checkpoint, now: &Checkpoint, path: &[[u8; 32]]) -> Option<String> {
    if then.origin != now.origin {
        Some(format!("it is another log ({}, and the checkpoint is of {})", now.origin, then.origin))
    } else if then.size > now.size {
        Some(format!("it was rolled back or cut short, from {} events to {}", then.size, now.size))
    } else {
        (!now.extends(then, path)).then(|| format!("it was rewritten within its first {} events", then.size))
    }
}

impl Client {
    /// Hashes every event again, and checks that the root of those hashes extends the checkpoint.
    ///
    /// The note must be signed by `key` or a key that handovers tie to it, or with no `key`, by one of
    /// the log's. If not, the fault is the checkpoint's, and the error is `Code::Rejected`.
    pub fn verify_against(&self, note: &str, key: Option<&str>) -> Result<Verdict> {
        let then = Checkpoint::claimed(note)?;
        key.map_or(Ok(()), check_key)?;
        let verdict = self.verify()?;
        if !verdict.ok {
            return Ok(Verdict { anchored: verdict.events < then.size, ..verdict });
        }
        let signer = self.trusted_keys(key)?.into_iter().find(|key| names_key(note, key));
        if let Some(signer) = signer.as_deref().or(key) {
            Checkpoint::open(note, signer)?;
        }
        let now = Checkpoint {
            origin: self.origin()?,
            size: verdict.events,
            root: verdict.root.parse::<Hash>()?.0,
        };
        let path = if then.size <= now.size { self.consistency(then.size, now.size)? } else { vec![] };
        let reason = departure(&then, &now, &path);
        // A log that was cut short or rewritten may have lost the key too, and that is the greater news.
        if signer.is_none() && reason.is_none() {
            return Err(Error::new(
                Code::Rejected,
                "the checkpoint is not signed by any key that this log has had",
            )
            .hint("use an untouched copy, or name its public key with --key"));
        }
        let position = (then.origin == now.origin && then.size > now.size).then_some(now.size + 1);
        Ok(Verdict { ok: reason.is_none(), anchored: true, position, reason, ..verdict })
    }

    fn trusted_keys(&self, given: Option<&str>) -> Result<Vec<String>> {
        let keys = self.public_keys()?;
        let Some(given) = given else { return Ok(keys.into_iter().map(|one| one.key).collect()) };
        let handovers = handovers(&keys);
        Ok([later_keys(given, &handovers), earlier_keys(given, &handovers)].concat())
    }
}
