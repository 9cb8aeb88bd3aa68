//! What one cell's text can mean.

pub mod date;
pub mod number;

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// The two ways to read a cell such as 1.234 or 01/02/2024.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A decimal point; the month before the day.
    American,
    /// A decimal comma; the day before the month.
    European,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// One value, and the style that the cell proves, if any.
    One(f64, Option<Style>),
    /// A value for each style, and the style to take when nothing speaks against it.
    Either { american: f64, european: f64, usual: Option<Style> },
}

impl Meaning {
    fn of(american: Option<f64>, european: Option<f64>, usual: Option<Style>) -> Option<Self> {
        match (american, european) {
            (Some(american), Some(european)) if american == european => Some(Self::One(american, None)),
            (Some(american), Some(european)) => Some(Self::Either { american, european, usual }),
            (Some(value), None) => Some(Self::One(value, Some(Style::American))),
            (None, value) => value.map(|value| Self::One(value, Some(Style::European))),
        }
    }
}

/// The cell without its padding, and without the quotes that padding hid from the reader.
pub fn bare(cell: &str) -> &str {
    let trimmed = cell.trim();
    let quoted = || trimmed.strip_prefix('"')?.strip_suffix('"').filter(|inside| !inside.contains('"'));
    if cell.starts_with(' ') { quoted().map_or(trimmed, str::trim) } else { trimmed }
}

/// Whether a bare cell is a gap in any column. Case counts where the word is also a name: Na, Nan.
pub fn is_gap(cell: &str) -> bool {
    matches!(cell, "" | "NA" | "NaN" | "nan" | "NAN" | "NaT" | "<NA>" | "\\N" | "#N/A" | "#NULL!")
        || is_one_of(cell, &["n/a", "null", "(null)"])
}

/// Whether a bare cell is a gap among numbers or dates, where it cannot be a category.
pub fn is_gap_among_values(cell: &str) -> bool {
    const WORDS: [&str; 17] = [
        "na", "n.a.", "nan", "-nan", "none", "nil", "missing", "?", ".", "..", "-", "--", "–", "—",
        "#DIV/0!", "#VALUE!", "#NUM!",
    ];
    is_gap(cell) || is_one_of(cell, &WORDS)
}

fn is_one_of(cell: &str, words: &[&str]) -> bool {
    words.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// A bare cell as a category: itself, except that true and false have one spelling each.
pub fn label(cell: &str) -> Cow<'_, str> {
    composed(["true", "false"].into_iter().find(|word| cell.eq_ignore_ascii_case(word)).unwrap_or(cell))
}

/// One spelling for texts that look the same: accents composed, and no-break spaces plain.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        text.into()
    } else {
        text.nfc().map(|c| if c == '\u{a0}' { ' ' } else { c }).collect()
    }
}

/// A cell for a message: quoted, and cut if long.
pub fn shown(cell: &str) -> String {
    match cell.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &cell[..end]),
        None => format!("{cell:?}"),
    }
}
