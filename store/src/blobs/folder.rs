//! Objects as files in a folder.

use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{io, thread};

use futures::TryStreamExt;
use graven_blocks::Bytes;
use graven_values::{Code, Error, OrFail, Result};
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};

use super::{Objects, missing};

pub(super) struct Folder {
    store: LocalFileSystem,
    path: PathBuf,
    place: String,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let place = path.display().to_string();
        let doing = format!("cannot open the blob store at {place}");
        let path = create_durably(path).or_fail(Code::Unavailable, &doing)?;
        let store = LocalFileSystem::new_with_prefix(&path).or_fail(Code::Unavailable, &doing)?;
        Ok(Self { store: store.with_fsync(true), path, place })
    }

    /// Reads are many and small, so they go straight to the file, on the caller's thread.
    fn look<T>(&self, key: &Key, read: impl FnOnce(PathBuf) -> io::Result<T>) -> Result<T> {
        read(self.path.join(key.as_ref())).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => missing(&self.doing("read", key)),
            _ => Error::unavailable(format!("{}: {cause}", self.doing("read", key))),
        })
    }

    /// Runs the request on a thread of its own. On one of tokio's, `object_store` would queue the work
    /// on the blocking pool, which may be full of callers that wait for it, or shutting down.
    fn wait<T: Send>(
        &self,
        verb: &str,
        key: &Key,
        request: impl Future<Output = object_store::Result<T>> + Send,
    ) -> Result<T> {
        let doing = self.doing(verb, key);
        thread::scope(|scope| {
            let thread = thread::Builder::new().spawn_scoped(scope, || pollster::block_on(request));
            let thread = thread.or_fail(Code::Unavailable, &doing)?;
            thread.join().unwrap_or_else(|panic| resume_unwind(panic)).map_err(|cause| match cause {
                object_store::Error::NotFound { .. } => missing(&doing),
                object_store::Error::AlreadyExists { .. } => Error::conflict(format!("{doing}: it exists")),
                cause => Error::unavailable(format!("{doing}: {cause}")),
            })
        })
    }
}

impl Objects for Folder {
    fn place(&self) -> &str {
        &self.place
    }

    fn create(&self, key: &Key, bytes: Bytes) -> Result<Bytes> {
        let put = self.store.put_opts(key, bytes.clone().into(), PutMode::Create.into());
        match self.wait("write", key, put) {
            Err(error) if error.code == Code::Conflict => self.get(key),
            written => written.map(|_| bytes),
        }
    }

    fn get(&self, key: &Key) -> Result<Bytes> {
        self.look(key, fs::read).map(Bytes::from)
    }

    fn read(&self, key: &Key, range: Range<u64>) -> Result<Bytes> {
        self.look(key, |path| {
            let file = File::open(path)?;
            let mut bytes =
                vec![0; range.end.min(file.metadata()?.len()).saturating_sub(range.start) as usize];
            file.read_exact_at(&mut bytes, range.start).map(|()| bytes.into())
        })
    }

    fn size(&self, key: &Key) -> Result<u64> {
        Ok(self.look(key, fs::metadata)?.len())
    }

    fn list(&self, prefix: &Key) -> Result<Vec<ObjectMeta>> {
        self.wait("list", prefix, async { self.store.list(Some(prefix)).try_collect().await })
    }

    fn delete(&self, key: &Key) -> Result<()> {
        self.wait("delete", key, self.store.delete(key))
    }

    /// An object is written as `NAME#N` and then renamed, and `object_store` lists no such file.
    fn delete_unfinished(&self, prefix: &Key, before: SystemTime) -> Result<Vec<u64>> {
        let entries = fs::read_dir(self.path.join(prefix.as_ref())).into_iter().flatten().flatten();
        let unfinished = entries.filter(|entry| entry.file_name().to_string_lossy().contains('#'));
        let sized = unfinished.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)));
        let old = sized.filter(|(_, about)| about.modified().is_ok_and(|time| time < before));
        old.map(|(path, about)| {
            fs::remove_file(&path)
                .map(|()| about.len())
                .or_fail(Code::Unavailable, format!("cannot delete {}", path.display()))
        })
        .collect()
    }
}

/// A new folder outlives a power cut only once the folder above it is synced. Returns its real path.
fn create_durably(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let new: Vec<_> = path.ancestors().take_while(|folder| !folder.exists()).collect();
    fs::create_dir_all(&path)?;
    new.into_iter().filter_map(Path::parent).try_for_each(|above| File::open(above)?.sync_all())?;
    path.canonicalize()
}
