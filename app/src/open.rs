//! Opens a log, its blob store and its views, and makes sure that they belong together.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use graven_domain::Position;
use graven_domain::origin::{Origin, OriginCommand, OriginEvent};
use graven_projections::Views;
use graven_store::{Blobs, Database, Intent, Log};
use graven_values::{Code, Error, LogId, Result, StoreId};

use crate::key_file::KeyFile;
use crate::lease::Expiry;
use crate::serving::Shelf;
use crate::study::Followers;
use crate::webhook::Webhooks;

pub(crate) const STORE_MARKER: &str = "store-id";
pub(crate) const LOG_MARKER: &str = "log-id";

/// Where things are. What has no URL is in the home folder.
#[derive(Clone)]
pub struct Storage {
    pub home: PathBuf,
    pub database_url: Option<String>,
    pub blobs_url: Option<String>,
}

pub struct App {
    storage: Storage,
    pub(crate) id: LogId,
    pub(crate) log: Arc<Log>,
    pub(crate) blobs: Blobs,
    pub(crate) views: Views,
    pub(crate) key_file: KeyFile,
    pub(crate) webhooks: Webhooks,
    pub(crate) followers: Followers,
    pub(crate) expiry: Expiry,
    pub(crate) shelf: Shelf,
}

impl App {
    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    /// `actor` is recorded as the log's creator if it is new.
    pub fn open(storage: &Storage, actor: &str) -> Result<Arc<Self>> {
        let log = Arc::new(Log::open(&storage.database()?)?);
        let blobs = storage.blobs()?;
        let id = bind(&log, &blobs, actor)?;
        let views = Views::new(&storage.home.join("views"), id, log.clone());
        Ok(Arc::new(Self {
            storage: storage.clone(),
            id,
            log,
            blobs,
            views,
            key_file: KeyFile::of(&storage.home),
            webhooks: Webhooks::new(&storage.home),
            followers: Followers::default(),
            expiry: Expiry::default(),
            shelf: Shelf::default(),
        }))
    }
}

impl Storage {
    pub(crate) fn database(&self) -> Result<Database> {
        match &self.database_url {
            None => Ok(Database::Sqlite(self.home.join("log.sqlite"))),
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                Ok(Database::Postgres(url.clone()))
            }
            Some(_) => Err(Error::invalid("the database URL does not begin with postgres://").hint(
                "write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, or unset it to use the home folder",
            )),
        }
    }

    pub(crate) fn blobs(&self) -> Result<Blobs> {
        let Some(url) = &self.blobs_url else { return Blobs::folder(self.home.join("blobs")) };
        match url.split_once("://") {
            Some(("file", path)) => Blobs::folder(path),
            Some(("s3", _)) => {
                let text = |(name, value): (OsString, OsString)| {
                    name.into_string().ok().zip(value.into_string().ok())
                };
                Blobs::s3(url, std::env::vars_os().filter_map(text))
            }
            _ => Err(Error::invalid("the blob store's URL does not begin with file:// or s3://")
                .hint("write it as file:///PATH or s3://BUCKET/PREFIX, or unset it to use the home folder")),
        }
    }
}

/// The store takes an id, the log's first event records it, and the store then records the log's
/// id. A crash between any two of these is made good by the next start.
fn bind(log: &Log, blobs: &Blobs, actor: &str) -> Result<LogId> {
    // Read before the log: whoever wrote this marker had written the first event already.
    let serves = blobs.marker(LOG_MARKER)?;
    if serves.is_none() && log.size()? == Position(0) {
        let store = blobs.mark_once(STORE_MARKER, &StoreId::random().to_string())?.parse()?;
        let create = OriginCommand::Create { log: LogId::random(), blobs: store };
        let intent = Intent { actor: actor.to_owned(), ..Intent::default() };
        log.append(intent, |tx| tx.execute::<Origin>(Origin::ID, create).map(drop))?;
    }
    let first = match (log.read(Position(0), 1), &serves) {
        // A log whose first event was tampered with must still open, so that it can be verified.
        (Err(error), Some(id)) if error.code == Code::Corrupt => return id.parse(),
        (first, _) => first?.pop(),
    };
    let OriginEvent::LogCreated { log: id, blobs: store } = first.ok_or_else(mismatch)?.decode()?;
    if blobs.marker(STORE_MARKER)? != Some(store.to_string()) {
        return Err(mismatch());
    }
    let serves = serves.map_or_else(|| blobs.mark_once(LOG_MARKER, &id.to_string()), Ok)?;
    if serves == id.to_string() { Ok(id) } else { Err(mismatch()) }
}

pub(crate) fn mismatch() -> Error {
    Error::invalid("the log and the blob store do not belong together").hint(
        "use the --home or GRAVEN_BLOBS_URL that this log was created with; a new GRAVEN_DATABASE_URL needs a new home",
    )
}
