//! What was built from a dataset version.

use std::collections::VecDeque;

use graven_values::{ExecutionId, Hash, Name, Result};

use super::execution::{started, status};
use super::{END, Kind, Node, Teller, Topic};
use crate::Event;
use crate::model::ModelEvent;
use crate::pipeline::{Ending, ExecutionEvent};

const MAX_OFFSPRING: usize = 10_000;

/// A thing that was built, and the things that it leads to.
type Built = (Node, Vec<Topic>);

impl Teller<'_> {
    /// A flat list under the commit, in the log's order.
    pub(super) fn offspring(&mut self, dataset: &Name, commit: Hash) -> Result<Node> {
        let made = self.made(dataset, commit)?;
        let mut waiting = VecDeque::from(self.makings(&Topic::Uses(dataset.clone(), commit))?);
        waiting.extend(made.execution().map(Topic::Execution));
        let mut built = vec![];
        while let Some(topic) = waiting.pop_front_if(|_| built.len() < MAX_OFFSPRING) {
            let found = match &topic {
                _ if !self.is_new(&topic) => None,
                Topic::Model(name, version) => Some(self.built_model(name, *version)?),
                Topic::Execution(id) => self.built_execution(*id)?,
                Topic::Study(name) => Some(self.built_study(name)?),
                _ => None,
            };
            if let Some((node, next)) = found {
                built.push(node);
                waiting.extend(next);
            }
        }
        built.sort_by_key(|node| node.position);
        let node = made.node(Kind::Data, dataset).omitting("uses", !waiting.is_empty()).over(built);
        self.over_predictions(node, &Topic::Jobs(dataset.clone(), commit))
    }

    /// The models, studies and executions that the events on a topic began.
    fn makings(&mut self, topic: &Topic) -> Result<Vec<Topic>> {
        let making = |(_, event)| match event {
            Event::Model(name, ModelEvent::ModelRegistered { version, .. }) => {
                Some(Topic::Model(name, version))
            }
            Event::Study(name, _) => Some(Topic::Study(name)),
            Event::Execution(id, _) => Some(Topic::Execution(id)),
            _ => None,
        };
        Ok(self.read(topic, END, MAX_OFFSPRING + 1)?.into_iter().filter_map(making).collect())
    }

    fn built_model(&mut self, name: &Name, version: u32) -> Result<Built> {
        let ((record, model), key) = (self.registration(name, version)?, format!("{name}@{version}"));
        let node = Node::new(Kind::Model, &key, &record)
            .with("trained_on", model.trained_on.map(|data| format!("{}@{}", data.dataset, data.commit)))
            .with("began_from", model.setup.warm_start)
            .over(self.changes(name, version)?);
        let mut next = self.makings(&Topic::Heirs(key.clone()))?;
        for (_, listed) in self.read(&Topic::Listings(key), END, MAX_OFFSPRING)? {
            if let Event::Learnware(id, _) = listed {
                next.extend(self.makings(&Topic::Reusers(id.to_string()))?);
            }
        }
        next.extend(model.execution.map(Topic::Execution));
        Ok((node, next))
    }

    fn built_study(&mut self, name: &Name) -> Result<Built> {
        let (record, plan, _) = self.creation(name)?;
        let [data, validation] = [plan.data, plan.validation]
            .map(|data| data.map(|data| format!("{}@{}", data.version.dataset, data.version.commit)));
        let node =
            Node::new(Kind::Study, name, &record).with("trained_on", data).with("validated_on", validation);
        Ok((node.with("execution", plan.execution), vec![]))
    }

    /// None if a user's own branch merely has a name like an execution's.
    fn built_execution(&mut self, id: ExecutionId) -> Result<Option<Built>> {
        let Some(course) = self.course(id)? else { return Ok(None) };
        let (status, reason) = course.ending().map_or(("running", None), status);
        let node = started(Kind::Execution, id, &course.start, &course.plan);
        let product = |(_, event): &(_, ExecutionEvent)| match event {
            ExecutionEvent::StudyAttached { study } => Some(Topic::Study(study.clone())),
            ExecutionEvent::ExecutionFinished { ending: Ending::Kept { version, .. } } => {
                Some(Topic::Model(course.plan.name.clone(), (*version)?))
            }
            _ => None,
        };
        let products = course.events.iter().filter_map(product).collect();
        Ok(Some((node.with("status", status).with("reason", reason), products)))
    }
}
