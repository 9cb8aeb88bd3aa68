//! Studies: starting and ending them, and their leaderboards.

use graven_domain::Position;
use graven_domain::metric::Objective;
use graven_domain::pipeline::{Execution, ExecutionCommand};
use graven_domain::study::{Study, StudyCommand, StudyPlan};
use graven_projections::run::RunView;
use graven_projections::study::StudyView;
use graven_store::Decision;
use graven_values::{Error, Name, Result};

use crate::{Session, WriteOptions, run, sampling};

impl Session {
    pub fn study(&self, name: &Name) -> Result<StudyView> {
        self.read(|db| match db.study(name)? {
            Some(study) => Ok(study),
            None => Err(Error::not_found(format!("there is no study \"{name}\""))
                .suggest(name, db.study_names()?)
                .into()),
        })
    }

    pub fn top(&self, study: &Name, by: &Objective, n: usize) -> Result<Vec<RunView>> {
        self.read(|db| db.top(study, &by.metric, by.direction, n))
    }

    pub fn create_study(&self, name: Name, plan: StudyPlan, options: WriteOptions) -> Result<Position> {
        sampling::tuner_for(&plan)?;
        let appended = self.append(&options.about(&name), move |tx| {
            let execution = plan.execution;
            tx.execute::<Study>(&name, StudyCommand::Create { plan })?;
            let attach = ExecutionCommand::AttachStudy { study: name };
            execution.map_or(Ok(()), |id| tx.execute::<Execution>(&id, attach).map(drop))
        });
        Ok(appended?.position)
    }

    pub fn finish_study(&self, name: Name, reason: String, options: WriteOptions) -> Result<Position> {
        Ok(self.append(&options.about(&name), move |tx| finish(tx, &name, &reason))?.position)
    }
}

/// Stops the trials that are still open, too.
pub(crate) fn finish(tx: &mut Decision, name: &Name, reason: &str) -> Result<()> {
    let open = tx.state::<Study>(name)?.created()?.open.clone();
    open.into_values().try_for_each(|id| run::stop(tx, id, reason))?;
    tx.execute::<Study>(name, StudyCommand::Finish { reason: reason.to_owned() }).map(drop)
}
