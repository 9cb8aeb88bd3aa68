//! What a reader keeps of recent work, within a budget of bytes.

use std::collections::{BTreeMap, HashMap};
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
    /// Each with the tick at which it was made, once it has been.
    slots: HashMap<K, (Slot<V>, Option<u64>)>,
    made: BTreeMap<u64, (K, usize)>,
    ticks: u64,
    bytes: usize,
}

type Slot<V> = Arc<Mutex<Option<V>>>;

impl<K: Clone + Eq + Hash, V: Clone> Cache<K, V> {
    pub fn new(budget: usize) -> Self {
        let kept = Kept { slots: HashMap::new(), made: BTreeMap::new(), ticks: 0, bytes: 0 };
        Self { budget, kept: Mutex::new(kept) }
    }

    /// Threads that want the same key wait for one of them to make it. So `make` may ask for other
    /// keys, but never in a circle.
    pub fn get(&self, key: K, bytes: usize, make: impl FnOnce() -> Result<V>) -> Result<V> {
        let slot = self.kept.lock().slots.entry(key.clone()).or_default().0.clone();
        let mut value = slot.lock();
        if let Some(value) = &*value {
            return Ok(value.clone());
        }
        let made = value.insert(make()?).clone();
        let kept = &mut *self.kept.lock();
        kept.forget(&key);
        while kept.bytes + bytes > self.budget
            && let Some((oldest, _)) = kept.made.values().next().cloned()
        {
            kept.forget(&oldest);
        }
        (kept.ticks, kept.bytes) = (kept.ticks + 1, kept.bytes + bytes);
        kept.slots.insert(key.clone(), (slot.clone(), Some(kept.ticks)));
        kept.made.insert(kept.ticks, (key, bytes));
        Ok(made)
    }

    pub fn forget(&self, key: &K) {
        self.kept.lock().forget(key);
    }
}

impl<K: Eq + Hash, V> Kept<K, V> {
    fn forget(&mut self, key: &K) {
        let made = self.slots.remove(key).and_then(|(_, tick)| self.made.remove(&tick?));
        self.bytes -= made.map_or(0, |(_, bytes)| bytes);
    }
}
