//! The blob store: packs, and the markers that tie the store to one log.

mod folder;
mod s3;

use std::fmt::{self, Debug};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use graven_blocks::{Bytes, Packs};
use graven_values::{Code, Error, NewPack, OrFail, PackId, Result};
use object_store::ObjectMeta;
use object_store::path::Path as Key;

const PACKS: &str = "packs";

/// A place for objects that are written once. One that is missing gives `Code::NotFound`.
trait Objects: Send + Sync {
    /// Where it is, for messages.
    fn place(&self) -> &str;

    /// Stores the bytes durably unless the key is taken, and returns what it then holds.
    fn create(&self, key: &Key, bytes: Bytes) -> Result<Bytes>;

    /// As `create`, for a key that several processes may want at the same moment.
    fn create_contested(&self, key: &Key, bytes: Bytes) -> Result<Bytes> {
        self.create(key, bytes)
    }

    fn get(&self, key: &Key) -> Result<Bytes>;

    /// The part of a range, never an empty one, that lies inside the object.
    fn read(&self, key: &Key, range: Range<u64>) -> Result<Bytes>;

    fn size(&self, key: &Key) -> Result<u64>;

    fn list(&self, prefix: &Key) -> Result<Vec<ObjectMeta>>;

    fn delete(&self, key: &Key) -> Result<()>;

    /// Deletes what writes that were cut off have left, and returns the sizes.
    fn delete_unfinished(&self, prefix: &Key, before: SystemTime) -> Result<Vec<u64>>;

    fn doing(&self, verb: &str, key: &Key) -> String {
        format!("cannot {verb} {key} in the blob store at {}", self.place())
    }
}

/// Every call blocks. It can be used and dropped on any thread, in a runtime or not.
#[derive(Clone)]
pub struct Blobs(Arc<dyn Objects>);

impl Blobs {
    /// Makes the folder if it is missing.
    pub fn folder(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self(Arc::new(folder::Folder::open(path.as_ref())?)))
    }

    /// `s3://BUCKET/PREFIX`, set up by these environment variables alone. Nothing connects until the first call.
    pub fn s3(url: &str, variables: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        Ok(Self(Arc::new(s3::Bucket::open(url, variables)?)))
    }

    /// A pack that is already gone is no error, so a deletion can be resumed.
    pub fn delete(&self, id: PackId) -> Result<()> {
        unless_missing(self.0.delete(&pack_key(id))).map(drop)
    }

    pub fn packs_from_before(&self, time: SystemTime) -> Result<Vec<NewPack>> {
        let all = self.0.list(&PACKS.into())?;
        let old = all.iter().filter(|object| SystemTime::from(object.last_modified) < time);
        Ok(old
            .filter_map(|object| {
                let id = object.location.filename()?.parse().ok()?;
                (object.location == pack_key(id)).then_some(NewPack { id, bytes: object.size })
            })
            .collect())
    }

    /// Deletes half-written packs, and returns their sizes.
    pub fn delete_unfinished(&self, before: SystemTime) -> Result<Vec<u64>> {
        self.0.delete_unfinished(&PACKS.into(), before)
    }

    pub fn marker(&self, name: &str) -> Result<Option<String>> {
        let key = marker_key(name);
        unless_missing(self.0.get(&key))?.map(|bytes| self.text(&key, bytes)).transpose()
    }

    /// Sets the marker unless it is set, atomically, and returns the value that stands.
    pub fn mark_once(&self, name: &str, value: &str) -> Result<String> {
        let key = marker_key(name);
        self.text(&key, self.0.create_contested(&key, Bytes::copy_from_slice(value.as_bytes()))?)
    }

    fn text(&self, key: &Key, bytes: Bytes) -> Result<String> {
        String::from_utf8(bytes.into()).or_fail(Code::Corrupt, format_args!("{key} in {}", self.0.place()))
    }
}

impl Debug for Blobs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Blobs").field(&self.0.place()).finish()
    }
}

impl Packs for Blobs {
    fn put(&self, id: PackId, bytes: Bytes) -> Result<()> {
        if self.0.create(&pack_key(id), bytes.clone())? != bytes {
            return Err(Error::conflict(format!("pack {id} exists, with other bytes")));
        }
        Ok(())
    }

    /// A range that is not wholly inside the pack is refused, never cut short.
    fn read(&self, id: PackId, range: Range<u64>) -> Result<Bytes> {
        if range.start > range.end {
            return Err(Error::invalid(format!("the range {range:?} ends before it starts")));
        }
        if !range.is_empty() {
            let bytes = self.0.read(&pack_key(id), range.clone())?;
            if bytes.len() as u64 == range.end - range.start {
                return Ok(bytes);
            }
        }
        match self.size(id)? {
            size if range.is_empty() && range.end <= size => Ok(Bytes::new()),
            size => Err(Error::corrupt(format!("pack {id} has {size} bytes, so not bytes {range:?}"))),
        }
    }

    fn size(&self, id: PackId) -> Result<u64> {
        self.0.size(&pack_key(id))
    }
}

fn pack_key(id: PackId) -> Key {
    Key::from_iter([PACKS, &id.to_string()])
}

/// The name is escaped, so it stays one part of the key.
fn marker_key(name: &str) -> Key {
    Key::from_iter(["markers", name])
}

fn missing(doing: &str) -> Error {
    Error::not_found(format!("{doing}: it is missing"))
}

fn unless_missing<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code == Code::NotFound => Ok(None),
        result => result.map(Some),
    }
}
