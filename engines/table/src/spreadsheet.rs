//! Cells on their way to a spreadsheet.

use std::borrow::Cow;

use crate::spelling::number;

/// Puts an apostrophe before text that a spreadsheet would run as a formula. Numbers stay as they are.
pub fn spreadsheet_safe(cell: &str) -> Cow<'_, str> {
    let bare = cell.trim();
    let runs = bare.starts_with(['=', '+', '-', '@']) && bare.len() > 1;
    if runs && number::parse(bare).is_none() { format!("'{cell}").into() } else { cell.into() }
}
