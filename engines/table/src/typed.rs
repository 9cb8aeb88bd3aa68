//! Cells that arrive as numbers or dates, whose text is made only if someone asks for it.

use std::sync::OnceLock;

use foldhash::HashMap;

use crate::categories::date_label;
use crate::cells::{Cells, Dictionary};
use crate::reading::Scale;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Whole,
    Fraction,
    /// Seconds since 1970 UTC.
    Moment,
}

#[derive(Debug)]
pub struct Typed {
    pub form: Form,
    /// By code, with NaN for a gap.
    pub values: Vec<f64>,
    texts: OnceLock<Dictionary>,
}

impl Typed {
    pub fn scale(&self) -> Scale {
        let is_dated = self.form == Form::Moment && self.values.iter().any(|value| !value.is_nan());
        if is_dated { Scale::Dates } else { Scale::Numbers }
    }

    pub fn texts(&self) -> &Dictionary {
        self.texts.get_or_init(|| {
            let mut texts = Dictionary::default();
            self.values.iter().for_each(|&value| texts.push(&self.form.spell(value)));
            texts
        })
    }
}

impl Form {
    fn spell(self, value: f64) -> String {
        match self {
            _ if value.is_nan() => String::new(),
            Self::Whole => value.to_string(),
            Self::Fraction => format!("{value:?}"),
            Self::Moment => date_label(value).unwrap_or_else(|| value.to_string()),
        }
    }
}

/// A typed column in the making.
#[derive(Default)]
pub struct Values {
    values: Vec<f64>,
    first_rows: Vec<u32>,
    codes: Vec<u32>,
    index: HashMap<u64, u32>,
}

impl Values {
    pub fn push(&mut self, value: f64) {
        let code = self.index.get(&value.to_bits()).copied().unwrap_or_else(|| {
            let code = self.values.len() as u32;
            self.values.push(value);
            self.first_rows.push(self.codes.len() as u32 + 1);
            if self.index.len() < Cells::INDEXED {
                self.index.insert(value.to_bits(), code);
            }
            code
        });
        self.codes.push(code);
    }

    pub fn finish(self, form: Form) -> Cells {
        let typed = Typed { form, values: self.values, texts: OnceLock::new() };
        Cells::of(Dictionary::of(typed, self.first_rows), self.codes)
    }
}
