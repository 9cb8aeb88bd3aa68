//! What a script tells of its runs without waiting for an answer. Entries travel in batches, in order.

use graven_values::{Name, Params, RunId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Description, Outcome, Script};
use crate::job::Usage;
use crate::metric::Segment;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub run: RunId,
    pub attempt: u32,
    /// For a trial of a script that samples ahead: the version that it takes its study's stream to be at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows: Option<u64>,
    pub says: Says,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Says {
    Started { name: Name, params: Params, script: Script, time: Timestamp },
    Sampled { study: Name, params: Params, sampler: String, script: Script, time: Timestamp },
    Described(Description),
    Reported(Vec<Segment>),
    Ended { outcome: Outcome, usage: Option<Usage>, time: Timestamp },
}
