//! Points that wait to be fetched, packed by key.

use std::collections::HashMap;
use std::mem;

use graven_domain::metric::Segment;
use graven_values::Real;

use super::pairs::Report;

const MAX_KEYS: usize = 10_000;
/// With this many waiting, a running process's output is not read until they are fetched.
const FULL: usize = 1 << 16;
/// A process that is being ended cannot be made to wait. Past this many, a point takes the place of
/// its key's last one, so that the last value is still right.
const OVERFULL: usize = 1 << 20;

#[derive(Default)]
pub struct Points {
    keys: HashMap<String, Key>,
    /// In the order in which their keys came.
    segments: Vec<Segment>,
    waiting: usize,
}

#[derive(Default)]
struct Key {
    next_step: i64,
    segment: Option<usize>,
}

impl Points {
    pub(super) fn add(&mut self, report: &Report) -> Result<(), String> {
        let new = report.values.iter().map(|(key, _)| *key).filter(|key| !self.keys.contains_key(*key));
        let new: Vec<&str> = new.collect();
        if self.keys.len() + new.len() > MAX_KEYS {
            return Err(format!("a run has at most {MAX_KEYS} metrics; count with step=, not in the name"));
        }
        self.keys.extend(new.into_iter().map(|key| (key.to_owned(), Key::default())));
        for (key, value) in &report.values {
            self.push(key, report.step, *value);
        }
        Ok(())
    }

    fn push(&mut self, name: &str, step: Option<i64>, value: f64) {
        let Some(key) = self.keys.get_mut(name) else { return };
        let step = step.unwrap_or(key.next_step);
        key.next_step = step.saturating_add(1);
        if let Some(segment) = key.segment.map(|index| &mut self.segments[index]) {
            if self.waiting >= OVERFULL {
                segment.steps.pop();
                segment.values.pop();
            }
            segment.steps.push(step);
            segment.values.push(Real(value));
        } else {
            key.segment = Some(self.segments.len());
            self.segments.push(Segment::point(name, step, value));
        }
        self.waiting += 1;
    }

    pub fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.waiting >= FULL
    }

    pub fn take(&mut self) -> Vec<Segment> {
        for segment in &self.segments {
            if let Some(key) = self.keys.get_mut(&segment.key) {
                key.segment = None;
            }
        }
        self.waiting = 0;
        mem::take(&mut self.segments)
    }
}
