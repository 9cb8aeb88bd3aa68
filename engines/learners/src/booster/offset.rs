//! Boosting that goes on from another model's margins.

use graven_values::{Code, OrFail, Result};

use super::{Dataset, FAILED};
use crate::frame::Frame;

impl Dataset {
    /// The margins take the place of the forest's base, so only its trees are of use.
    pub fn starting_from(self, margins: &Frame) -> Result<Self> {
        let matrix = self.matrix.with_base_margin(&margins.values).or_fail(Code::Internal, FAILED)?;
        Ok(Self { matrix, ..self })
    }
}
