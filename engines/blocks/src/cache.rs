//! What a reader keeps of recent work, within a budget of bytes.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::Arc;

use graven_values::Result;
use parking_lot::Mutex;

/// Forgets the oldest first, which suits a file that is read from end to end. The newest always stays.
pub(crate) struct Cache<K, V> {
    budget: usize,
    kept: Mutex<Kept<K, V>>,
}

struct Kept<K, V> {
    slots: HashMap<K, Arc<Mutex<Option<V>>>>,
    ages: VecDeque<(K, usize)>,
    bytes: usize,
}

impl<K: Clone + Eq + Hash, V: Clone> Cache<K, V> {
    pub fn new(budget: usize) -> Self {
        Self { budget, kept: Mutex::new(Kept { slots: HashMap::new(), ages: VecDeque::new(), bytes: 0 }) }
    }

    /// Threads that want the same key wait for one of them to make it. So `make` may ask for other
    /// keys, but never in a circle.
    pub fn get(&self, key: K, bytes: usize, make: impl FnOnce() -> Result<V>) -> Result<V> {
        let slot = self.kept.lock().slots.entry(key.clone()).or_default().clone();
        let mut value = slot.lock();
        if let Some(value) = &*value {
            return Ok(value.clone());
        }
        let made = value.insert(make()?).clone();
        let mut kept = self.kept.lock();
        let mut forgotten = Vec::new();
        kept.bytes += bytes;
        while kept.bytes > self.budget
            && let Some((oldest, bytes)) = kept.ages.pop_front()
        {
            kept.bytes -= bytes;
            forgotten.push(kept.slots.remove(&oldest));
        }
        kept.ages.push_back((key, bytes));
        // Before `forgotten`, so that no thread waits while memory is freed.
        drop(kept);
        Ok(made)
    }
}
