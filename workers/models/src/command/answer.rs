//! Reads what a model's command wrote.

use std::collections::BTreeSet;

use csv::{ReaderBuilder, StringRecord, Trim};
use graven_learners::Predictions;
use graven_values::{Error, Result};

use crate::probabilities::{certain, is_distribution};

const PREDICTION: &str = "prediction";
const PROBABILITY: &str = "proba_";
const MAX_CLASSES: usize = 1_000;

pub fn read(bytes: &[u8], rows: usize, classes: &[String]) -> Result<Predictions> {
    let reader = ReaderBuilder::new().has_headers(false).trim(Trim::All).from_reader(bytes);
    let lines: Vec<StringRecord> = reader
        .into_records()
        .collect::<Result<_, _>>()
        .map_err(|cause| wrong(&format!("no CSV: {cause}")))?;
    let header = lines.first().ok_or_else(|| wrong("nothing"))?;
    let named = header.iter().enumerate();
    let shares: Vec<_> = named.filter_map(|(at, name)| Some((at, name.strip_prefix(PROBABILITY)?))).collect();
    let (column, body) = match header.iter().position(|name| name.eq_ignore_ascii_case(PREDICTION)) {
        Some(column) => (column, &lines[1..]),
        None if !shares.is_empty() => (0, &lines[1..]),
        None if header.len() == 1 && lines.len() <= rows => (0, &lines[..]),
        None => return Err(wrong(&format!("no column {PREDICTION:?}"))),
    };
    if body.len() != rows {
        return Err(wrong(&format!("{} predictions for {rows} rows", body.len())));
    }
    if !shares.is_empty() {
        return of_probabilities(body, &shares);
    }
    of_cells(&body.iter().map(|line| &line[column]).collect::<Vec<_>>(), classes)
}

fn of_probabilities(body: &[StringRecord], columns: &[(usize, &str)]) -> Result<Predictions> {
    let classes: Vec<String> = columns.iter().map(|(_, class)| (*class).to_owned()).collect();
    if classes.iter().collect::<BTreeSet<_>>().len() < classes.len() {
        return Err(wrong("two columns of probabilities for one class"));
    }
    let mut probabilities = Vec::with_capacity(body.len() * columns.len());
    for (at, line) in body.iter().enumerate() {
        let row: Vec<f64> = columns.iter().map(|(at, _)| line[*at].parse().unwrap_or(f64::NAN)).collect();
        if !is_distribution(&row) {
            return Err(wrong(&format!("probabilities for row {} that do not sum to 1", at + 1)));
        }
        probabilities.extend(row);
    }
    Ok(Predictions::Classes { classes, probabilities })
}

/// Numbers are quantities unless each is one of the `known` classes.
fn of_cells(cells: &[&str], known: &[String]) -> Result<Predictions> {
    if let Some(at) = cells.iter().position(|cell| cell.is_empty()) {
        return Err(wrong(&format!("no prediction for row {}", at + 1)));
    }
    let number = |text: &str| text.parse::<f64>().ok();
    let place = |classes: &[String], cell: &str| {
        let value = number(cell);
        classes.iter().position(|class| class == cell || (value.is_some() && number(class) == value))
    };
    let others: BTreeSet<&str> = cells.iter().copied().filter(|cell| place(known, cell).is_none()).collect();
    let values: Option<Vec<f64>> = cells.iter().map(|cell| number(cell)).collect();
    if let Some(values) = values.filter(|_| !others.is_empty() || known.is_empty()) {
        return Ok(Predictions::Values(values));
    }
    if others.len() > MAX_CLASSES {
        let stray = cells.iter().find(|cell| number(cell).is_none()).unwrap_or(&"");
        return Err(wrong(&format!(
            "too many different values to be classes, and {stray:?} is not a number"
        )));
    }
    let classes: Vec<String> = known.iter().cloned().chain(others.into_iter().map(str::to_owned)).collect();
    let probabilities = cells.iter().flat_map(|cell| certain(place(&classes, cell), classes.len())).collect();
    Ok(Predictions::Classes { classes, probabilities })
}

fn wrong(what: &str) -> Error {
    Error::invalid(format!("the model's command wrote {what}")).hint(format!(
        "it must write CSV with a line for each row, under the header {PREDICTION} and, if it has them, \
         {PROBABILITY}CLASS for every class; anything else goes to stderr"
    ))
}
