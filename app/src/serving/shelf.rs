//! The models that are in memory. When there are too many, one goes by the clock algorithm.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use graven_values::{Code, Name, Result};
use parking_lot::Mutex;

use super::Served;

const MOST_MODELS: usize = 64;
/// Of their files.
const MOST_BYTES: u64 = 2 << 30;

/// All that decides what loading a version gives.
#[derive(Clone, PartialEq)]
pub struct Key {
    pub name: Name,
    pub version: u32,
    /// Whether it may be an ONNX model.
    pub trusted: bool,
    pub erased_files: usize,
}

/// Filled once, however many requests wait for it.
type Place = Arc<OnceLock<Result<Arc<Served>>>>;

#[derive(Default)]
pub struct Shelf(Mutex<VecDeque<(Key, Place)>>);

fn model(place: &Place) -> Option<&Served> {
    place.get()?.as_deref().ok()
}

impl Shelf {
    /// A refusal is kept as well, so that asking again does not fetch the files again.
    pub(super) fn get(&self, key: &Key, load: impl FnOnce() -> Result<Served>) -> Result<Arc<Served>> {
        let place = {
            let mut places = self.0.lock();
            let known = places.iter().find(|(other, _)| other == key).map(|(_, place)| place.clone());
            known.unwrap_or_else(|| places.push_back_mut((key.clone(), Place::default())).1.clone())
        };
        let loaded = place.get_or_init(|| load().map(Arc::new)).clone();
        if loaded.as_ref().is_err_and(|error| !matches!(error.code, Code::InvalidInput | Code::Conflict)) {
            self.remove(key);
        }
        self.make_room();
        loaded
    }

    fn make_room(&self) {
        let mut places = self.0.lock();
        let mut reprieves = places.len();
        while places.len() > MOST_MODELS
            || places.iter().filter_map(|(_, place)| model(place)).map(|model| model.bytes).sum::<u64>()
                > MOST_BYTES
        {
            if reprieves > 0
                && model(&places[0].1).is_some_and(|model| model.used.swap(false, Ordering::Relaxed))
            {
                reprieves -= 1;
                places.rotate_left(1);
            } else {
                places.pop_front();
            }
        }
    }

    pub(super) fn remove(&self, key: &Key) {
        self.0.lock().retain(|(other, _)| other != key);
    }

    pub(super) fn keys(&self) -> Vec<Key> {
        self.0.lock().iter().map(|(key, _)| key.clone()).collect()
    }

    pub(super) fn loaded(&self) -> usize {
        self.0.lock().iter().filter_map(|(_, place)| model(place)).count()
    }
}
