//! Any column read as categories.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use crate::column::Column;
use crate::reading::Scale;
use crate::spelling::{self, number};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Categories {
    /// Trimmed, sorted as text, and only those that occur.
    pub levels: Vec<String>,
    /// For each row, its place in `levels`, or `GAP`.
    pub codes: Vec<u32>,
}

impl Categories {
    pub const GAP: u32 = u32::MAX;
    /// In `Column::codes_among`, a cell that is none of the levels.
    pub const UNSEEN: u32 = u32::MAX - 1;
}

/// From here on a float no longer tells whole numbers apart, so long ids are kept as text.
pub(crate) const EXACT: f64 = (1u64 << 53) as f64;

impl Column {
    pub fn categories(&self) -> Cow<'_, Categories> {
        let dictionary = &self.source.dictionary;
        let mut counts = vec![0usize; dictionary.len()];
        self.codes.iter().for_each(|&code| counts[code as usize] += 1);
        let keeps_na = self.na_is_a_code();
        let mut labelled: Vec<(Cow<str>, usize)> = (0..dictionary.len())
            .filter(|&code| counts[code] > 0)
            .filter_map(|code| match spelling::bare(dictionary.cell(code)) {
                "NA" if keeps_na => Some(("NA".into(), code)),
                _ => Some((self.level(code)?, code)),
            })
            .collect();
        respell(&mut labelled, &counts);
        labelled.sort_unstable();
        let mut levels: Vec<String> = Vec::new();
        let mut places = vec![Categories::GAP; dictionary.len()];
        for (label, code) in labelled {
            if levels.last().is_none_or(|last| *last != label) {
                levels.push(label.into_owned());
            }
            places[code] = levels.len() as u32 - 1;
        }
        Cow::Owned(Categories { levels, codes: self.by_row(&places) })
    }

    /// Each row's place among the levels of another table, or `GAP`, or `UNSEEN`.
    ///
    /// Unlike `categories`, this does not depend on the kind that these rows suggest: "007" and
    /// "NA" find their levels even in a table where they stand alone.
    pub fn codes_among(&self, levels: &[String]) -> Vec<u32> {
        let places: HashMap<Cow<str>, u32> = levels.iter().map(|level| folded(level)).zip(0..).collect();
        let find = |label: &str| places.get(&*folded(label)).copied();
        let by_code = self.source.dictionary.iter().enumerate().map(|(code, cell)| {
            let cell = spelling::bare(cell);
            let as_written = find(&spelling::label(cell));
            let as_number = || find(&number_label(number::plain(cell)?, cell));
            let otherwise =
                if spelling::is_gap_among_values(cell) { Categories::GAP } else { Categories::UNSEEN };
            as_written.or_else(|| find(&self.level(code)?)).or_else(as_number).unwrap_or(otherwise)
        });
        self.by_row(&by_code.collect::<Vec<_>>())
    }

    /// The number or date of a distinct cell, if it has one that is exact.
    pub(crate) fn exact_value(&self, code: usize) -> Option<f64> {
        let value = self.source.reading.as_ref()?.values[code];
        let long_id = || self.source.dictionary.cell(code).trim().bytes().all(|byte| byte.is_ascii_digit());
        // Adding zero turns -0 into 0.
        (!(value.is_nan() || value >= EXACT && long_id())).then_some(value + 0.0)
    }

    /// A distinct cell's text as a category, or None for a gap.
    pub(crate) fn label(&self, code: usize) -> Option<Cow<'_, str>> {
        if self.source.dictionary.typed().is_some_and(|typed| typed.values[code].is_nan()) {
            return None;
        }
        let cell = spelling::bare(self.source.dictionary.cell(code));
        let gap =
            if self.source.reading.is_some() { spelling::is_gap_among_values } else { spelling::is_gap };
        (!gap(cell)).then(|| spelling::label(cell))
    }

    fn level(&self, code: usize) -> Option<Cow<'_, str>> {
        let scale = self.source.reading.as_ref().map(|reading| reading.scale);
        let label = self.label(code)?;
        Some(match (scale, self.exact_value(code)) {
            (Some(Scale::Numbers), Some(value)) => number_label(value, &label).into(),
            (Some(Scale::Dates), Some(seconds)) => date_label(seconds).map_or(label, Cow::from),
            _ => label,
        })
    }

    /// NA is North America or Namibia beside other codes of two capitals, or beside sales regions.
    fn na_is_a_code(&self) -> bool {
        let labels = || (0..self.source.dictionary.len()).filter_map(|code| self.label(code));
        let is_code =
            |label: Cow<str>| label.len() == 2 && label.bytes().all(|byte| byte.is_ascii_uppercase());
        let is_region = |label: Cow<str>| matches!(&*label, "EU" | "EMEA" | "APAC" | "LATAM");
        self.source.reading.is_none()
            && labels().next().is_some()
            && (labels().all(is_code) || labels().any(is_region))
    }
}

/// What labels have in common that differ only in letter case, in the width of their letters or in
/// a full stop at the end. In a code of one or two characters, such as mW beside MW, case and stop count.
pub(crate) fn folded(label: &str) -> Cow<'_, str> {
    let is_word = |text: &str| text.chars().nth(2).is_some();
    if label.contains(is_full_width) {
        let narrow = label.chars().filter_map(|c| if is_full_width(c) { c.nfkc().next() } else { Some(c) });
        return folded(&narrow.collect::<String>()).into_owned().into();
    }
    let stem = label.strip_suffix('.').filter(|stem| is_word(stem) && stem.ends_with(char::is_alphabetic));
    let label = stem.unwrap_or(label);
    if is_word(label) && label.chars().any(char::is_uppercase) {
        label.to_lowercase().into()
    } else {
        label.into()
    }
}

/// The wide forms of ASCII and of its space. Other compatibility forms, such as m², mean something else.
fn is_full_width(c: char) -> bool {
    matches!(c, '！'..='～' | '\u{3000}')
}

/// Gives labels that fold alike their commonest spelling.
fn respell(labelled: &mut [(Cow<str>, usize)], counts: &[usize]) {
    labelled.sort_by_cached_key(|(label, code)| {
        (folded(label).into_owned(), Reverse(counts[*code]), label.clone())
    });
    for at in 1..labelled.len() {
        if folded(&labelled[at].0) == folded(&labelled[at - 1].0) {
            labelled[at].0 = labelled[at - 1].0.clone();
        }
    }
}

fn number_label(value: f64, cell: &str) -> String {
    if value.is_finite() && value.abs() >= EXACT { cell.to_owned() } else { (value + 0.0).to_string() }
}

pub(crate) fn date_label(seconds: f64) -> Option<String> {
    let moment = jiff::Timestamp::from_microsecond((seconds * 1e6).round() as i64).ok()?.to_string();
    Some(moment.trim_end_matches("T00:00:00Z").to_owned())
}
