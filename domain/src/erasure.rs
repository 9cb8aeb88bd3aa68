//! The erasure of a model or of a run's output. That of a file is an event of its dataset.

use std::fmt;
use std::str::FromStr;

use graven_values::{Error, Name, Result, RunId, Stored};
use serde::{Deserialize, Serialize};

use crate::reference::{ModelRef, Which};

const MAX_REASON_BYTES: usize = 2000;
/// Keeps an event well under the log's limit.
pub(crate) const ERASED_PER_EVENT: usize = 30_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Erasable {
    Model(Name, u32),
    Output(RunId),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Erasure {
    pub done: bool,
}

/// Does nothing the second time.
pub struct Erase {
    pub reason: String,
    /// In packs that hold nothing else.
    pub trees: Vec<Stored>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum ErasureEvent {
    BytesErased { reason: String, trees: Vec<Stored> },
}

crate::aggregate!(Erasure, stream: "erasure" / Erasable, command: Erase, event: ErasureEvent);

impl Erasure {
    fn decide(&self, Erase { reason, trees }: Erase) -> Result<Vec<ErasureEvent>> {
        check_reason(&reason)?;
        Ok(Vec::from_iter((!self.done).then_some(ErasureEvent::BytesErased { reason, trees })))
    }

    fn evolve(&mut self, _: ErasureEvent) {
        self.done = true;
    }
}

pub(crate) fn check_reason(reason: &str) -> Result<()> {
    if !reason.trim().is_empty() && reason.len() <= MAX_REASON_BYTES {
        return Ok(());
    }
    Err(Error::invalid(format!("an erasure needs a reason, of at most {MAX_REASON_BYTES} bytes"))
        .hint("it stays in the log for good, so give a ticket's number and no personal data"))
}

impl fmt::Display for Erasable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Model(name, version) => write!(f, "model:{name}@{version}"),
            Self::Output(run) => write!(f, "output:{run}"),
        }
    }
}

impl FromStr for Erasable {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(run) = text.strip_prefix("output:") {
            return run.parse().map(Self::Output);
        }
        match text.strip_prefix("model:").map(str::parse).transpose()? {
            Some(ModelRef { name, which: Which::Version(version) }) => Ok(Self::Model(name, version)),
            _ => Err(Error::invalid(format!("{text:?} is neither a model's version nor a run's output"))),
        }
    }
}
