//! The part of the quality check that the market makes itself. It runs graven's own format alone,
//! which is data: an ONNX model or a command has been run at its owner's.

use graven_blocks::Reader;
use graven_domain::market::Packed;
use graven_domain::market::learnware::Listing;
use graven_learners::{Model, Task};
use graven_sketches::Sketch;
use graven_values::{Code, Error, FeatureMap, Layout, Result};

use crate::Session;

const MAX_BYTES: u64 = 4 << 30;
/// Such a model is read into the server's memory.
const MAX_OWN_FORMAT_BYTES: u64 = 256 << 20;

impl Session {
    /// Returns the task too, of a model in graven's own format.
    pub(super) fn check_quality(
        &self,
        listing: &Listing,
        sketch: &Packed,
        layout: &Layout,
    ) -> Result<(Sketch, Option<Task>)> {
        self.examine(listing, sketch, layout).map_err(|error| match error.code {
            Code::InvalidInput | Code::Corrupt | Code::NotFound => Error { code: Code::Rejected, ..error },
            _ => error,
        })
    }

    fn examine(&self, listing: &Listing, sketch: &Packed, layout: &Layout) -> Result<(Sketch, Option<Task>)> {
        let (sketch, files) = (Sketch::decode(&sketch.0, layout)?, &listing.files);
        if !sketch.is_labelled() {
            return Err(
                Error::invalid("the sketch was made without the target").hint("make it with --target")
            );
        }
        let reader = Reader::open(self, &files.packs)?;
        let tree = reader.tree(files.root)?;
        let limit = if tree.get(Model::FILE).is_some() { MAX_OWN_FORMAT_BYTES } else { MAX_BYTES };
        if !(1..=limit).contains(&files.bytes) {
            return Err(Error::invalid(format!(
                "the model has {} bytes, and must have 1 to {limit}",
                files.bytes
            )));
        }
        if tree.get(Model::FILE).is_some() {
            let model = Model::decode(&reader.read(&tree, Model::FILE)?)?;
            if (model.task() == Task::Regression) != (layout.target.map != FeatureMap::Category) {
                return Err(Error::invalid(format!(
                    "the model's task is {}, which is not the island's",
                    model.task()
                )));
            }
            model.predict(&sketch.as_table(layout)?.with_gaps_for(&model.features()), 1)?;
            return Ok((sketch, Some(model.task())));
        }
        Ok((sketch, None))
    }
}
