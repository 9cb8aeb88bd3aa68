//! `graven tune`

use std::path::{Path, PathBuf};

use graven_domain::declaration::SpaceChoice;
use graven_files::{StudyFile, check_commands, read_study};
use graven_values::{Error, Result};

use super::Answer;
use super::study::work;
use crate::context::Context;
use crate::input;

#[derive(clap::Args)]
pub struct Args {
    /// The study's TOML file. Running it again goes on with the study
    file: PathBuf,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let StudyFile { name, declaration } = read_study(&input::read(&self.file)?, &self.file)?;
        let job =
            declaration.settings.job.clone().ok_or_else(|| Error::invalid("the study has no command"))?;
        let folder =
            self.file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let client = context.client_near(folder)?;
        let workplace = work::workplace(context, job.clone())?;
        if let SpaceChoice::Named(key) = &declaration.space {
            check_commands(&job.commands, &client.space(key)?.parameters)?;
        }
        client.open_study(&name, &declaration, None)?;
        work::to_the_end(context, &client, &name, workplace)
    }
}
