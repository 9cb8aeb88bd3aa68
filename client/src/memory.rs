//! What this user last saw of a server's log, and the check that the log has only grown since.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use graven_proofs::{Checkpoint, later_keys};
use graven_values::{Code, Error, Hash, OrFail, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::anchor::departure;
use crate::proof::{PublicKey, bytes, handovers};
use crate::wire::first_error;

const QUERY: &str =
    "query($since: Long) { logStanding(since: $since) { origin size root note keys { key handover } path } }";
/// How many logs are remembered for one port of loopback, where unrelated servers come and go.
const LOGS_ON_LOOPBACK: usize = 64;

pub(crate) struct Memory {
    url: String,
    on_loopback: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Seen {
    origin: String,
    size: u64,
    root: Hash,
    /// Kept as evidence of what the server signed.
    note: Option<String>,
    key: Option<String>,
}

#[derive(Deserialize)]
struct Standing {
    #[serde(flatten)]
    seen: Seen,
    keys: Vec<PublicKey>,
    path: Option<Vec<Hash>>,
}

impl Seen {
    fn checkpoint(&self) -> Checkpoint {
        Checkpoint { origin: self.origin.clone(), size: self.size, root: self.root.0 }
    }
}

impl Memory {
    pub fn new(url: &str, on_loopback: bool) -> Self {
        Self { url: url.to_owned(), on_loopback }
    }

    /// Refuses a log that does not extend the one remembered, and else remembers it. `send` posts a
    /// GraphQL request.
    pub fn check(&self, send: impl Fn(&Value) -> Result<Value>) -> Result<()> {
        let ask = |before: Option<&Seen>| -> Result<Standing> {
            let mut answer =
                send(&json!({"query": QUERY, "variables": {"since": before.map(|seen| seen.size)}}))?;
            first_error(&answer).map_or(Ok(()), Err)?;
            let standing = answer.pointer_mut("/data/logStanding").map(Value::take).unwrap_or_default();
            serde_json::from_value(standing).or_fail(Code::Unavailable, "cannot read the server's answer")
        };
        // Read before asking, so that no other process can have stored a later state than the answer's.
        let (known, trouble) =
            self.recall().map_or_else(|cause| (vec![], Some(cause)), |known| (known, None));
        let mut before = known.first();
        let mut now = match ask(before) {
            // A market's visitors may not see its log.
            Err(error) if error.code == Code::Forbidden => {
                before.inspect(|_| tracing::warn!("the log at {} was not checked: {error}", self.url));
                return Ok(());
            }
            now => now?,
        };
        if self.on_loopback && before.is_some_and(|seen| seen.origin != now.seen.origin) {
            before = known.iter().find(|seen| seen.origin == now.seen.origin);
            now = before.map_or(Ok(now), |_| ask(before))?;
        }
        now.seen.key = now.keys.last().map(|current| current.key.clone());
        before.map_or(Ok(()), |before| self.compare(before, &now))?;
        self.check_signature(&now.seen)?;
        let kept = if known.first() == Some(&now.seen) { Ok(()) } else { self.remember(now.seen) };
        if let Some(cause) = kept.err().or(trouble) {
            tracing::warn!(
                "cannot use the memory of the log at {}, so a rewrite could go unnoticed: {cause}; \
                 XDG_STATE_HOME names the folder for it",
                self.url
            );
        }
        Ok(())
    }

    fn compare(&self, before: &Seen, now: &Standing) -> Result<()> {
        let url = &self.url;
        let hint = format!(
            "ask its operator why; if that was meant, accept it with `graven audit forget --url {url}`"
        );
        let path = bytes(now.path.clone().unwrap_or_default());
        if let Some(how) = departure(&before.checkpoint(), &now.seen.checkpoint(), &path) {
            return Err(Error::corrupt(format!(
                "the log at {url} departs from the checkpoint last seen there: {how}"
            ))
            .hint(hint));
        }
        let Some(trusted) = &before.key else { return Ok(()) };
        if later_keys(trusted, &handovers(&now.keys)).last() == now.seen.key.as_ref() {
            return Ok(());
        }
        Err(Error::conflict(format!(
            "the log at {url} has all its earlier events, but a new signing key that the old one did not vouch for"
        ))
        .hint(hint))
    }

    fn check_signature(&self, now: &Seen) -> Result<()> {
        match (&now.key, &now.note) {
            (Some(key), Some(note)) if Checkpoint::open(note, key) != Ok(now.checkpoint()) => {
                return Err(Error::corrupt(format!(
                    "{} sent a checkpoint that its key did not sign",
                    self.url
                )));
            }
            (Some(_), None) => tracing::warn!(
                "{} lacks its log's signing key; `graven audit checkpoint` says how to mend that",
                self.url
            ),
            _ => {}
        }
        Ok(())
    }

    /// Whether there was anything to forget.
    pub fn forget(&self) -> Result<bool> {
        match self.file().and_then(fs::remove_file) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).or_fail(Code::Unavailable, "cannot forget the log"),
        }
    }

    fn folder() -> io::Result<PathBuf> {
        let named = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let state = named.or_else(dirs::state_dir).or_else(dirs::data_local_dir);
        Ok(state.ok_or_else(|| io::Error::other("there is no state folder"))?.join("graven/servers"))
    }

    /// For all servers, since a log may come back at another URL.
    pub fn spool_folder() -> io::Result<PathBuf> {
        Ok(Self::folder()?.with_file_name("spool"))
    }

    fn file(&self) -> io::Result<PathBuf> {
        Ok(Self::folder()?.join(format!("{}.json", Hash::of(self.url.as_bytes()))))
    }

    /// The last one seen comes first.
    fn recall(&self) -> io::Result<Vec<Seen>> {
        match fs::read(self.file()?) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(vec![]),
            text => Ok(serde_json::from_slice(&text?)?),
        }
    }

    fn remember(&self, seen: Seen) -> io::Result<()> {
        let (folder, file) = (Self::folder()?, self.file()?);
        fs::create_dir_all(&folder)?;
        let lock = File::create(folder.join("lock"))?;
        lock.lock()?;
        let mut known = self.recall().unwrap_or_default();
        // Another process may have seen more of this log meanwhile.
        let same = known.iter().position(|other| other.origin == seen.origin).map(|at| known.remove(at));
        known.insert(0, same.filter(|other| other.size > seen.size).unwrap_or(seen));
        known.truncate(if self.on_loopback { LOGS_ON_LOOPBACK } else { 1 });
        let draft = file.with_extension("new");
        let mut out = File::create(&draft)?;
        out.write_all(&serde_json::to_vec(&known)?)?;
        out.sync_all()?;
        fs::rename(draft, file)
    }
}
