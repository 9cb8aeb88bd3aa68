//! Some of a log's events, held in memory.

use std::collections::BTreeMap;

use graven_values::{Hash, Name, Result, RunId};

use super::{END, Records, Topic, lacking};
use crate::model::ModelEvent;
use crate::run::{Outcome, RunEvent, Subject};
use crate::{Event, Position, Record};

#[derive(Default)]
pub struct Excerpt {
    records: BTreeMap<Position, Record>,
    topics: BTreeMap<Topic, Vec<Position>>,
    /// Of each study, the first trial here that completed.
    completed: BTreeMap<Name, RunId>,
}

impl Excerpt {
    pub fn of(records: impl IntoIterator<Item = Record>) -> Result<Self> {
        let records: BTreeMap<_, _> = records.into_iter().map(|record| (record.position, record)).collect();
        let (mut excerpt, mut studies) = (Self::default(), BTreeMap::new());
        for (position, record) in &records {
            let event = Event::decode(record)?;
            for topic in Topic::all_of(&event) {
                excerpt.topics.entry(topic).or_default().push(*position);
            }
            match event {
                Event::Run(id, RunEvent::RunStarted { subject: Subject::Trial { study, .. }, .. }) => {
                    studies.insert(id, study);
                }
                Event::Run(id, RunEvent::RunFinished { outcome: Outcome::Completed, .. }) => {
                    if let Some(study) = studies.remove(&id) {
                        excerpt.completed.entry(study).or_insert(id);
                    }
                }
                _ => {}
            }
        }
        Ok(Self { records, ..excerpt })
    }

    /// The root hash of the files that a version was registered with.
    pub fn root_of(&self, name: &Name, version: u32) -> Result<Hash> {
        let topic = Topic::Model(name.clone(), version);
        match self.about(&topic, END, 1)?.last().map(Event::decode).transpose()? {
            Some(Event::Model(_, ModelEvent::ModelRegistered { model, .. })) => Ok(model.files.root),
            _ => Err(lacking(&topic)),
        }
    }
}

impl Records for Excerpt {
    fn about(&self, topic: &Topic, before: Position, most: usize) -> Result<Vec<Record>> {
        let all = self.topics.get(topic).map_or(&[][..], Vec::as_slice);
        let end = all.partition_point(|position| *position < before);
        Ok(all[end.saturating_sub(most)..end].iter().map(|position| self.records[position].clone()).collect())
    }

    /// A story that asks this rests on no other completed trial of the study.
    fn best_trial(&self, study: &Name) -> Result<Option<RunId>> {
        Ok(self.completed.get(study).copied())
    }
}
