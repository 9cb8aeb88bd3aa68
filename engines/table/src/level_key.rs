//! Tells whether two programs mean the same level.

use crate::Categories;
use crate::categories::folded;

impl Categories {
    /// What the spellings of one level have in common, such as `Yes` and `yes`, or `1` and `1.0`.
    pub fn key(level: &str) -> String {
        let level = level.trim();
        match level.parse::<f64>() {
            // Longer numbers are ids, which a float would not tell apart.
            Ok(number) if number.abs() < 1e15 => (number + 0.0).to_string(),
            _ => folded(level).into_owned(),
        }
    }
}
