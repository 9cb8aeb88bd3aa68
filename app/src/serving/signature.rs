//! What a model takes and gives. Not every format says, so it is found by trying single rows.

use std::borrow::Cow;

use graven_learners::Predictions;
use graven_table::{Table, Value};

use super::Served;

/// Bounds the rows that are tried.
const MOST_COLUMNS: usize = 1_000;

#[derive(Default)]
pub struct Signature {
    /// For each column, whether it is known to take only numbers. Any column takes text that spells its values.
    pub numeric: Vec<bool>,
    /// Empty for a regression, and `None` if the model took none of the rows.
    pub classes: Option<Vec<String>>,
}

impl Signature {
    pub(super) fn of(model: &Served) -> Self {
        let ask = |row: &[Value]| {
            let name = |at: usize| model.needs.get(at).map_or_else(|| at.to_string().into(), Cow::from);
            let columns: Vec<_> =
                row.iter().enumerate().map(|(at, value)| (name(at), vec![value.clone()])).collect();
            model.predict(&Table::of_values("a row", &columns).ok()?).ok()
        };
        let widths =
            if model.needs.is_empty() { 1..=MOST_COLUMNS } else { model.needs.len()..=model.needs.len() };
        let mut rows = widths.flat_map(|width| [vec![Value::Gap; width], vec![Value::Whole(0); width]]);
        let Some((predictions, row)) = rows.find_map(|row| Some((ask(&row)?, row))) else {
            return Self::default();
        };
        let refuses_a_date = |at: usize| {
            let mut row = row.clone();
            row[at] = Value::Text("2024-01-31".into());
            ask(&row).is_none()
        };
        let classes = match predictions {
            Predictions::Classes { classes, .. } => classes,
            Predictions::Values(_) => Vec::new(),
        };
        let numeric = (0..row.len()).map(|at| row.len() <= MOST_COLUMNS && refuses_a_date(at)).collect();
        Self { numeric, classes: Some(classes) }
    }
}
