//! The learnware market: models with their specifications, the islands that they share, and the tags.

pub mod island;
pub mod learnware;
pub mod tags;

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use graven_values::{Code, Error, OrFail, Result, serde_as_text};

/// Numbers in the sketch engine's own binary form, written as base64.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Packed(pub Vec<u8>);

impl fmt::Display for Packed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl FromStr for Packed {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        BASE64_STANDARD.decode(text).map(Self).or_fail(Code::InvalidInput, "packed numbers are not base64")
    }
}

serde_as_text!(Packed);
