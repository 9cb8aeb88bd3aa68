//! Cells on their way to a spreadsheet.

use std::borrow::Cow;

use crate::spelling::number;

/// Without one of these, what follows a sign can neither compute nor call anything.
const FORMULA_PUNCTUATION: &str = "+-*/^&=<>()[]{}|!\"\\";
const MIN_PHONE_DIGITS: usize = 7;

/// Puts an apostrophe before text that a spreadsheet would run as a formula. Numbers, dates, phone
/// numbers and labels such as `-ve` stay as they are.
pub fn spreadsheet_safe(cell: &str) -> Cow<'_, str> {
    let bare = cell.trim();
    let computes = |rest: &str| {
        rest.contains(|letter| FORMULA_PUNCTUATION.contains(letter))
            && !is_phone_or_date(rest)
            && number::parse(bare).is_none()
    };
    let runs = cell.starts_with(['\t', '\r'])
        || bare.starts_with('=')
        || bare.strip_prefix(['+', '-', '@']).is_some_and(computes);
    if runs { format!("'{cell}").into() } else { cell.into() }
}

fn is_phone_or_date(text: &str) -> bool {
    text.chars().all(|letter| letter.is_ascii_digit() || " -()./:".contains(letter))
        && text.bytes().filter(u8::is_ascii_digit).count() >= MIN_PHONE_DIGITS
}
