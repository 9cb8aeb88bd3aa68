//! A run's metric points on their way to the log.

use std::collections::BTreeMap;

use graven_domain::gate::CURRENT;
use graven_domain::metric::{Metrics, Segment};

/// Keeps one report far below the limit on an event's size.
const BATCH_POINTS: usize = 20_000;

#[derive(Clone, Copy)]
pub enum Scored {
    NewModel,
    ModelInUse,
}

#[derive(Default)]
pub struct Reports {
    unsent: BTreeMap<String, Segment>,
    pub last: Metrics,
    /// Whose scores a step's reports are. A trial's are taken as they come.
    pub of: Option<Scored>,
}

impl Reports {
    pub fn add(&mut self, segments: Vec<Segment>) {
        for Segment { key, steps, values } in segments {
            let Some(key) = self.name(key) else { continue };
            self.last.extend(values.last().map(|value| (key.clone(), *value)));
            let unsent = self.unsent.entry(key.clone()).or_insert_with(|| Segment {
                key,
                steps: vec![],
                values: vec![],
            });
            unsent.steps.extend(steps);
            unsent.values.extend(values);
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.name(key.to_owned()).is_some_and(|key| self.last.contains_key(&key))
    }

    /// Only graven says how the model in use scored.
    fn name(&self, key: String) -> Option<String> {
        match self.of {
            Some(_) if key.starts_with(CURRENT) => None,
            Some(Scored::ModelInUse) => Some(format!("{CURRENT}{key}")),
            _ => Some(key),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.unsent.is_empty()
    }

    pub fn fills_a_batch(&self) -> bool {
        self.unsent.values().map(|segment| segment.values.len()).sum::<usize>() >= BATCH_POINTS
    }

    /// The oldest points that have not been sent.
    pub fn batch(&self) -> Vec<Segment> {
        let mut room = BATCH_POINTS;
        let part = |Segment { key, steps, values }: &Segment| {
            let taken = values.len().min(room);
            room -= taken;
            (taken > 0).then(|| Segment {
                key: key.clone(),
                steps: steps[..taken].to_vec(),
                values: values[..taken].to_vec(),
            })
        };
        self.unsent.values().map_while(part).collect()
    }

    pub fn sent(&mut self, batch: &[Segment]) {
        for sent in batch {
            self.unsent.entry(sent.key.clone()).and_modify(|unsent| {
                unsent.steps.drain(..sent.steps.len());
                unsent.values.drain(..sent.values.len());
            });
        }
        self.unsent.retain(|_, unsent| !unsent.values.is_empty());
    }
}
