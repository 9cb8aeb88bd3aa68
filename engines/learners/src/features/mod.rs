//! Turns a table's columns into numbers that a learner can split on.

pub mod axis;
mod dates;
mod means;
mod tails;
mod text;

use graven_table::{Column, Kind, Table};
use graven_values::Result;
use serde::{Deserialize, Serialize};

use crate::frame::{Frame, gather};
use crate::parallel;
use axis::{Axis, Values};
use dates::DatePart;
pub use means::{Means, signals};
use tails::Bulk;
use text::Text;

/// Far enough inside `f32` that a threshold between two values is finite.
const LARGEST: f64 = 1e30;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Readers(pub Vec<Reader>);

/// Makes one or more features of a column, without a look at the target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reader {
    pub column: String,
    reading: Reading,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Reading {
    /// Taking `origin` away keeps the digits that matter in values such as timestamps.
    Number {
        origin: f64,
    },
    Date {
        origin: f64,
        parts: Vec<DatePart>,
    },
    Text(Text),
    HeavyTailed {
        origin: f64,
        bulk: Bulk,
    },
}

/// A feature whose values are the numbers `0..codes`, each standing for a level.
#[derive(Clone, Copy, Debug)]
pub struct Category {
    pub feature: usize,
    pub codes: usize,
}

impl Readers {
    pub fn columns(&self) -> Vec<&str> {
        self.0.iter().map(|reader| reader.column.as_str()).collect()
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(Reader::width).sum()
    }

    pub fn categories(&self) -> Vec<Category> {
        let (mut categories, mut feature) = (Vec::new(), 0);
        for reader in &self.0 {
            if let Reading::Text(text) = &reader.reading {
                categories.extend(text.codes().map(|codes| Category { feature, codes }));
            }
            feature += reader.width();
        }
        categories
    }

    pub fn has_categories(&self) -> bool {
        !self.categories().is_empty()
    }

    /// The features of the given rows, or `None` if there are no features.
    pub fn read(&self, table: &Table, rows: &[u32], threads: usize) -> Result<Option<Frame>> {
        const CELLS_PER_THREAD: usize = 20_000;
        let threads = threads.min(rows.len() * self.0.len() / CELLS_PER_THREAD);
        let mut features = Vec::new();
        for read in parallel::map(threads, self.0.len(), |at| self.0[at].read(table, rows)) {
            features.extend(read?);
        }
        Ok((!features.is_empty()).then(|| Frame::from_columns(&features, rows.len())))
    }
}

impl Reader {
    /// `None` if the column tells nothing about these rows.
    pub fn fit(column: &Column, rows: &[u32]) -> Result<Option<Self>> {
        let reading = match column.kind() {
            Kind::Number => {
                let values = column.numbers()?;
                range(&gather(&values, rows)).map(|(least, most)| {
                    let far_from_zero = least.abs() > 1e3 * (most - least) && least.is_finite();
                    let origin = if far_from_zero { least } else { 0.0 };
                    match Bulk::fit(shifted(&values, rows, origin)) {
                        Some(bulk) => Reading::HeavyTailed { origin, bulk },
                        None => Reading::Number { origin },
                    }
                })
            }
            Kind::Date => {
                let seconds = gather(&column.dates()?, rows);
                range(&seconds).map(|(origin, _)| Reading::Date { origin, parts: dates::varying(&seconds) })
            }
            Kind::Text => Text::fit(&column.categories(), rows).map(Reading::Text),
        };
        Ok(reading.map(|reading| Self { column: column.name().to_owned(), reading }))
    }

    /// Forgets what few of these rows have, and says where each feature may be split from now on.
    pub fn hide_rare(&mut self, table: &Table, notes: &mut Vec<String>) -> Result<Vec<Axis>> {
        let column = table.column(&self.column)?;
        let rows: Vec<u32> = (0..table.rows() as u32).collect();
        let recenter = |values: &[f64], origin: &mut f64| {
            let before = shifted(values, &rows, *origin);
            *origin = axis::origin(values, *origin);
            Values::new(&before, &shifted(values, &rows, *origin))
        };
        Ok(match &mut self.reading {
            Reading::Number { origin } => vec![Axis::Numbers(recenter(&column.numbers()?, origin))],
            Reading::HeavyTailed { origin, bulk } => {
                let values = recenter(&column.numbers()?, origin);
                bulk.hide_rare(&values);
                vec![Axis::Numbers(values); 2]
            }
            Reading::Date { origin, parts } => {
                let seconds = column.dates()?;
                let parts = dates::read(parts, &seconds);
                let parts = parts.iter().map(|part| Values::new(part, part));
                parts.chain([recenter(&seconds, origin)]).map(Axis::Numbers).collect()
            }
            Reading::Text(text) => text.hide_rare(column, &rows, notes),
        })
    }

    /// What the reader does, in short phrases.
    pub fn treatments(&self) -> Vec<String> {
        match &self.reading {
            Reading::Number { .. } => vec!["read as a number".to_owned()],
            Reading::HeavyTailed { .. } => {
                ["read as a number", "far values set apart"].map(Into::into).into()
            }
            Reading::Date { parts, .. } => ["read as a date".to_owned()]
                .into_iter()
                .chain(parts.iter().map(|part| format!("{part} added")))
                .collect(),
            Reading::Text(text) => text.treatments(),
        }
    }

    pub fn width(&self) -> usize {
        match &self.reading {
            Reading::Number { .. } => 1,
            Reading::HeavyTailed { .. } => 2,
            Reading::Date { parts, .. } => 1 + parts.len(),
            Reading::Text(text) => text.width(),
        }
    }

    fn read(&self, table: &Table, rows: &[u32]) -> Result<Vec<Vec<f32>>> {
        let column = table.column(&self.column)?;
        Ok(match &self.reading {
            Reading::Number { origin } => vec![shifted(&column.numbers()?, rows, *origin)],
            Reading::HeavyTailed { origin, bulk } => {
                let values = shifted(&column.numbers()?, rows, *origin);
                vec![bulk.tails(&values), values]
            }
            Reading::Date { origin, parts } => {
                let seconds = column.dates()?;
                let mut features = dates::read(parts, &gather(&seconds, rows));
                features.push(shifted(&seconds, rows, *origin));
                features
            }
            Reading::Text(text) => text.read(column, rows),
        })
    }
}

fn shifted(values: &[f64], rows: &[u32], origin: f64) -> Vec<f32> {
    rows.iter().map(|&row| (values[row as usize] - origin).clamp(-LARGEST, LARGEST) as f32).collect()
}

/// The least and the greatest value, if the values differ at all. A gap differs from a value.
fn range(values: &[f64]) -> Option<(f64, f64)> {
    let (least, most) = values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), value| {
        (least.min(*value), most.max(*value))
    });
    (least < most || (least == most && values.iter().any(|value| value.is_nan()))).then_some((least, most))
}
