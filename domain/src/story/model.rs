//! A model, the models that it began from, and what has happened to it since.

use graven_values::{Name, Result};

use super::{END, Kind, LISTED, Node, Teller, Topic, lacking};
use crate::dataset::DatasetEvent;
use crate::erasure::ErasureEvent;
use crate::market::learnware::LearnwareEvent;
use crate::model::{ModelEvent, ModelVersion};
use crate::reference::{ModelRef, Which};
use crate::{Event, Record};

/// No further warm start is followed once a story rests on this many events.
const ENOUGH_EVENTS: usize = 5000;

impl Teller<'_> {
    /// The chain of warm starts is a flat list, nearest first, so that the tree stays shallow.
    pub(super) fn lineage(&mut self, name: &Name, version: u32) -> Result<Node> {
        let (root, mut next) = self.model(Kind::Model, name, version)?;
        let root = self.over_predictions(root, &Topic::Predictions(name.clone(), version))?;
        let mut chain = vec![];
        while let Some(ModelRef { name, which: Which::Version(version) }) = &next {
            if chain.len() == LISTED || self.positions.len() >= ENOUGH_EVENTS {
                break;
            }
            let (node, before) = self.model(Kind::WarmStart, name, *version)?;
            chain.push(node);
            next = before;
        }
        Ok(root.omitting("warm_starts", next.is_some()).over(chain))
    }

    /// With the model that it began from.
    fn model(&mut self, kind: Kind, name: &Name, version: u32) -> Result<(Node, Option<ModelRef>)> {
        let (record, model) = self.registration(name, version)?;
        let mut node = Node::new(kind, format!("{name}@{version}"), &record)
            .with("root", model.files.root)
            .with("files", model.files.files)
            .with("bytes", model.files.bytes)
            .with("metrics", &model.metrics)
            .with("metadata", &model.metadata)
            .with("tags", &model.tags)
            .with("target", model.table.as_ref().map(|table| &table.target))
            .with("derived_from", model.derived_from.as_ref().map(|files| files.root))
            .with("evaluation_data", model.evaluation_data.as_ref().map(|files| files.root))
            .with("began_from", &model.setup.warm_start);
        if let Some(data) = &model.trained_on {
            let history = self.history(Kind::Data, &data.dataset, data.commit)?;
            let erasures = self.erasures(&history, &data.dataset)?;
            node.children.push(history.over(erasures));
            if let Some(commit) = model.merged_as.filter(|commit| *commit != data.commit) {
                node.children.push(self.commit(Kind::Merged, &data.dataset, commit)?.0);
            }
        }
        match (model.execution, &model.study) {
            (Some(id), _) => node = self.under_execution(node, id)?,
            (None, Some(study)) => node.children.push(self.study(study, model.run)?),
            (None, None) => node.children.extend(model.run.map(|id| self.run(id)).transpose()?),
        }
        let (reused, changes) = (self.learnwares(&record, &model)?, self.changes(name, version)?);
        node = node.omitting("changes", changes.len() == LISTED).over(reused).over(changes);
        Ok((node, model.setup.warm_start.and_then(|earlier| earlier.parse().ok())))
    }

    pub(super) fn registration(&mut self, name: &Name, version: u32) -> Result<(Record, Box<ModelVersion>)> {
        let topic = Topic::Model(name.clone(), version);
        match self.last(&topic, END)? {
            Some((record, Event::Model(_, ModelEvent::ModelRegistered { model, .. }))) => Ok((record, model)),
            _ => Err(lacking(&topic)),
        }
    }

    /// A learnware of another market has no event here, so it stands on the model's registration.
    fn learnwares(&mut self, registered: &Record, model: &ModelVersion) -> Result<Vec<Node>> {
        let learnware = |id: &str| {
            let published = id.parse().ok().map(|id| self.last(&Topic::Learnware(id), registered.position));
            let node = match published.transpose()?.flatten() {
                Some((at, Event::Learnware(_, LearnwareEvent::LearnwarePublished { listing, .. }))) => {
                    Node::new(Kind::Learnware, id, &at)
                        .with("model", listing.model)
                        .with("root", listing.files.root)
                }
                _ => Node::new(Kind::Learnware, id, registered),
            };
            Ok(node.with("market", model.metadata.get("market")))
        };
        model.reuses().iter().map(String::as_str).take(LISTED).map(learnware).collect()
    }

    /// Those that came after a commit, and so may have taken files from it.
    fn erasures(&mut self, commit: &Node, dataset: &Name) -> Result<Vec<Node>> {
        let erasure = |(record, event): (Record, Event)| match event {
            Event::Dataset(_, DatasetEvent::DatasetErased { path, reason, .. })
                if record.position > commit.position =>
            {
                Some(Node::new(Kind::Erased, path, &record).with("reason", reason))
            }
            _ => None,
        };
        Ok(self
            .read(&Topic::Erasures(dataset.clone()), END, LISTED)?
            .into_iter()
            .filter_map(erasure)
            .collect())
    }

    pub(super) fn changes(&mut self, name: &Name, version: u32) -> Result<Vec<Node>> {
        let named = |version: Option<u32>| version.map(|version| format!("{name}@{version}"));
        let change = |(record, event): (Record, Event)| match event {
            Event::Model(_, ModelEvent::AliasMoved { alias, from, to, reason }) => Some(
                (Node::new(Kind::Alias, alias, &record).with("from", named(from)).with("to", named(to)))
                    .with("removed", to.is_none().then_some(true))
                    .with("reason", reason),
            ),
            Event::Model(_, ModelEvent::ModelDescribed { change, .. }) => Some(
                (Node::new(Kind::Edit, "", &record).with("metadata", change.metadata))
                    .with("add_tags", change.add_tags)
                    .with("remove_tags", change.remove_tags),
            ),
            Event::Erasure(_, ErasureEvent::BytesErased { reason, .. }) => {
                Some(Node::new(Kind::Erased, "", &record).with("reason", reason))
            }
            Event::Model(_, ModelEvent::ModelDropped { .. }) => Some(Node::new(Kind::Dropped, "", &record)),
            _ => None,
        };
        let events = self.read(&Topic::Changes(name.clone(), version), END, LISTED)?;
        Ok(events.into_iter().filter_map(change).collect())
    }
}
