//! Studies: opening, editing and ending them, starting their trials, and working from their top N.

mod clock;
mod edit;
mod follower;
mod open;
mod top;
mod trial;
pub(crate) mod verdict;

use graven_domain::access::Role;
use graven_domain::job::Source;
use graven_domain::pack::Owner;
use graven_domain::run::Tags;
use graven_domain::study::{Queued, Study, StudyCommand, StudyPlan, Tuning};
use graven_domain::{Decide, Position, Record};
use graven_projections::study::StudyView;
use graven_projections::{Page, Slice};
use graven_samplers::Tuner;
use graven_store::Decision;
use graven_values::{Error, Name, PackId, Result, RunId};

pub use self::edit::StudyEdit;
pub use self::follower::Follower;
pub(crate) use self::follower::Followers;
pub(crate) use self::top::FUSE;
pub use self::top::{Combination, Retraining};
pub use self::trial::{Blank, Next, Offer, Trial, TrialRequest};
use crate::{Session, WriteOptions, pack, run};

impl Session {
    pub fn study(&self, name: &Name) -> Result<StudyView> {
        self.tidy()?;
        self.read(|db| match db.study(name)? {
            Some(study) => Ok(study),
            None => {
                let missing = Error::not_found(format!("there is no study \"{name}\""))
                    .hint("`graven tune` starts one");
                Err(missing.suggest(name, db.study_names()?).into())
            }
        })
    }

    pub fn studies(&self, slice: Slice) -> Result<Page<StudyView>> {
        self.tidy()?;
        self.read(|db| db.studies(slice))
    }

    pub fn finish_study(&self, name: Name, reason: String, options: WriteOptions) -> Result<Position> {
        self.study(&name)?;
        Ok(self.append(&options.about(&name), move |tx| finish(tx, &name, &reason))?.position)
    }

    pub fn tag_study(&self, name: Name, tags: Tags, options: WriteOptions) -> Result<Position> {
        self.study(&name)?;
        Ok(self
            .append(&options.about(&name), move |tx| {
                tx.execute::<Study>(&name, StudyCommand::Tag { tags }).map(drop)
            })?
            .position)
    }

    /// The events of a study's stream after a version.
    pub fn study_records(&self, name: &Name, after: u64, most: usize) -> Result<Vec<Record>> {
        self.require(Role::Read)?;
        let mut records = self.app.log.read_stream(&Study::stream(name), after, most)?;
        records.retain(|record| self.past.as_ref().is_none_or(|past| record.position <= past.position));
        Ok(records)
    }

    pub fn resume_study(&self, name: Name, options: WriteOptions) -> Result<Position> {
        if self.study(&name)?.plan.execution.is_some() {
            return Err(Error::conflict(format!("study \"{name}\" was a step of an execution"))
                .hint("resume that execution, or start a new one"));
        }
        let appended = self.append(&options.about(&name), move |tx| {
            for undone in tx.state::<Study>(&name)?.progress()?.undone.clone() {
                tx.execute::<Study>(
                    &name,
                    StudyCommand::Enqueue { trial: Queued { run: RunId::random(), ..undone } },
                )?;
            }
            tx.execute::<Study>(&name, StudyCommand::Resume).map(drop)
        });
        Ok(appended?.position)
    }

    /// The packs of the source that the study has stored so far.
    pub fn source_packs(&self, name: &Name) -> Result<Vec<PackId>> {
        self.read(|db| db.packs_of(&Owner::Study { study: name.clone() }))
    }

    pub fn store_source(&self, name: Name, source: Source, options: WriteOptions) -> Result<Position> {
        let packs = self.uploaded([&source.tree], &self.source_packs(&name)?)?;
        let added = packs.clone();
        let appended = self.append(&options.about(&name), move |tx| {
            tx.state::<Study>(&name)?.progress()?;
            pack::add(tx, &Owner::Study { study: name.clone() }, &added)?;
            tx.execute::<Study>(&name, StudyCommand::StoreSource { source }).map(drop)
        });
        Ok(self.abandon_if_failed(&packs, appended)?.position)
    }
}

/// Stops the trials that are still open, too.
pub(crate) fn finish(tx: &mut Decision, name: &Name, reason: &str) -> Result<()> {
    let open = tx.state::<Study>(name)?.progress()?.open.clone();
    open.into_values().try_for_each(|trial| run::stop(tx, trial.run, reason))?;
    tx.execute::<Study>(name, StudyCommand::Finish { reason: reason.to_owned() }).map(drop)
}

/// Also how a study's samplers are checked before they are written down.
fn tuner(plan: &StudyPlan, tuning: &Tuning, own_seed: u64) -> Result<Tuner> {
    let directions: Vec<_> = plan.objectives.iter().map(|objective| objective.direction).collect();
    Tuner::new(
        &tuning.space.space,
        &directions,
        &tuning.settings.samplers,
        tuning.settings.seed.unwrap_or(own_seed),
    )
    .map(|tuner| tuner.scripted(plan.is_scripted(tuning)))
}
