//! `graven completions`

use clap::CommandFactory;
use graven_values::Result;

use super::Answer;
use crate::Cli;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let mut script = vec![];
        clap_complete::generate(self.shell, &mut Cli::command(), "graven", &mut script);
        context.output.show(&*String::from_utf8_lossy(&script), str::to_owned)
    }
}
