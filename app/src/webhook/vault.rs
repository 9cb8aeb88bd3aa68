//! An endpoint's URL and secrets, sealed with XChaCha20-Poly1305 under a key that the database never sees.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use graven_values::{Code, Error, Hash, OrFail, Result, WebhookId};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

const NONCE_BYTES: usize = 24;
const MIN_KEY_BYTES: usize = 32;
const OVERLAP: SignedDuration = SignedDuration::from_hours(24);
/// Each adds a signature to a header, which receivers limit in size.
const MAX_OLD_SECRETS: usize = 8;

/// It has no `Debug`, so that it cannot slip into a trace.
#[derive(Serialize, Deserialize)]
pub struct Endpoint {
    pub url: String,
    pub(super) secret: String,
    /// Earlier secrets, newest first, and until when each signs.
    old: Vec<(String, Timestamp)>,
}

impl Endpoint {
    pub(super) fn new(url: String) -> Result<Self> {
        Ok(Self { url, secret: format!("whsec_{}", random_text()?), old: vec![] })
    }

    pub(super) fn rotated(self, now: Timestamp) -> Result<Self> {
        let old = [(self.secret, now + OVERLAP)].into_iter().chain(self.old);
        let old = old.filter(|(_, until)| *until > now).take(MAX_OLD_SECRETS).collect();
        Ok(Self { old, ..Self::new(self.url)? })
    }

    pub fn secrets(&self, now: Timestamp) -> impl Iterator<Item = &str> {
        let old = self.old.iter().filter(move |(_, until)| *until > now).map(|(secret, _)| secret.as_str());
        [self.secret.as_str()].into_iter().chain(old)
    }
}

/// Reads the key's file at each use, so a node finds one that is made or copied while it runs.
pub(super) struct Vault(PathBuf);

impl Vault {
    pub fn new(home: &Path) -> Self {
        let named = env::var_os("GRAVEN_SECRET_KEY_FILE").filter(|path| !path.is_empty());
        Self(named.map_or_else(|| home.join("secret.key"), PathBuf::from))
    }

    /// The id is authenticated too, so one webhook's box cannot stand in for another's.
    pub fn seal(&self, id: WebhookId, endpoint: &Endpoint) -> Result<Vec<u8>> {
        let doing = "cannot encrypt a webhook's secret";
        let cipher = match self.cipher()? {
            Some(cipher) => cipher,
            None => self.create()?,
        };
        let (nonce, plain) =
            (random::<NONCE_BYTES>()?, serde_json::to_vec(endpoint).or_fail(Code::Internal, doing)?);
        let sealed = cipher.encrypt(&nonce.into(), Payload { msg: &plain, aad: &id.0 });
        Ok([&nonce[..], &sealed.or_fail(Code::Internal, doing)?].concat())
    }

    /// `None` if this node lacks the key that sealed it.
    pub fn open(&self, id: WebhookId, sealed: &[u8]) -> Result<Option<Endpoint>> {
        Ok(self.cipher()?.and_then(|cipher| {
            let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
            serde_json::from_slice(&cipher.decrypt(&(*nonce).into(), Payload { msg, aad: &id.0 }).ok()?).ok()
        }))
    }

    fn cipher(&self) -> Result<Option<XChaCha20Poly1305>> {
        let file = self.0.display();
        let bytes = match fs::read(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.or_fail(Code::Unavailable, format_args!("cannot read the key in {file}"))?,
        };
        let key = bytes.trim_ascii();
        if key.len() < MIN_KEY_BYTES {
            return Err(Error::invalid(format!("the key in {file} is shorter than {MIN_KEY_BYTES} bytes"))
                .hint("make one with `openssl rand -base64 32`"));
        }
        Ok(Some(XChaCha20Poly1305::new(&Hash::of(key).0.into())))
    }

    /// The file appears whole and for its owner alone. Of two processes that race, the first wins.
    fn create(&self) -> Result<XChaCha20Poly1305> {
        let (key, folder) = (random_text()?, self.0.parent().unwrap_or(Path::new(".")));
        let write = || -> io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            writeln!(file, "{key}")?;
            file.as_file().sync_all()?;
            file.persist_noclobber(&self.0)?;
            fs::File::open(Path::new(".").join(folder))?.sync_all()
        };
        let written = write();
        let cause = written.err().map_or_else(|| "it vanished".to_owned(), |error| error.to_string());
        self.cipher()?.ok_or_else(|| {
            Error::unavailable(format!("cannot write a key to {}: {cause}", self.0.display()))
                .hint("set GRAVEN_SECRET_KEY_FILE to a key's file, or to a path that can be written")
        })
    }
}

fn random<const BYTES: usize>() -> Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).or_fail(Code::Internal, "cannot draw a secret").map(|()| bytes)
}

fn random_text() -> Result<String> {
    Ok(BASE64_STANDARD.encode(random::<32>()?))
}
