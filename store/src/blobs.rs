//! The blob store: packs, and the markers that tie the store to one log.

use std::fs;
use std::ops::Range;
use std::panic::resume_unwind;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::SystemTime;

use futures::TryStreamExt;
use graven_blocks::{Bytes, Packs};
use graven_values::{Code, Error, NewPack, OrFail, PackId, Result};
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};

const PACKS: &str = "packs";

/// Every call blocks. It owns no thread or runtime, so it can be used and dropped anywhere.
#[derive(Clone, Debug)]
pub struct Blobs {
    store: Arc<dyn ObjectStore>,
    /// Where it is, for messages.
    place: Arc<str>,
    folder: Arc<Path>,
}

impl Blobs {
    /// Makes the folder if it is missing.
    pub fn folder(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let doing = format!("cannot open the blob store at {}", path.display());
        create_durably(path).or_fail(Code::Unavailable, &doing)?;
        let store = LocalFileSystem::new_with_prefix(path).or_fail(Code::Unavailable, &doing)?;
        Ok(Self {
            store: Arc::new(store.with_fsync(true)),
            place: path.display().to_string().into(),
            folder: path.into(),
        })
    }

    /// A pack that is already gone is no error, so a deletion can be resumed.
    pub fn delete(&self, id: PackId) -> Result<()> {
        let key = pack_key(id);
        unless_missing(self.wait("delete", &key, self.store.delete(&key))).map(drop)
    }

    pub fn packs_from_before(&self, time: SystemTime) -> Result<Vec<NewPack>> {
        let prefix = Key::from(PACKS);
        let all: Vec<_> =
            self.wait("list", &prefix, async { self.store.list(Some(&prefix)).try_collect().await })?;
        let old = all.iter().filter(|object| SystemTime::from(object.last_modified) < time);
        Ok(old
            .filter_map(|object| {
                Some(NewPack { id: object.location.filename()?.parse().ok()?, bytes: object.size })
            })
            .collect())
    }

    /// A pack is written as `ID#N` and then renamed, and `object_store` lists no such file. Returns
    /// the sizes of those that were deleted.
    pub fn delete_unfinished(&self, before: SystemTime) -> Result<Vec<u64>> {
        let entries = fs::read_dir(self.folder.join(PACKS)).into_iter().flatten().flatten();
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

    pub fn marker(&self, name: &str) -> Result<Option<String>> {
        let key = marker_key(name);
        unless_missing(self.get(&key))?.map(|bytes| self.text(&key, bytes)).transpose()
    }

    /// Sets the marker unless it is set, atomically, and returns the value that stands.
    pub fn mark_once(&self, name: &str, value: &str) -> Result<String> {
        let key = marker_key(name);
        self.text(&key, self.create(&key, Bytes::copy_from_slice(value.as_bytes()))?)
    }

    /// Stores the bytes unless the key is taken, and returns what it then holds.
    fn create(&self, key: &Key, bytes: Bytes) -> Result<Bytes> {
        let put = self.store.put_opts(key, bytes.clone().into(), PutMode::Create.into());
        match self.wait("write", key, put) {
            Err(error) if error.code == Code::Conflict => self.get(key),
            written => written.map(|_| bytes),
        }
    }

    fn get(&self, key: &Key) -> Result<Bytes> {
        self.wait("read", key, async { self.store.get(key).await?.bytes().await })
    }

    fn text(&self, key: &Key, bytes: Bytes) -> Result<String> {
        String::from_utf8(bytes.into()).or_fail(Code::Corrupt, format_args!("{key} in {}", self.place))
    }

    /// Runs the request on a thread of its own. On one of tokio's, `object_store` would queue the work
    /// on the blocking pool, which may be full of callers that wait for it, or shutting down.
    fn wait<T: Send>(
        &self,
        verb: &str,
        key: &Key,
        request: impl Future<Output = object_store::Result<T>> + Send,
    ) -> Result<T> {
        let doing = || format!("cannot {verb} {key} in the blob store at {}", self.place);
        thread::scope(|scope| {
            let thread = thread::Builder::new().spawn_scoped(scope, || futures::executor::block_on(request));
            let thread = thread.or_fail(Code::Unavailable, doing())?;
            thread.join().unwrap_or_else(|panic| resume_unwind(panic)).map_err(|cause| match cause {
                object_store::Error::NotFound { .. } => {
                    Error::not_found(format!("{}: it is missing", doing()))
                }
                object_store::Error::AlreadyExists { .. } => {
                    Error::conflict(format!("{}: it exists", doing()))
                }
                cause => Error::unavailable(format!("{}: {cause}", doing())),
            })
        })
    }
}

impl Packs for Blobs {
    fn put(&self, id: PackId, bytes: Bytes) -> Result<()> {
        if self.create(&pack_key(id), bytes.clone())? != bytes {
            return Err(Error::conflict(format!("pack {id} exists, with other bytes")));
        }
        Ok(())
    }

    /// A range that is not wholly inside the pack is refused, never cut short.
    fn read(&self, id: PackId, range: Range<u64>) -> Result<Bytes> {
        let key = pack_key(id);
        let read = self.wait("read", &key, self.store.get_range(&key, range.clone()));
        if read.as_ref().is_ok_and(|bytes| range.start + bytes.len() as u64 == range.end) {
            return read;
        }
        let size = self.size(id)?;
        if range.start > range.end {
            Err(Error::invalid(format!("the range {range:?} ends before it starts")))
        } else if range.end > size {
            Err(Error::corrupt(format!("pack {id} has {size} bytes, so not bytes {range:?}")))
        } else if range.is_empty() {
            Ok(Bytes::new())
        } else {
            read
        }
    }

    fn size(&self, id: PackId) -> Result<u64> {
        let key = pack_key(id);
        Ok(self.wait("read", &key, self.store.head(&key))?.size)
    }
}

fn pack_key(id: PackId) -> Key {
    Key::from_iter([PACKS, &id.to_string()])
}

/// The name is escaped, so it stays one part of the key.
fn marker_key(name: &str) -> Key {
    Key::from_iter(["markers", name])
}

fn unless_missing<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code == Code::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// A new folder outlives a power cut only once the folder above it is synced.
fn create_durably(path: &Path) -> std::io::Result<()> {
    let path = std::path::absolute(path)?;
    let new: Vec<_> = path.ancestors().take_while(|folder| !folder.exists()).collect();
    fs::create_dir_all(&path)?;
    new.into_iter().filter_map(Path::parent).try_for_each(|above| fs::File::open(above)?.sync_all())
}
