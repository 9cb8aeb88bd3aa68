//! Computes the metrics of an evaluating step that leaves predictions and labels.

use std::fs;
use std::path::Path;

use graven_domain::metric::Segment;
use graven_domain::pipeline::Confusion;
use graven_learners::score_predictions;
use graven_table::Table;
use graven_values::{Code, OrFail, Result};

use crate::reports::Reports;

const STEM: &str = "predictions.";

/// A metric that the step printed itself stands.
pub fn score(output: &Path, reports: &mut Reports) -> Result<Option<Confusion>> {
    let names = fs::read_dir(output).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let names = names.filter_map(|name| name.into_string().ok());
    let Some(name) = names.filter(|name| name.to_lowercase().starts_with(STEM)).min() else {
        return Ok(None);
    };
    let bytes =
        fs::read(output.join(&name)).or_fail(Code::InvalidInput, format_args!("cannot read {name}"))?;
    let scores = score_predictions(&Table::parse(&bytes, &name)?)?;
    let unreported = scores.metrics.iter().filter(|(key, _)| !reports.has(key));
    reports.add(unreported.map(|(key, value)| Segment::point(key, 0, *value)).collect());
    Ok(scores.confusion.map(|found| Confusion { classes: found.classes, counts: found.counts }))
}
