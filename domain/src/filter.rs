//! Conditions on the parameters and metrics of runs and models, such as `lr < 0.1` or `optimizer = adam`.

use std::str::FromStr;

use graven_values::{Error, Result};

use crate::gate::Comparison;

#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    pub key: String,
    pub comparison: Comparison,
    /// Compared as a number with numbers, and as text with anything else.
    pub value: String,
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let single =
            || text.split_once('=').map(|(key, value)| (key.trim(), Comparison::Equal, value.trim()));
        let well_formed = |(key, _, value): &(&str, _, &str)| {
            !key.is_empty() && !value.is_empty() && !value.starts_with(['<', '>', '='])
        };
        let (key, comparison, value) =
            Comparison::split(text).or_else(single).filter(well_formed).ok_or_else(|| {
                Error::invalid(format!("{text:?} is not a condition"))
                    .hint("write it as 'lr < 0.1' or 'optimizer = adam'")
            })?;
        let unquoted =
            ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        Ok(Self { key: key.to_owned(), comparison, value: unquoted.unwrap_or(value).to_owned() })
    }
}
