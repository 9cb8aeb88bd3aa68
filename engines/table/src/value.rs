//! Tables of values that a program sent, such as the rows of a request.

use std::borrow::Cow;

use graven_values::{Error, Result};

use crate::categories::EXACT;
use crate::cells::Cells;
use crate::format::Sheet;
use crate::typed::{Form, Values};
use crate::{Table, Threads, limits};

/// Read as its usual text would be in a CSV file.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    Gap,
    Whole(i128),
    /// NaN is a gap.
    Fraction(f64),
    Text(Cow<'a, str>),
}

impl Value<'_> {
    /// `None` for text, and for an id so long that a float would not tell it from the next.
    fn number(&self) -> Option<f64> {
        match *self {
            Self::Gap => Some(f64::NAN),
            Self::Whole(whole) => Some(whole as f64).filter(|number| number.abs() < EXACT),
            Self::Fraction(number) => Some(number),
            Self::Text(_) => None,
        }
    }

    fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Whole(whole) => whole.to_string().into(),
            Self::Fraction(number) if !number.is_nan() => format!("{number:?}").into(),
            Self::Gap | Self::Fraction(_) => "".into(),
            Self::Text(text) => Cow::Borrowed(text),
        }
    }
}

impl Table {
    /// `name` is for messages.
    pub fn of_values(name: &str, columns: &[(Cow<str>, Vec<Value>)]) -> Result<Self> {
        let rows = columns.first().map_or(0, |(_, values)| values.len());
        if rows == 0 || columns.len() > limits::COLUMNS {
            return Err(Error::invalid(format!("{name} has {rows} rows and {} columns", columns.len()))
                .hint(format!("give at least one row, and from 1 to {} columns", limits::COLUMNS)));
        }
        if let Some((other, values)) = columns.iter().find(|(_, values)| values.len() != rows) {
            let (first, count) = (&columns[0].0, values.len());
            return Err(Error::invalid(format!("{first:?} has {rows} rows, but {other:?} has {count}")));
        }
        let mut sorted: Vec<&str> = columns.iter().map(|(name, _)| name.trim()).collect();
        sorted.sort_unstable();
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(Error::invalid(format!("{name} has the column {:?} twice", pair[0])));
        }
        let (names, columns) = columns.iter().map(|(name, values)| (name.to_string(), cells(values))).unzip();
        let sheet = Sheet { names, columns, decimal_point_usual: true, titles: Vec::new() };
        Self::from_sheet(sheet, name, &Threads::for_bytes(0))
    }
}

fn cells(values: &[Value]) -> Cells {
    if values.iter().all(|value| value.number().is_some()) {
        let mut numbers = Values::default();
        values.iter().filter_map(Value::number).for_each(|number| numbers.push(number));
        let fractional =
            values.iter().any(|value| matches!(value, Value::Fraction(number) if !number.is_nan()));
        return numbers.finish(if fractional { Form::Fraction } else { Form::Whole });
    }
    let mut cells = Cells::default();
    values.iter().zip(1..).for_each(|(value, row)| cells.push(&value.text(), row));
    cells
}
