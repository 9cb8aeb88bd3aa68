//! `graven study edit`

use std::time::Duration;

use graven_client::study::StudyEdit;
use graven_domain::declaration::StopRules;
use graven_values::{Error, Name, Result};

use crate::commands::Answer;
use crate::commands::space::{Changes, EditArgs};
use crate::context::Context;
use crate::{input, text};

#[derive(clap::Args)]
pub struct Args {
    study: Name,
    #[command(flatten)]
    space: EditArgs,
    /// Keep only the candidate model of the best trial
    #[arg(long)]
    pick: bool,
    /// Narrow the space around the top N
    #[arg(long)]
    shrink: bool,
    /// Widen the bounds that the top N crowd
    #[arg(long)]
    expand: bool,
    /// The N of --shrink and --expand [default: the study's top]
    #[arg(short)]
    n: Option<u32>,
    /// Use these samplers from now on
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    sampler: Vec<String>,
    /// Stop at this many trials in all
    #[arg(long, value_name = "N")]
    trials: Option<u64>,
    /// Stop after this long
    #[arg(long, value_parser = input::duration)]
    duration: Option<Duration>,
    /// Stop when the first objective is this good
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    target: Option<f64>,
    /// How many trials keep their models
    #[arg(long, value_name = "N")]
    top: Option<u32>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let Self { study: name, pick, shrink, expand, n, trials, target, top, .. } = self;
        let client = context.client()?;
        let before = client.study(&name)?.space;
        let stop =
            StopRules { trials, seconds: self.duration.map(|duration| duration.as_secs_f64()), target };
        let samplers = Some(self.sampler).filter(|names| !names.is_empty());
        let edit = StudyEdit {
            space: self.space.read()?,
            pick,
            shrink,
            expand,
            n,
            samplers,
            stop,
            top,
            ..StudyEdit::default()
        };
        if edit == StudyEdit::default() {
            return Err(Error::invalid("the edit changes nothing")
                .hint("`graven study edit --help` shows what can be changed"));
        }
        client.edit_study(&name, &edit)?;
        context.output.show(&client.study(&name)?, |study| {
            let changes = Changes::between(&before, &study.space).text();
            format!(
                "{changes}\nStudy {name} samples {} with {}.",
                study.space.key(),
                text::list(&study.samplers)
            )
        })
    }
}
