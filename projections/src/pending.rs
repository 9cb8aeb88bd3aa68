//! What a stretch of events has done to runs and studies. A trial's row changes with each of its
//! events, so it is written once for them all.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use graven_domain::Position;
use graven_domain::run::RunStatus;
use graven_domain::study::Standing;
use graven_values::{Name, RunId};

use crate::db::{Db, Result, made};
use crate::run::{self, RunView};
use crate::study::{self, StudyView};

#[derive(Default)]
pub(crate) struct Pending {
    /// Each with the position at which it started, if it has no row yet.
    runs: HashMap<RunId, (RunView, Option<Position>)>,
    counts: BTreeMap<(Name, &'static str), i64>,
    /// As their rows are.
    studies: HashMap<Name, StudyView>,
    fronts: HashMap<Name, Vec<Standing>>,
    /// The version of each study's stream at which a trial last ended.
    versions: HashMap<Name, u64>,
}

impl Pending {
    pub fn take_run(&mut self, db: &Db, id: RunId) -> Result<(RunView, Option<Position>)> {
        self.runs.remove(&id).map_or_else(|| Ok((made(db.run(id)?)?, None)), Ok)
    }

    pub fn put_run(&mut self, run: RunView, new: Option<Position>) {
        self.runs.insert(run.id, (run, new));
    }

    pub fn count(&mut self, study: &Name, status: RunStatus, change: i64) {
        *self.counts.entry((study.clone(), status.into())).or_default() += change;
    }

    pub fn study(&mut self, db: &Db, name: &Name) -> Result<&StudyView> {
        Ok(match self.studies.entry(name.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(made(db.study(name)?)?),
        })
    }

    /// Whoever changes it changes its rows too.
    pub fn front(&mut self, db: &Db, name: &Name) -> Result<&mut Vec<Standing>> {
        Ok(match self.fronts.entry(name.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                unknown.insert(db.docs("SELECT doc FROM fronts WHERE study = ?", [&**name])?)
            }
        })
    }

    pub fn put_version(&mut self, study: &Name, version: u64) {
        self.versions.insert(study.clone(), version);
    }

    pub fn forget_study(&mut self, name: &Name) {
        self.studies.remove(name);
    }

    pub fn flush(&mut self, db: &Db) -> Result<()> {
        let Self { runs, counts, versions, .. } = std::mem::take(self);
        versions.iter().try_for_each(|(name, version)| study::save_version(db, name, *version))?;
        let mut runs: Vec<_> = runs.into_values().collect();
        runs.sort_unstable_by_key(|(_, new)| *new);
        runs.iter().try_for_each(|(run, new)| run::save(db, run, *new))?;
        counts.into_iter().try_for_each(|((name, status), change)| study::count(db, &name, status, change))
    }
}
