//! Numbers as people and spreadsheets write them.

use std::ops::RangeInclusive;

use unicode_normalization::UnicodeNormalization;

use super::{Meaning, Style};

const FULL_WIDTH: RangeInclusive<char> = '０'..='９';
const CURRENCIES: [char; 7] = ['$', '€', '£', '¥', '₹', '₩', '₽'];
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// A number as programs write it.
pub fn plain(cell: &str) -> Option<f64> {
    cell.parse().ok().filter(|value: &f64| !value.is_nan())
}

pub fn currency(cell: &str) -> Option<char> {
    cell.chars().find(|symbol| CURRENCIES.contains(symbol))
}

/// The word after a number and a space, as in `39.1 mm`.
pub fn unit(cell: &str) -> Option<&str> {
    let (_, word) = cell.rsplit_once(char::is_whitespace)?;
    word.starts_with(|first: char| first.is_alphabetic() || first == '°').then_some(word)
}

pub fn parse(cell: &str) -> Option<Meaning> {
    if let Some(value) = plain(cell) {
        return Some(plain_meaning(cell, value));
    }
    if cell.contains(|c| FULL_WIDTH.contains(&c)) {
        return parse(&cell.nfkc().collect::<String>());
    }
    let (negative, digits, percent) = undress(cell)?;
    let read = |decimal, group| {
        let mut text = ungroup(digits, decimal, group)?;
        if percent {
            // Dividing by 100 would round twice, and 1.1% would differ from 0.011.
            text.push_str("e-2");
        }
        plain(&text).map(|value| if negative { -value } else { value })
    };
    Meaning::of(read('.', ','), read(',', '.'), digits.contains('.').then_some(Style::American))
}

/// Nearly every number is plain, so this path allocates nothing.
fn plain_meaning(cell: &str, value: f64) -> Meaning {
    let Some(point) = cell.bytes().position(|byte| byte == b'.') else { return Meaning::One(value, None) };
    let (whole, fraction) = (cell[..point].trim_start_matches(['+', '-']), &cell[point + 1..]);
    if fraction.len() == 3 && leads_groups(whole) && fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        Meaning::Either { american: value, european: (value * 1000.0).round(), usual: Some(Style::American) }
    } else {
        Meaning::One(value, Some(Style::American))
    }
}

/// Whether these digits can stand before a thousands mark.
fn leads_groups(digits: &str) -> bool {
    (1..=3).contains(&digits.len()) && !digits.starts_with('0')
}

/// Takes off sign, accountants' brackets, currency and percent: (negative, digits, percent).
fn undress(cell: &str) -> Option<(bool, &str, bool)> {
    fn unpriced(text: &str) -> &str {
        text.strip_prefix(CURRENCIES).or_else(|| text.strip_suffix(CURRENCIES)).unwrap_or(text).trim()
    }
    let cell = unpriced(cell);
    let bracketed = || cell.strip_prefix('(')?.strip_suffix(')');
    let negated = cell.strip_prefix(['-', '−', '–']).or_else(bracketed).or_else(|| cell.strip_suffix('-'));
    let unsigned = unpriced(negated.or_else(|| cell.strip_prefix('+')).unwrap_or(cell));
    let percent = unsigned.strip_suffix('%').map(str::trim_end);
    let digits = percent.unwrap_or(unsigned);
    let starts_well = digits.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '.' | ','));
    starts_well.then_some((negated.is_some(), digits, percent.is_some()))
}

/// The digits with a decimal point and no thousands marks, if the marks stand where they should.
fn ungroup(digits: &str, decimal: char, group: char) -> Option<String> {
    let (whole, fraction) =
        digits.split_once(decimal).map_or((digits, None), |(whole, rest)| (whole, Some(rest)));
    let mut text = match whole.chars().find(|mark| *mark == group || GROUP_MARKS.contains(mark)) {
        None => whole.to_owned(),
        Some(mark) => {
            let (first, rest) = whole.split_once(mark)?;
            let (middle, last) =
                rest.rsplit_once(mark).map_or((None, rest), |(middle, last)| (Some(middle), last));
            let all_of = |size| middle.is_none_or(|middle| middle.split(mark).all(|part| part.len() == size));
            // India writes 12,34,567.
            let regular = all_of(3) || (mark == ',' && first.len() < 3 && all_of(2));
            let only_digits = whole.chars().all(|digit| digit == mark || digit.is_ascii_digit());

            (regular && only_digits && leads_groups(first) && last.len() == 3)
                .then(|| whole.replace(mark, ""))?
        }
    };
    if let Some(fraction) = fraction {
        text.push('.');
        text.push_str(fraction);
    }
    Some(text)
}
