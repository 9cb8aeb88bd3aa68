//! `graven data gc`

use std::time::Duration;

use graven_values::{Name, Result};

use crate::commands::Answer;
use crate::context::Context;
use crate::{input, text};

#[derive(clap::Args)]
pub struct Command {
    /// Every dataset, if none is given
    dataset: Option<Name>,
    /// An upload that is younger may belong to a commit in flight, and stays
    #[arg(long, default_value = "1h", value_parser = input::duration, value_name = "DURATION")]
    min_age: Duration,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        context.output.show(&context.client()?.collect(self.dataset.as_ref(), self.min_age)?, |freed| {
            format!("Freed {} in {}.", text::bytes(freed.bytes), text::files(freed.files))
        })
    }
}
