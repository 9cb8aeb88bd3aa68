//! How a model came to be, and what was built from a dataset version. A story is a function of events
//! alone, so someone who holds only the proven events tells the same one as the server.

mod data;
mod excerpt;
mod execution;
mod model;
mod node;
mod offspring;
mod prediction;
mod topic;
mod training;

use std::collections::BTreeSet;

use graven_values::{Error, Hash, Name, Result, RunId};
use serde::{Deserialize, Serialize};

pub use self::excerpt::Excerpt;
pub use self::node::{Kind, Node};
pub use self::topic::Topic;
use crate::{Event, Position, Record};

/// The most entries in any one list of a model's story. The newest are kept.
const LISTED: usize = 100;
const END: Position = Position(u64::MAX);

/// Where a story's events come from: a whole log, or an [`Excerpt`] of one.
pub trait Records {
    /// The last `most` events on a topic that lie before a position, oldest first.
    fn about(&self, topic: &Topic, before: Position, most: usize) -> Result<Vec<Record>>;

    /// No one event says this, since it follows from all of a study's trials.
    fn best_trial(&self, study: &Name) -> Result<Option<RunId>>;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Story {
    pub tree: Node,
    /// The events that it rests on. An excerpt of just these tells it again.
    pub positions: BTreeSet<Position>,
}

impl Story {
    pub fn of_model(records: &dyn Records, name: &Name, version: u32) -> Result<Self> {
        Self::tell(records, |teller| teller.lineage(name, version))
    }

    /// All that was built from a commit.
    pub fn of_data(records: &dyn Records, dataset: &Name, commit: Hash) -> Result<Self> {
        Self::tell(records, |teller| teller.offspring(dataset, commit))
    }

    fn tell(records: &dyn Records, tell: impl FnOnce(&mut Teller) -> Result<Node>) -> Result<Self> {
        let mut teller = Teller { records, positions: BTreeSet::new(), told: BTreeSet::new() };
        Ok(Self { tree: tell(&mut teller)?, positions: teller.positions })
    }
}

struct Teller<'a> {
    records: &'a dyn Records,
    positions: BTreeSet<Position>,
    /// What has been told in full, and is only named if it comes up again.
    told: BTreeSet<Topic>,
}

impl Teller<'_> {
    fn read(&mut self, topic: &Topic, before: Position, most: usize) -> Result<Vec<(Record, Event)>> {
        let records = self.records.about(topic, before, most)?;
        self.positions.extend(records.iter().map(|record| record.position));
        records.into_iter().map(|record| Event::decode(&record).map(|event| (record, event))).collect()
    }

    fn last(&mut self, topic: &Topic, before: Position) -> Result<Option<(Record, Event)>> {
        Ok(self.read(topic, before, 1)?.pop())
    }

    fn is_new(&mut self, topic: &Topic) -> bool {
        self.told.insert(topic.clone())
    }
}

fn lacking(topic: &Topic) -> Error {
    Error::not_found(format!("the story lacks an event of {topic}"))
}
