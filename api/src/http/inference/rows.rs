//! Plain rows: a list of objects in, and out the objects that `graven predict --json` prints.

use std::borrow::Cow;
use std::mem;

use axum::response::Response;
use graven_app::serving::Served;
use graven_learners::Predictions;
use graven_table::{Table, Value};
use graven_values::{Error, Result};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::json::{self, Row};
use super::outputs::{PREDICTION, PROBA, classes};
use super::{Body, Dialect, REQUEST, check_rows};

const EXAMPLE: &str = r#"send a list of rows, such as [{"age": 39, "city": "Oslo"}]"#;

pub struct Rows;

impl Dialect for Rows {
    fn read(model: &Served, body: &Body) -> Result<(Self, Table)> {
        let text = json::strict(body.parts()?.0)?;
        let rows: Vec<Row> = serde_json::from_str(&text)
            .map_err(|cause| Error::invalid(format!("cannot read {REQUEST}: {cause}")).hint(EXAMPLE))?;
        check_rows(rows.len())?;
        if model.is_positional() && rows[0].0.len() > 1 {
            return Err(Error::invalid(
                "the model does not name its columns, and an object's keys have no order",
            )
            .hint("list its `columns` in a predict.toml beside it, or send one tensor to /infer"));
        }
        let table = Table::of_values(REQUEST, &columns(rows, &model.needs)?)?;
        // LightGBM calls unnamed columns so, and such a model would take keys of any name in their order.
        for numbered in model.needs.iter().filter(|need| need.starts_with("Column_")) {
            table.column(numbered)?;
        }
        Ok((Self, table))
    }

    fn write(self, model: &Served, predictions: &Predictions) -> Result<Response> {
        #[derive(Serialize)]
        struct Answer<'a> {
            model: String,
            predictions: Vec<Predicted<'a>>,
        }
        let keys: Vec<_> = classes(predictions).iter().map(|class| format!("{PROBA}{class}")).collect();
        let predictions =
            (0..predictions.rows()).map(|row| Predicted { predictions, keys: &keys, row }).collect();
        json::encode(&Answer { model: format!("{}@{}", model.name, model.version), predictions })
            .map(json::response)
    }
}

/// The columns that every row has. A row that lacks a needed key is refused in a list as it is alone.
fn columns<'a>(rows: Vec<Row<'a>>, needs: &[String]) -> Result<Vec<(Cow<'a, str>, Vec<Value<'a>>)>> {
    let mut columns = Vec::new();
    for (Row(mut cells), number) in rows.into_iter().zip(1..) {
        cells.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        if let Some(pair) = cells.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::invalid(format!("row {number} has the key {:?} twice", pair[0].0)));
        }
        if number == 1 {
            columns = cells.into_iter().map(|(name, value)| (name, vec![value])).collect();
            continue;
        }
        for (name, values) in &mut columns {
            match cells.binary_search_by(|cell| cell.0.cmp(name)) {
                Ok(at) => values.push(mem::replace(&mut cells[at].1, Value::Gap)),
                Err(_) if needs.iter().any(|need| need == name) => {
                    return Err(Error::invalid(format!(
                        "column {name:?} is not in row {number} of {REQUEST}"
                    ))
                    .hint("write null for a gap"));
                }
                Err(_) => {}
            }
        }
        columns.retain(|(_, values)| values.len() == number);
    }
    Ok(columns)
}

struct Predicted<'a> {
    predictions: &'a Predictions,
    /// One for each class.
    keys: &'a [String],
    row: usize,
}

impl Serialize for Predicted<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (Self { predictions, keys, row }, mut object) = (self, to.serialize_map(None)?);
        match predictions {
            Predictions::Values(values) => object.serialize_entry(PREDICTION, &values[*row])?,
            Predictions::Classes { probabilities, .. } => {
                object.serialize_entry(PREDICTION, &predictions.label(*row))?;
                for (key, probability) in keys.iter().zip(&probabilities[row * keys.len()..]) {
                    object.serialize_entry(key, probability)?;
                }
            }
        }
        object.end()
    }
}
