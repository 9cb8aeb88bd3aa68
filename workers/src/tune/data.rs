//! A dataset version on this machine, shared by the trials of one process.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use graven_blocks::{Tree, Working};
use graven_client::Client;
use graven_values::{Error, Result, Stored};
use parking_lot::Mutex;

use crate::scratch::Scratch;

pub struct Data {
    tree: Stored,
    copy: Mutex<Arc<DataCopy>>,
}

pub struct DataCopy {
    folder: Scratch,
    tree: Tree,
    working: Mutex<Working>,
    /// Whether it has been found whole since it was last lent, which spares the next trial a look.
    checked: AtomicBool,
}

impl Data {
    pub fn new(client: &Client, tree: &Stored) -> Result<Self> {
        Ok(Self { tree: tree.clone(), copy: Mutex::new(DataCopy::new(client, tree)?) })
    }

    /// A copy that is as it was committed. If a trial has changed the last one, it is a new one.
    pub fn lend(&self, client: &Client) -> Result<Arc<DataCopy>> {
        let mut copy = self.copy.lock();
        if !copy.checked.load(Ordering::SeqCst) && copy.check().is_err() {
            *copy = DataCopy::new(client, &self.tree)?;
        }
        copy.checked.store(false, Ordering::SeqCst);
        Ok(copy.clone())
    }
}

impl DataCopy {
    fn new(client: &Client, stored: &Stored) -> Result<Arc<Self>> {
        let folder = Scratch::new()?;
        let mut working = Working::new(folder.path());
        let tree = client.checkout(stored, &mut working)?;
        Ok(Arc::new(Self { folder, tree, working: Mutex::new(working), checked: AtomicBool::new(true) }))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Fails if a file of the dataset was changed or removed. New ones, such as caches, do no harm.
    pub fn check(&self) -> Result<()> {
        let is_new = |path: &Path| {
            let path = path.strip_prefix(self.path()).unwrap_or(path);
            self.tree.get(path).is_none() && !self.tree.has_folder(path)
        };
        let mut working = self.working.lock();
        let changes = working.tree(&is_new).map(|now| self.tree.changes(&now));
        let whole = changes.and_then(|changes| {
            changes.paths().next().map_or(Ok(()), |file| {
                Err(Error::conflict(format!(
                    "{} of its data was changed while it ran; trials may only read it",
                    file.display()
                )))
            })
        });
        self.checked.store(whole.is_ok(), Ordering::SeqCst);
        whole
    }
}
