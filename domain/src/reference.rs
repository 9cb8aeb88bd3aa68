//! How users name a version of a model or of a dataset.

use std::fmt;
use std::str::FromStr;

use graven_values::{Error, Name, Result};

/// `NAME`, `NAME@3` or `NAME@alias`. A space is named in the same way, though it has no aliases.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelRef {
    pub name: Name,
    pub which: Which,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Which {
    InUse,
    Version(u32),
    Alias(Name),
}

/// `REPO`, `REPO@branch`, `REPO@commit` or `model:MODEL`.
#[derive(Clone, Debug, PartialEq)]
pub enum DataRef {
    /// `at` is a branch, or the start of a commit's id; without it, main.
    Dataset {
        name: Name,
        at: Option<Name>,
    },
    TrainedOn(ModelRef),
}

fn split(text: &str) -> Result<(Name, Option<Name>)> {
    match text.split_once('@') {
        None => Ok((text.parse()?, None)),
        Some((name, at)) => Ok((name.parse()?, Some(at.parse()?))),
    }
}

impl ModelRef {
    pub fn version(name: Name, version: u32) -> Self {
        Self { name, which: Which::Version(version) }
    }
}

impl FromStr for ModelRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, at) = split(text)?;
        let which = at.map_or(Which::InUse, |at| at.parse().map_or(Which::Alias(at), Which::Version));
        Ok(Self { name, which })
    }
}

impl fmt::Display for ModelRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.which {
            Which::InUse => write!(f, "{}", self.name),
            Which::Version(version) => write!(f, "{}@{version}", self.name),
            Which::Alias(alias) => write!(f, "{}@{alias}", self.name),
        }
    }
}

impl FromStr for DataRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.strip_prefix("model:") {
            Some(model) => model.parse().map(Self::TrainedOn),
            None => split(text).map(|(name, at)| Self::Dataset { name, at }),
        }
    }
}
