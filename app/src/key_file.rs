//! The file of private keys, one a line. It only grows, and a key is on disk before the log names it,
//! so no crash or race leaves a log whose key was never saved.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use graven_proofs::SigningKey;
use graven_values::{Code, Error, OrFail, Result};

pub(crate) struct KeyFile(PathBuf);

fn keys(text: &[u8]) -> Vec<SigningKey> {
    String::from_utf8_lossy(text)
        .trim_start_matches('\u{feff}')
        .split_whitespace()
        .filter_map(SigningKey::parse)
        .collect()
}

impl KeyFile {
    pub fn of(home: &Path) -> Self {
        let named = std::env::var_os("GRAVEN_SIGNING_KEY_FILE").filter(|path| !path.is_empty());
        Self(named.map_or_else(|| home.join("signing-key"), PathBuf::from))
    }

    /// The private half of a public key. The file is read each time, since another node may add to it.
    pub fn find(&self, public: &str) -> Result<Option<SigningKey>> {
        match fs::read(&self.0) {
            Ok(text) => Ok(keys(&text).into_iter().find(|key| key.verifier_key() == public)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(self.trouble("read", &cause)),
        }
    }

    /// The newest key of this name, or else a new one. Processes that race get the same key.
    pub fn find_or_add(&self, name: &str) -> Result<SigningKey> {
        self.add_unless(name, |held| held.name() == name)
    }

    pub fn add(&self, name: &str) -> Result<SigningKey> {
        self.add_unless(name, |_| false)
    }

    fn add_unless(&self, name: &str, will_do: impl Fn(&SigningKey) -> bool) -> Result<SigningKey> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).or_fail(Code::Internal, "cannot draw a key")?;
        let add = || {
            let mut file =
                OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(&self.0)?;
            file.lock()?;
            let mut text = vec![];
            file.read_to_end(&mut text)?;
            let held = keys(&text);
            if held.is_empty() && !text.trim_ascii().is_empty() {
                return Err(io::Error::other("it holds something other than graven's keys"));
            }
            if let Some(key) = held.into_iter().rfind(will_do) {
                return Ok(key);
            }
            let key = SigningKey::new(name, &seed);
            let gap = if text.last().is_some_and(|last| *last != b'\n') { "\n" } else { "" };
            file.write_all(format!("{gap}{}\n", key.reveal()).as_bytes())?;
            file.sync_all()?;
            fs::canonicalize(&self.0)?.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())?;
            Ok(key)
        };
        add().map_err(|cause| self.trouble("add a key to", &cause))
    }

    fn trouble(&self, doing: &str, cause: &io::Error) -> Error {
        Error::invalid(format!("cannot {doing} {}: {cause}", self.0.display()))
            .hint("GRAVEN_SIGNING_KEY_FILE names the file of signing keys, in a folder that exists")
    }
}
