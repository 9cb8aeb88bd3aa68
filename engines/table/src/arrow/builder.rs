//! One column's arrays, gathered as cells.

use std::borrow::Cow;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt64Type};
use arrow_schema::DataType;

use super::numbers;
use crate::categories::EXACT;
use crate::cells::Cells;
use crate::typed::{Form, Values};

pub struct Builder {
    gathered: Gathered,
    pub text_bytes: usize,
}

enum Gathered {
    Typed(Form, Values),
    Text(Cells),
}

impl Builder {
    /// `None` for a type that no table holds.
    pub fn new(data_type: &DataType) -> Option<Self> {
        use DataType::*;
        let typed = |form| Gathered::Typed(form, Values::default());
        let gathered = match data_type {
            Boolean | Utf8 | LargeUtf8 | Utf8View | Time32(_) | Time64(_) => Gathered::Text(Cells::default()),
            Date32 | Date64 | Timestamp(..) => typed(Form::Moment),
            Null | Duration(_) => typed(Form::Fraction),
            whole if whole.is_integer() => typed(Form::Whole),
            number if number.is_numeric() => typed(Form::Fraction),
            _ => return None,
        };
        Some(Self { gathered, text_bytes: 0 })
    }

    /// Adds no text past `most` bytes.
    pub fn add(&mut self, array: &dyn Array, most: usize) {
        let (values, keys) = match array.as_any_dictionary_opt() {
            Some(coded) if !coded.values().is_empty() => {
                (coded.values().as_ref(), Some(coded.normalized_keys()))
            }
            _ => (array, None),
        };
        let nulls = array.logical_nulls();
        let places = (0..array.len()).map(|row| {
            let filled = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            filled.then(|| keys.as_ref().map_or(row, |keys| keys[row]))
        });
        if let Gathered::Typed(form, gathered) = &mut self.gathered {
            let numbers = numbers::of(values);
            let read = places.clone().map(|place| place.map_or(f64::NAN, |place| numbers[place]));
            if *form != Form::Whole || !read.clone().any(|value| value.abs() >= EXACT) {
                return read.for_each(|value| gathered.push(value));
            }
            // A float would not tell such long ids apart, so they keep their digits.
            let mut cells = Cells::default();
            cells.append(&std::mem::take(gathered).finish(Form::Whole));
            self.gathered = Gathered::Text(cells);
        }
        let Gathered::Text(cells) = &mut self.gathered else { return };
        for place in places {
            let cell = place.map(|place| text(values, place)).unwrap_or_default();
            self.text_bytes = cells.dictionary.bytes() + cell.len();
            if self.text_bytes > most {
                return;
            }
            cells.push(&cell, cells.codes.len() as u32 + 1);
        }
    }

    pub fn finish(self) -> Cells {
        match self.gathered {
            Gathered::Typed(form, values) => values.finish(form),
            Gathered::Text(cells) => cells,
        }
    }
}

fn text(array: &dyn Array, at: usize) -> Cow<'_, str> {
    match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().value(at).into(),
        DataType::LargeUtf8 => array.as_string::<i64>().value(at).into(),
        DataType::Utf8View => array.as_string_view().value(at).into(),
        DataType::Boolean => if array.as_boolean().value(at) { "true" } else { "false" }.into(),
        DataType::Int64 => array.as_primitive::<Int64Type>().value(at).to_string().into(),
        DataType::UInt64 => array.as_primitive::<UInt64Type>().value(at).to_string().into(),
        _ => {
            let seconds = numbers::of(&array.slice(at, 1))[0];
            let since_midnight = jiff::SignedDuration::from_micros((seconds * 1e6).round() as i64);
            jiff::civil::Time::midnight().wrapping_add(since_midnight).to_string().into()
        }
    }
}
