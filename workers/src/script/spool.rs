//! Batches that wait on disk for their log. A journal has a folder there, locked while it lives, and
//! whoever next reaches that log sends what a dead one left.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use graven_client::Client;
use graven_client::journal::Recorded;
use graven_domain::run::Entry;
use graven_values::{Code, Hash, OrFail, RequestId, Result, WorkerId};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Parcel {
    pub key: RequestId,
    pub worker: WorkerId,
    pub entries: Vec<Entry>,
}

pub struct Spool {
    /// The log's name.
    origin: String,
    worker: WorkerId,
    /// Made when the first batch has to wait.
    held: Option<Held>,
}

struct Held {
    folder: PathBuf,
    _lock: File,
}

impl Parcel {
    pub fn read(file: &Path) -> Result<Self> {
        let doing = format!("cannot read {}", file.display());
        serde_json::from_slice(&fs::read(file).or_fail(Code::Unavailable, &doing)?)
            .or_fail(Code::Corrupt, &doing)
    }

    pub fn send(&self, client: &Client) -> Result<Recorded> {
        client.record_runs(self.key, self.worker, &self.entries)
    }
}

impl Spool {
    pub fn new(client: &Client, worker: WorkerId) -> Result<Self> {
        Ok(Self { origin: client.origin()?, worker, held: None })
    }

    /// Files are named so that they sort by `number`.
    pub fn write(&mut self, client: &Client, number: u64, parcel: &Parcel) -> io::Result<PathBuf> {
        let held = self.held.take().map_or_else(|| self.hold(client), Ok)?;
        let folder = &self.held.insert(held).folder;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        let mut out = BufWriter::new(draft.as_file_mut());
        serde_json::to_writer(&mut out, parcel)?;
        out.flush().and_then(|()| out.get_ref().sync_data())?;
        drop(out);
        let file = folder.join(format!("{number:020}.json"));
        draft.persist(&file)?;
        Ok(file)
    }

    /// The lock comes before the folder, so that nobody finds the folder unlocked.
    fn hold(&self, client: &Client) -> io::Result<Held> {
        let above = folder_of(&client.spool_folder()?, &self.origin);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&above)?;
        let folder = above.join(self.worker.to_string());
        let lock = File::create(folder.with_extension("lock"))?;
        lock.lock()?;
        fs::create_dir_all(&folder).map(|()| Held { folder, _lock: lock })
    }

    /// Lets go of the folder, and returns it if batches still wait there.
    pub fn release(&mut self) -> Option<PathBuf> {
        let is_in_use =
            |held: &Held| held.remove().is_err_and(|cause| cause.kind() == ErrorKind::DirectoryNotEmpty);
        self.held.take().filter(is_in_use).map(|held| held.folder)
    }
}

impl Held {
    fn remove(&self) -> io::Result<()> {
        fs::remove_dir(&self.folder).and_then(|()| fs::remove_file(self.folder.with_extension("lock")))
    }
}

fn folder_of(spools: &Path, origin: &str) -> PathBuf {
    spools.join(Hash::of(origin.as_bytes()).to_string())
}

fn listed(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => vec![],
        entries => entries?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?,
    };
    paths.sort();
    Ok(paths)
}

/// Sends what scripts that have ended could not. With nothing spooled, it makes no request.
pub fn send_spooled(client: &Client) -> Result<()> {
    let Ok(spools) = client.spool_folder() else { return Ok(()) };
    let doing = || format!("cannot use the spool in {}", spools.display());
    let waits = |log: &PathBuf| listed(log).is_ok_and(|journals| !journals.is_empty());
    if !listed(&spools).unwrap_or_default().iter().any(waits) {
        return Ok(());
    }
    let journals = listed(&folder_of(&spools, &client.origin()?)).or_fail(Code::Unavailable, doing())?;
    for folder in journals.into_iter().filter(|path| path.is_dir()) {
        let lock = File::create(folder.with_extension("lock")).or_fail(Code::Unavailable, doing())?;
        if lock.try_lock().is_err() {
            continue;
        }
        for file in listed(&folder).or_fail(Code::Unavailable, doing())? {
            if file.extension().is_some_and(|extension| extension == "json") {
                let recorded = Parcel::read(&file)?.send(client)?;
                recorded.refused.iter().for_each(super::journal::warn);
            }
            fs::remove_file(file).or_fail(Code::Unavailable, doing())?;
        }
        drop(Held { folder, _lock: lock }.remove());
    }
    Ok(())
}
