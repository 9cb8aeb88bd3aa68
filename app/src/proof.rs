//! Checkpoints, proofs and the keys that sign. None reads a view.

use graven_domain::access::Role;
use graven_domain::signing::{Signing, SigningCommand, SigningEvent};
use graven_domain::{Decide, Event, Position, Record};
use graven_proofs::{Checkpoint, SigningKey};
use graven_store::{Inclusion, Intent, TreeHash};
use graven_values::{Error, Result};

use crate::session::answer;
use crate::{App, Principal, Session, WriteOptions, Written};

pub struct PublicKey {
    /// Of the event that made it the log's key.
    pub position: Position,
    pub key: String,
    pub handover: Option<String>,
}

/// The log as it is now, and what ties it to an earlier state.
pub struct Standing {
    pub head: Checkpoint,
    /// The head as a signed note, if the log has a key and this node holds it.
    pub note: Option<String>,
    /// Oldest first.
    pub keys: Vec<PublicKey>,
    /// The consistency proof from the earlier size, if the log has reached it.
    pub path: Option<Vec<TreeHash>>,
}

impl App {
    fn origin(&self) -> String {
        format!("graven/{}", self.id)
    }

    fn committed(&self) -> Result<Checkpoint> {
        let head = self.log.head()?;
        Ok(Checkpoint { origin: self.origin(), size: head.size.0, root: head.root.0 })
    }

    fn public_keys(&self) -> Result<Vec<PublicKey>> {
        let public = |record: &Record| {
            let SigningEvent::SigningKeySet { key, handover } = record.decode()?;
            Ok(PublicKey { position: record.position, key, handover })
        };
        self.log.read_stream(&Signing::stream(Signing::ID), 0, usize::MAX)?.iter().map(public).collect()
    }

    /// The first key is graven's own doing, so a reader may be the first to need it.
    fn current_key(&self) -> Result<String> {
        if let Some(current) = self.public_keys()?.pop() {
            return Ok(current.key);
        }
        let begin = SigningCommand::Begin { key: self.key_file.find_or_add(&self.origin())?.verifier_key() };
        let intent = Intent { actor: Principal::upkeep().actor, ..Intent::default() };
        self.log.append(intent, |tx| tx.execute::<Signing>(Signing::ID, begin).map(drop))?;
        let current = self.public_keys()?.pop();
        current.map(|current| current.key).ok_or_else(|| Error::corrupt("the log lost its key's event"))
    }

    fn private_key(&self, public: &str) -> Result<SigningKey> {
        self.key_file.find(public)?.ok_or_else(|| {
            Error::conflict(format!(
                "this node cannot sign: it lacks the private half of the log's key {public}"
            ))
            .hint(
                "set GRAVEN_SIGNING_KEY_FILE to a copy of the file `signing-key` from the home that has it; \
                 if that is gone, run `graven audit key --rotate --lost`",
            )
        })
    }
}

impl Session {
    /// The signed note, and the public key that it verifies with.
    pub fn checkpoint(&self) -> Result<(String, String)> {
        let public = self.verifier_key()?;
        Ok((self.app.private_key(&public)?.sign(&self.app.committed()?)?, public))
    }

    pub fn verifier_key(&self) -> Result<String> {
        self.require_present_keys()?;
        self.app.current_key()
    }

    pub fn public_keys(&self) -> Result<Vec<PublicKey>> {
        self.require_present_keys()?;
        self.app.public_keys()
    }

    fn require_present_keys(&self) -> Result<()> {
        if self.past.is_some() {
            return Err(Error::invalid("keys and checkpoints are given for the present alone")
                .hint("`log { size root }` gives the head as it stood"));
        }
        self.require(Role::Read)
    }

    /// Makes no key, so that a client's look at the log never writes to it.
    pub fn standing(&self, since: Option<u64>) -> Result<Standing> {
        let keys = self.public_keys()?;
        let head = self.app.committed()?;
        let private = keys.last().map(|current| self.app.key_file.find(&current.key)).transpose()?.flatten();
        let since = since.filter(|since| (1..=head.size).contains(since));
        Ok(Standing {
            note: private.map(|key| key.sign(&head)).transpose()?,
            path: since.map(|since| self.app.log.consistency(since, head.size)).transpose()?,
            head,
            keys,
        })
    }

    pub fn inclusion(&self, positions: &[Position], size: u64) -> Result<Vec<Inclusion>> {
        self.require(Role::Read)?;
        self.app.log.inclusion(positions, size)
    }

    pub fn consistency(&self, from: u64, to: u64) -> Result<Vec<TreeHash>> {
        self.require(Role::Read)?;
        self.app.log.consistency(from, to)
    }

    /// With `lost`, goes on without a handover if this node lacks the old key.
    pub fn rotate_key(&self, lost: bool, options: &WriteOptions) -> Result<Written<String>> {
        self.require(Role::Admin)?;
        let appended = match self.repeated(options)? {
            Some(appended) => appended,
            None => {
                let old = self.app.current_key()?;
                let signer =
                    if lost { self.app.key_file.find(&old)? } else { Some(self.app.private_key(&old)?) };
                let new = self.app.key_file.add(&self.app.origin())?;
                let handover = signer.map(|signer| signer.hand_over(&new)).transpose()?;
                let replace = SigningCommand::Replace { old, key: new.verifier_key(), handover };
                self.append(options, |tx| tx.execute::<Signing>(Signing::ID, replace).map(drop))?
            }
        };
        answer(&appended, |event| match event {
            Event::Signing(_, SigningEvent::SigningKeySet { key, .. }) => Some(key),
            _ => None,
        })
    }
}
