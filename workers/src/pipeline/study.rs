//! A step that is a study. The best trial's model is what the step leaves.

use graven_client::pipeline::Execution;
use graven_client::run::RunEnd;
use graven_domain::metric::Segment;
use graven_domain::run::Outcome;
use graven_files::{Folder, Step, StudyFile};
use graven_values::{Code, Error, Name, Result};

use super::command::OUTPUT;
use super::{News, Runner};
use crate::tune::{Tune, Workplace};

impl Runner<'_> {
    pub(super) fn study_step(&self, step: &Step, file: &StudyFile, execution: &Execution) -> Result<RunEnd> {
        let (driver, client, pipeline) = (self.driver, &self.driver.client, self.pipeline);
        if let Some(files) = execution.product.as_ref().filter(|_| step.names(Folder::Model)) {
            self.folders.lay_out_model(client, files)?;
        }
        // The log gets the commands as they were written. The folders' paths mean nothing elsewhere.
        let job = file.filled(&pipeline.file.params, &self.folders.paths()).declaration.settings.job;
        let job = job.ok_or_else(|| Error::invalid("the study has no command"))?;
        let mut workplace = Workplace::new(job, &pipeline.not_source())?;
        workplace.local.room = self.folders.scratch("");
        workplace.local.data = self.folders.is_versioned().then(|| self.folders.path(Folder::Training));
        let name = self.study_name(step)?;
        client.open_study(&name, &file.declaration, Some(driver.id))?;
        let show = |end: &_| (pipeline.show)(News::Trial(end));
        Tune { study: &client.study(&name)?, workplace, until: None, stop: &driver.stop, show: &show }
            .run(client)?;

        let Some(best) = client.study(&name)?.best else {
            return Ok(Outcome::Failed { reason: format!("no trial of study \"{name}\" completed") }.into());
        };
        let copy = |model: &String| {
            let output = self.folders.fresh(OUTPUT)?;
            client.restore(&client.model(&model.parse()?)?.files, &output)?;
            client.store_folder(&output)
        };
        Ok(RunEnd {
            segments: best.metrics.iter().map(|(key, value)| Segment::point(key, 0, value.0)).collect(),
            files: best.model.as_ref().map(copy).transpose()?,
            ..Outcome::Completed.into()
        })
    }

    /// A resume goes on with the step's study, unless no trial of that ever completed.
    fn study_name(&self, step: &Step) -> Result<Name> {
        let short = |text: &str| text.chars().take(60).collect::<String>();
        let first = format!("{}-{}-{}", short(&self.pipeline.file.name), short(&step.name), self.driver.id);
        let mut name = Name::from_lossy(&first);
        for go in 2.. {
            match self.driver.client.study(&name) {
                Ok(study) if study.best.is_none() => name = Name::from_lossy(&format!("{first}-{go}")),
                Err(error) if error.code != Code::NotFound => return Err(error),
                _ => break,
            }
        }
        Ok(name)
    }
}
