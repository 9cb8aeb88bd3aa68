//! Opens a study from its declaration: creates it, or goes on with the one of that name.

use graven_domain::Position;
use graven_domain::declaration::{Declaration, Settings, SpaceChoice};
use graven_domain::job::WarmStart;
use graven_domain::model::DataVersion;
use graven_domain::pipeline::{Execution, ExecutionCommand};
use graven_domain::space::SpaceVersion;
use graven_domain::study::{Declared, PinnedData, Prior, Queued, Study, StudyCommand, StudyPlan, Tuning};
use graven_store::Decision;
use graven_values::{Error, ExecutionId, Name, Result, RunId, Space};

use super::tuner;
use crate::{Session, WriteOptions, space};

const FROM_EARLIER_STUDY: &str = "earlier study";

/// A declaration with its names looked up.
pub(super) struct Opening {
    pub name: Name,
    pub plan: StudyPlan,
    pub space: Space,
    /// The named space that it is, if it is not the study's own.
    pub shared: Option<SpaceVersion>,
    pub settings: Settings,
    /// For a study that is new.
    pub queue: Vec<Queued>,
}

impl Session {
    /// `execution` is the one whose training step the study is.
    pub fn open_study(
        &self,
        name: Name,
        declared: Declaration,
        execution: Option<ExecutionId>,
        options: WriteOptions,
    ) -> Result<Position> {
        let Declaration { objectives, space, settings, data, validation, from_study } = declared;
        let (space, shared) = match space {
            SpaceChoice::Inline(space) => (space, None),
            SpaceChoice::Named(wanted) => {
                self.space(&wanted).map(|view| (view.space.space.clone(), Some(view.space)))?
            }
        };
        if let Some(WarmStart::Model(model)) = settings.job.as_ref().and_then(|job| job.warm_start.as_ref()) {
            self.model(&model.parse()?)?;
        }
        let pin = |asked: Option<String>| asked.map(|asked| self.pin(asked)).transpose();
        let plan = StudyPlan {
            objectives,
            data: pin(data)?,
            validation: pin(validation)?,
            prior: None,
            retrains: None,
            execution,
        };
        let mut opening = Opening { name: name.clone(), plan, space, shared, settings, queue: vec![] };
        if let Some(earlier) = from_study {
            self.begin_from(earlier, &mut opening)?;
        }
        let appended = self.append(&options.about(&name), move |tx| {
            match tx.state::<Study>(&opening.name)?.progress() {
                Ok(_) => opening.go_on(tx),
                Err(_) => opening.create(tx),
            }
        });
        Ok(appended?.position)
    }

    pub(super) fn pin(&self, asked: String) -> Result<PinnedData> {
        let view = self.dataset_version(&asked.parse()?)?;
        if view.temporary.is_some() {
            return Err(Error::invalid(format!("{asked} is a temporary commit, which is not kept"))
                .hint("use a commit of main"));
        }
        Ok(PinnedData {
            asked,
            version: DataVersion { dataset: view.dataset, commit: view.commit.id, tree: view.commit.tree },
        })
    }

    /// The sampler learns from all of the earlier trials, and the best are run again so that they rank here.
    fn begin_from(&self, name: Name, opening: &mut Opening) -> Result<()> {
        let earlier = self.study(&name)?;
        if earlier.plan.objectives != opening.plan.objectives {
            return Err(Error::invalid(format!(
                "study \"{name}\" has other objectives, so its trials do not compare"
            ))
            .hint("give both studies the same minimize and maximize"));
        }
        let fitting = self
            .top_runs(&earlier, None)?
            .into_iter()
            .filter_map(|run| opening.space.conform(&run.params).ok());
        let queued = fitting.map(|params| Queued {
            run: RunId::random(),
            params,
            origin: FROM_EARLIER_STUDY.to_owned(),
            warm_start: None,
        });
        opening.queue =
            queued.take(opening.settings.stop.trials.map_or(usize::MAX, |trials| trials as usize)).collect();
        opening.plan.prior = Some(Prior { version: self.read(|db| db.study_version(&name))?, study: name });
        Ok(())
    }
}

impl Opening {
    pub fn create(self, tx: &mut Decision) -> Result<()> {
        let tuning = Box::new(Tuning { space: self.space_version(tx)?, settings: self.settings });
        tuner(&self.plan, &tuning, 0)?;
        let (name, execution) = (self.name, self.plan.execution);
        tx.execute::<Study>(&name, StudyCommand::Create { plan: Box::new(self.plan), tuning })?;
        self.queue
            .into_iter()
            .try_for_each(|trial| tx.execute::<Study>(&name, StudyCommand::Enqueue { trial }).map(drop))?;
        execution.map_or(Ok(()), |id| {
            tx.execute::<Execution>(&id, ExecutionCommand::AttachStudy { study: name }).map(drop)
        })
    }

    fn go_on(self, tx: &mut Decision) -> Result<()> {
        let study = tx.state::<Study>(&self.name)?.progress()?;
        self.check_same(&study.plan)?;
        let settings = study.declared.carry_over(&self.settings, &study.tuning.settings);
        let unchanged = (study.declared.space == self.space).then(|| study.tuning.space.clone());
        let tuning =
            Box::new(Tuning { space: unchanged.map_or_else(|| self.space_version(tx), Ok)?, settings });
        tuner(&self.plan, &tuning, 0)?;
        let declared = Some(Box::new(Declared { space: self.space, settings: self.settings }));
        tx.execute::<Study>(
            &self.name,
            StudyCommand::Edit { tuning, declared, reason: "its file changed".to_owned() },
        )?;
        tx.execute::<Study>(&self.name, StudyCommand::Resume).map(drop)
    }

    fn space_version(&self, tx: &mut Decision) -> Result<SpaceVersion> {
        self.shared
            .clone()
            .map_or_else(|| space::define(tx, &self.name, self.space.clone(), "declared by its study"), Ok)
    }

    /// Data that is asked for in the same words stays at the commit that the study began with.
    fn check_same(&self, old: &StudyPlan) -> Result<()> {
        let same_data = |old: &Option<PinnedData>, new: &Option<PinnedData>| match (old, new) {
            (Some(old), Some(new)) => {
                old.asked == new.asked || old.version.tree.root == new.version.tree.root
            }
            (old, new) => old.is_none() && new.is_none(),
        };
        let (new, prior) =
            (&self.plan, |plan: &StudyPlan| plan.prior.as_ref().map(|prior| prior.study.clone()));
        let differences = [
            (old.objectives != new.objectives, "other objectives"),
            (!same_data(&old.data, &new.data), "other training data"),
            (!same_data(&old.validation, &new.validation), "other validation data"),
            (prior(old) != prior(new), "another from_study"),
            (old.execution != new.execution, "an execution of its own"),
        ];
        differences.into_iter().find(|(differs, _)| *differs).map_or(Ok(()), |(_, what)| {
            Err(Error::conflict(format!(
                "study \"{}\" exists with {what}, so the trials would not compare",
                self.name
            ))
            .hint("give this study another name"))
        })
    }
}
