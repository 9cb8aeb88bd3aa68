//! The views file that the processes of one home share, and its repair.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use graven_domain::Position;
use graven_store::Log;
use graven_values::{Code, Error, LogId, OrFail};
use parking_lot::Mutex;

use crate::advance::VERSION;
use crate::db::{Db, Fault, Result};

const IDLE_CONNECTIONS: usize = 16;

pub struct Views {
    pub(crate) log: Arc<Log>,
    pub(crate) folder: PathBuf,
    file: PathBuf,
    idle: Mutex<Vec<Db>>,
    /// Threads queue here to advance, and not in SQLite's busy handler, which sleeps.
    advancing: Mutex<()>,
}

impl Views {
    /// Touches no file until the first read.
    pub fn new(folder: &Path, id: LogId, log: Arc<Log>) -> Self {
        let file = folder.join(format!("{id}-v{VERSION}.sqlite"));
        Self { log, folder: folder.to_owned(), file, idle: Mutex::default(), advancing: Mutex::default() }
    }

    /// Answers from one snapshot that reflects at least the events up to `seen`.
    pub fn read<T>(&self, seen: Position, query: impl Fn(&Db) -> Result<T>) -> Result<T, Error> {
        self.with(seen, |db| {
            let _snapshot = db.0.unchecked_transaction()?;
            query(db)
        })
    }

    pub(crate) fn with<T>(&self, seen: Position, work: impl Fn(&Db) -> Result<T>) -> Result<T, Error> {
        let attempt = |db: Db| {
            if db.position()? < seen {
                let _turn = self.advancing.lock();
                db.advance(&self.log, seen)?;
            }
            let answer = work(&db);
            let mut idle = self.idle.lock();
            if !matches!(answer, Err(Fault::Unsound(_))) && idle.len() < IDLE_CONNECTIONS {
                idle.push(db);
            }
            answer
        };
        let idle = self.idle.lock().pop();
        match idle.map_or_else(|| self.connect(), Ok).and_then(attempt) {
            Err(Fault::Unsound(_)) => {}
            answer => return Ok(answer?),
        }
        let _lock = self.lock_file()?;
        self.idle.lock().clear();
        // Another process may have rebuilt the file while we waited for the lock.
        match self.connect().and_then(attempt) {
            Err(Fault::Unsound(cause)) => tracing::debug!("rebuilding the views: {cause}"),
            answer => return Ok(answer?),
        }
        Ok(self.recreate().and_then(attempt)?)
    }

    fn connect(&self) -> Result<Db> {
        let db = Db::open(&self.file, false)?;
        db.check_against(&self.log)?;
        Ok(db)
    }

    fn lock_file(&self) -> Result<File, Error> {
        let lock = || {
            fs::create_dir_all(&self.folder)?;
            let file = File::create(self.folder.join("lock"))?;
            file.lock().map(|()| file)
        };
        lock().or_fail(Code::Unavailable, format_args!("cannot lock {}", self.folder.display()))
    }

    /// The tables are made under another name, so that no process opens a file that lacks them.
    fn recreate(&self) -> Result<Db> {
        let fresh = self.file.with_extension("new");
        let doing = || format!("cannot replace {}", self.file.display());
        remove_database(&self.file)
            .and_then(|()| remove_database(&fresh))
            .or_fail(Code::Unavailable, doing())?;
        Db::open(&fresh, true)?.create_tables()?;
        fs::rename(&fresh, &self.file).or_fail(Code::Unavailable, doing())?;
        self.connect()
    }
}

fn remove_database(path: &Path) -> io::Result<()> {
    ["", "-wal", "-shm"].into_iter().try_for_each(|suffix| {
        let mut name = path.as_os_str().to_owned();
        name.push(suffix);
        fs::remove_file(name)
            .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    })
}
