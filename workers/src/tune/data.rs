//! A dataset version on this machine, shared by the trials of one process.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use graven_client::Client;
use graven_values::{Code, OrFail, Result, Stored};
use parking_lot::Mutex;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::inputs::scratch;

pub struct Data {
    tree: Stored,
    copy: Mutex<Arc<DataCopy>>,
}

pub struct DataCopy {
    folder: TempDir,
    stamps: Vec<(PathBuf, Option<Stamp>)>,
}

/// Size, and when the content last changed.
type Stamp = (u64, i64, i64);

impl Data {
    pub fn new(client: &Client, tree: &Stored) -> Result<Self> {
        Ok(Self { tree: tree.clone(), copy: Mutex::new(DataCopy::new(client, tree)?) })
    }

    /// A copy that is as it was committed. If a trial has changed the last one, it is a new one.
    pub fn lend(&self, client: &Client) -> Result<Arc<DataCopy>> {
        let mut copy = self.copy.lock();
        if copy.changed().is_some() {
            *copy = DataCopy::new(client, &self.tree)?;
        }
        Ok(copy.clone())
    }
}

impl DataCopy {
    fn new(client: &Client, tree: &Stored) -> Result<Arc<Self>> {
        let folder = scratch()?;
        client.restore(tree, folder.path())?;
        let found: Result<Vec<_>, _> = WalkDir::new(folder.path()).into_iter().collect();
        let files = found
            .or_fail(Code::Unavailable, "cannot read the data's copy")?
            .into_iter()
            .filter(|one| !one.file_type().is_dir());
        Ok(Arc::new(Self {
            stamps: files.map(|file| (file.path().to_owned(), stamp(file.path()))).collect(),
            folder,
        }))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A file of the dataset that was changed or removed. New ones, such as caches, do no harm.
    pub fn changed(&self) -> Option<&Path> {
        let (path, _) = self.stamps.iter().find(|(path, was)| stamp(path) != *was)?;
        path.strip_prefix(self.path()).ok()
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    path.symlink_metadata().ok().map(|about| (about.len(), about.mtime(), about.mtime_nsec()))
}
