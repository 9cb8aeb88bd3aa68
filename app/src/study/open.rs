//! Opens a study from its declaration: creates it, or goes on with the one of that name.

use graven_domain::Position;
use graven_domain::declaration::{Declaration, Settings, SpaceChoice};
use graven_domain::job::WarmStart;
use graven_domain::model::{DataVersion, Model};
use graven_domain::pipeline::{Execution, ExecutionCommand};
use graven_domain::space::{NamedSpace, SpaceVersion};
use graven_domain::study::{Declared, PinnedData, Prior, Queued, Study, StudyCommand, StudyPlan, Tuning};
use graven_store::Decision;
use graven_values::{Error, ExecutionId, Name, Result, RunId, Space};

use super::tuner;
use crate::{Session, WriteOptions, model, space};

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
        self.tidy()?;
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

    pub(crate) fn pin(&self, asked: String) -> Result<PinnedData> {
        let view = self.dataset_version(&asked.parse()?)?;
        if view.temporary.is_some() {
            return Err(Error::invalid(format!("{asked} is a temporary commit, which is not kept"))
                .hint("use a commit of main"));
        }
        view.stored()?;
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
        self.check_name(tx)?;
        let (space, warm_start) = (self.space_version(tx, self.space.clone())?, self.warm_start(tx)?);
        let tuning = Box::new(Tuning { space, settings: self.settings, warm_start });
        tuner(&self.plan, &tuning, 0)?;
        for data in self.plan.data.iter().chain(&self.plan.validation) {
            crate::history::pin(tx, &data.version, format!("study {} uses it", self.name))?;
        }
        let (name, execution) = (self.name, self.plan.execution);
        tx.execute::<Study>(&name, StudyCommand::Create { plan: Box::new(self.plan), tuning })?;
        for trial in self.queue {
            trial.warm_start.iter().try_for_each(|start| model::pin(tx, start, &name).map(drop))?;
            tx.execute::<Study>(&name, StudyCommand::Enqueue { trial })?;
        }
        execution.map_or(Ok(()), |id| {
            tx.execute::<Execution>(&id, ExecutionCommand::AttachStudy { study: name }).map(drop)
        })
    }

    fn go_on(mut self, tx: &mut Decision) -> Result<()> {
        let study = tx.state::<Study>(&self.name)?.progress()?;
        // A script declares its space only as its trials run.
        if study.is_scripted() && self.space.parameters().is_empty() {
            self.space = study.declared.space.clone();
        }
        self.check_same(&study.plan, &study.declared)?;
        let (old, now) = (study.declared.clone(), study.tuning.clone());
        let space = old.merge_space(&self.space, &now.space.space);
        let asked = |settings: &Settings| settings.job.as_ref().and_then(|job| job.warm_start.clone());
        let tuning = Box::new(Tuning {
            settings: old.merge_settings(&self.settings, &now.settings),
            space: if space == now.space.space { now.space } else { self.space_version(tx, space)? },
            warm_start: if asked(&old.settings) == asked(&self.settings) {
                now.warm_start
            } else {
                self.warm_start(tx)?
            },
        });
        tuner(&self.plan, &tuning, 0)?;
        let declared = Some(Box::new(Declared { space: self.space, settings: self.settings }));
        tx.execute::<Study>(
            &self.name,
            StudyCommand::Edit { tuning, declared, reason: "its file changed".to_owned() },
        )?;
        tx.execute::<Study>(&self.name, StudyCommand::Resume).map(drop)
    }

    /// An alias is looked up once: trials that began from different models would not compare.
    fn warm_start(&self, tx: &mut Decision) -> Result<Option<String>> {
        let Some(WarmStart::Model(wanted)) =
            self.settings.job.as_ref().and_then(|job| job.warm_start.as_ref())
        else {
            return Ok(None);
        };
        model::pin(tx, wanted, &self.name).map(Some)
    }

    /// A study's models and its own space go under its name, where they must not displace others'.
    fn check_name(&self, tx: &mut Decision) -> Result<()> {
        let other_space = |(_, space): (u32, &Space)| self.shared.is_none() && *space != self.space;
        let space = tx
            .state::<NamedSpace>(&self.name)?
            .newest()
            .is_ok_and(other_space)
            .then(|| "another space".to_owned());
        let taken = |what| {
            Error::conflict(format!("the name \"{}\" already holds {what}", self.name))
                .hint("give this study another name")
        };
        space.or(tx.state::<Model>(&self.name)?.clash(None)).map_or(Ok(()), |what| Err(taken(what)))
    }

    fn space_version(&self, tx: &mut Decision, space: Space) -> Result<SpaceVersion> {
        let shared = self.shared.clone().filter(|shared| shared.space == space);
        shared.map_or_else(|| space::define(tx, &self.name, space, "declared by its study"), Ok)
    }

    /// Any one of these may change as a project moves on. Two at once mean another project.
    fn is_unrelated(&self, old: &Declared) -> bool {
        let (ours, theirs) = (self.settings.job.as_ref(), old.settings.job.as_ref());
        let differences = [
            ours.map(|job| &job.code) != theirs.map(|job| &job.code),
            ours.map(|job| &job.commands) != theirs.map(|job| &job.commands),
            self.space.parameters().iter().all(|own| old.space.get(&own.name).is_none()),
        ];
        differences.into_iter().filter(|differs| *differs).count() >= 2
    }

    /// Data that is asked for in the same words stays at the commit that the study began with.
    fn check_same(&self, old: &StudyPlan, declared: &Declared) -> Result<()> {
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
            (self.is_unrelated(declared), "other code or parameters"),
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
