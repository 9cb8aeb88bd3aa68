//! Stories: the domain tells them, from events that are looked up here.

use graven_domain::reference::{DataRef, ModelRef, Which};
use graven_domain::story::{Records, Story, Topic};
use graven_domain::{Position, Record};
use graven_values::{Name, Result, RunId};

use crate::Session;

impl Session {
    /// A version that fell out of its study's top N still has a story.
    pub fn story(&self, wanted: &ModelRef) -> Result<Story> {
        let next = self.read(|db| db.model_state(&wanted.name))?.map_or(1, |model| model.next_version());
        let version = match wanted.which {
            Which::Version(version) if (1..next).contains(&version) => version,
            _ => self.model(wanted)?.version,
        };
        Story::of_model(self, &wanted.name, version)
    }

    pub fn built_from(&self, wanted: &DataRef) -> Result<Story> {
        let found = self.dataset_version(wanted)?;
        Story::of_data(self, &found.dataset, found.commit.id)
    }
}

impl Records for Session {
    /// What is appended while a story is told is no part of it.
    fn about(&self, topic: &Topic, before: Position, most: usize) -> Result<Vec<Record>> {
        let before = before.min(Position(self.seen()?.0 + 1));
        let mut positions = self.read(|db| db.about(topic, before, most))?;
        positions.reverse();
        if positions.is_empty() { Ok(vec![]) } else { self.app.log.read_at(&positions) }
    }

    fn best_trial(&self, study: &Name) -> Result<Option<RunId>> {
        Ok(self.read(|db| db.front(study))?.first().map(|run| run.id))
    }
}
