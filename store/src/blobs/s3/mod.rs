//! Objects under a prefix of an S3 bucket.

mod claim;
mod fault;
mod link;
mod settings;

use std::collections::VecDeque;
use std::ops::Range;
use std::time::SystemTime;

use graven_blocks::Bytes;
use graven_values::{Code, OrFail, Result};
use object_store::aws::AmazonS3;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path as Key;
use object_store::{GetOptions, GetRange, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};
use parking_lot::Mutex;

use self::fault::Fault;
use self::link::Link;
use self::settings::Settings;
use super::Objects;

/// As much as a reader first takes of a pack's end, to find its index.
const TAIL_BYTES: u64 = 16 << 10;
const TAILS_KEPT: usize = 64;
/// About the size of a page of 1,000 names.
const PAGE_BYTES: u64 = 512 << 10;

pub(super) struct Bucket {
    store: AmazonS3,
    prefix: Key,
    place: String,
    link: Link,
    /// Whoever asks for a pack's size reads its index next, so one request fetches both. A tail is used once.
    tails: Mutex<VecDeque<Tail>>,
}

struct Tail {
    key: Key,
    start: u64,
    bytes: Bytes,
}

impl Bucket {
    pub fn open(url: &str, variables: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let Settings { builder, prefix, place } = Settings::new(url, variables)?;
        crate::install_tls();
        let store = builder
            .build()
            .or_fail(Code::InvalidInput, format_args!("cannot open the blob store at {place}"))?;
        Ok(Self { store, prefix, place, link: Link::default(), tails: Mutex::default() })
    }

    fn full(&self, key: &Key) -> Key {
        self.prefix.parts().chain(key.parts()).collect()
    }

    fn told<T>(&self, verb: &str, key: &Key, result: Result<T, Fault>) -> Result<T> {
        result.map_err(|fault| fault.explain(&self.doing(verb, key)))
    }

    /// Returns the object's size too.
    fn fetch(&self, key: &Key, range: Option<GetRange>, bytes: u64) -> Result<(u64, Bytes), Fault> {
        let (key, options) = (self.full(key), GetOptions { range, ..GetOptions::default() });
        self.link.run(bytes, || async {
            let got = self.store.get_opts(&key, options.clone()).await?;
            Ok((got.meta.size, got.bytes().await?))
        })
    }

    fn head(&self, key: &Key) -> Result<u64, Fault> {
        let key = self.full(key);
        Ok(self.link.run(0, || self.store.head(&key))?.size)
    }

    fn put(&self, key: &Key, bytes: &Bytes, mode: PutMode) -> Result<(), Fault> {
        let key = self.full(key);
        let put = || self.store.put_opts(&key, bytes.clone().into(), mode.clone().into());
        self.link.run(bytes.len() as u64, put).map(drop)
    }

    /// Looks first, so that a service which ignores the condition, or refuses it, overwrites nothing either.
    fn put_if_absent(&self, key: &Key, bytes: &Bytes) -> Result<(), Fault> {
        match self.head(key) {
            Ok(_) => Err(Fault::Exists),
            Err(Fault::Missing) => match self.put(key, bytes, PutMode::Create) {
                Err(Fault::Unsupported) => self.put(key, bytes, PutMode::Overwrite),
                put => put,
            },
            Err(fault) => Err(fault),
        }
    }

    fn take_tail(&self, key: &Key) -> Option<Tail> {
        let mut tails = self.tails.lock();
        let at = tails.iter().position(|tail| tail.key == *key)?;
        tails.remove(at)
    }
}

impl Objects for Bucket {
    fn place(&self) -> &str {
        &self.place
    }

    /// A put whose answer was lost is repeated, and then finds its own bytes.
    fn create(&self, key: &Key, bytes: Bytes) -> Result<Bytes> {
        let standing = match self.put_if_absent(key, &bytes) {
            Err(Fault::Exists) => self.fetch(key, None, bytes.len() as u64).map(|(_, standing)| standing),
            put => put.map(|()| bytes),
        };
        self.told("write", key, standing)
    }

    fn create_contested(&self, key: &Key, bytes: Bytes) -> Result<Bytes> {
        claim::create_alone(self, key, bytes)
    }

    fn get(&self, key: &Key) -> Result<Bytes> {
        Ok(self.told("read", key, self.fetch(key, None, 0))?.1)
    }

    fn read(&self, key: &Key, range: Range<u64>) -> Result<Bytes> {
        if let Some(Tail { start, bytes, .. }) = self.take_tail(key).filter(|tail| tail.start <= range.start)
        {
            let within = |offset: u64| (offset - start).min(bytes.len() as u64) as usize;
            return Ok(bytes.slice(within(range.start)..within(range.end)));
        }
        // Services read a range's ends as signed numbers.
        let range = range.start.min(i64::MAX as u64 - 1)..range.end.min(i64::MAX as u64);
        match self.fetch(key, Some(range.clone().into()), range.end - range.start) {
            Err(Fault::OutOfRange) => Ok(Bytes::new()),
            fetched => Ok(self.told("read", key, fetched)?.1),
        }
    }

    fn size(&self, key: &Key) -> Result<u64> {
        self.take_tail(key);
        let (size, bytes) = match self.fetch(key, Some(GetRange::Suffix(TAIL_BYTES)), TAIL_BYTES) {
            // An empty object has no tail, and services differ in how they say so.
            Err(Fault::OutOfRange | Fault::Refused(..)) if matches!(self.head(key), Ok(0)) => return Ok(0),
            fetched => self.told("read", key, fetched)?,
        };
        let mut tails = self.tails.lock();
        tails.truncate(TAILS_KEPT - 1);
        tails.push_front(Tail { key: key.clone(), start: size.saturating_sub(bytes.len() as u64), bytes });
        Ok(size)
    }

    fn list(&self, prefix: &Key) -> Result<Vec<ObjectMeta>> {
        let (folder, mut options, mut all) =
            (format!("{}/", self.full(prefix)), PaginatedListOptions::default(), vec![]);
        loop {
            let page =
                self.link.run(PAGE_BYTES, || self.store.list_paginated(Some(&folder), options.clone()));
            let page = self.told("list", prefix, page)?;
            all.extend(page.result.objects.into_iter().filter_map(|object| {
                let location = object.location.prefix_match(&self.prefix)?.collect();
                Some(ObjectMeta { location, ..object })
            }));
            options.page_token = page.page_token;
            if options.page_token.is_none() {
                return Ok(all);
            }
        }
    }

    fn delete(&self, key: &Key) -> Result<()> {
        let full = self.full(key);
        let deleted = self.link.run(0, || self.store.delete(&full));
        self.tails.lock().retain(|tail| tail.key != *key);
        self.told("delete", key, deleted)
    }

    /// An object is sent in one request, so a write that is cut off leaves nothing.
    fn delete_unfinished(&self, _: &Key, _: SystemTime) -> Result<Vec<u64>> {
        Ok(vec![])
    }
}
