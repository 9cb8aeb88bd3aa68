//! The predictions that a model made, or that read or made a dataset version.

use graven_values::Result;

use super::{END, Kind, Node, Teller, Topic};
use crate::prediction::PredictionEvent;
use crate::{Event, Record};

/// A model in use predicts without end, so a story has only the newest.
const NEWEST: usize = 10;

impl Teller<'_> {
    pub(super) fn over_predictions(&mut self, node: Node, topic: &Topic) -> Result<Node> {
        let events = self.read(topic, END, NEWEST + 1)?;
        let older = events.len().saturating_sub(NEWEST);
        Ok(node.omitting("predictions", older > 0).over(events.into_iter().skip(older).filter_map(told)))
    }
}

fn told((record, event): (Record, Event)) -> Option<Node> {
    let Event::Prediction(_, PredictionEvent::PredictionMade { prediction }) = event else { return None };
    let (job, only) =
        (prediction.job.as_ref(), prediction.tables.first().filter(|_| prediction.tables.len() == 1));
    let node = Node::new(Kind::Prediction, "", &record)
        .with("model", format!("{}@{}", prediction.model, prediction.version))
        .with("rows", prediction.rows())
        .with("input", only.map(|table| table.input))
        .with("output", only.map(|table| table.output))
        .with("data", job.map(|job| job.data.to_string()))
        .with("into", job.map(|job| job.into.to_string()));
    Some(node)
}
