//! The entries that will travel together, with each run's points packed by key.

use std::collections::HashMap;

use graven_client::run::Attempt;
use graven_domain::metric::Segment;
use graven_domain::run::{Entry, Says};
use graven_values::{Real, RunId};

/// Keeps a batch, and so each of its events, well below the limit on an event's size.
const FULL_BYTES: usize = 2 << 20;
/// The most JSON that these take.
const POINT_BYTES: usize = 48;
const ENTRY_BYTES: usize = 256;

#[derive(Default)]
pub struct Batch {
    pub entries: Vec<Entry>,
    /// For a run that has reported: which entry that is, and which of its segments has each key.
    reports: HashMap<RunId, (usize, HashMap<String, usize>)>,
    bytes: usize,
}

impl Batch {
    pub fn is_full(&self) -> bool {
        self.bytes >= FULL_BYTES
    }

    /// `bytes` is the size of its parameters and tags.
    pub fn push(&mut self, entry: Entry, bytes: usize) {
        if matches!(entry.says, Says::Ended { .. }) {
            self.reports.remove(&entry.run);
        }
        self.bytes += ENTRY_BYTES + bytes;
        self.entries.push(entry);
    }

    pub fn report<'k>(
        &mut self,
        Attempt { run, attempt }: Attempt,
        step: i64,
        points: impl Iterator<Item = (&'k str, f64)>,
    ) {
        let (entry, keys) = self.reports.entry(run).or_insert_with(|| {
            self.bytes += ENTRY_BYTES;
            self.entries.push(Entry { run, attempt, follows: None, says: Says::Reported(vec![]) });
            (self.entries.len() - 1, HashMap::new())
        });
        let Says::Reported(segments) = &mut self.entries[*entry].says else { return };
        for (key, value) in points {
            self.bytes += POINT_BYTES;
            if let Some(&at) = keys.get(key) {
                segments[at].steps.push(step);
                segments[at].values.push(Real(value));
            } else {
                self.bytes += key.len();
                keys.insert(key.to_owned(), segments.len());
                segments.push(Segment::point(key, step, value));
            }
        }
    }
}
