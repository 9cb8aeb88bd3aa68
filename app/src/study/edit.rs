//! Edits a study, also while it runs. A change of its space makes a new version under the study's name.

use graven_domain::Position;
use graven_domain::declaration::{Settings, StopRules};
use graven_domain::job::CANDIDATE;
use graven_domain::prune::Pruner;
use graven_domain::study::{Declared, Study, StudyCommand, Tuning};
use graven_samplers::{Scored, expand, shrink, with_range};
use graven_values::{Error, Name, Range, Result, Space};

use super::tuner;
use crate::space::{self, SpaceEdit};
use crate::{Session, WriteOptions};

#[derive(Clone, Default)]
pub struct StudyEdit {
    pub space: SpaceEdit,
    /// The space as a script now asks for it. What has not changed there keeps its edits.
    pub declare: Option<Space>,
    /// Keep only the candidate model of the best trial.
    pub pick: bool,
    /// Narrow the space around the top N.
    pub shrink: bool,
    /// Widen the bounds that the top N crowd.
    pub expand: bool,
    /// The N of those, where it is not the study's top.
    pub n: Option<u32>,
    pub samplers: Option<Vec<String>>,
    pub seed: Option<u64>,
    /// `Some(None)` ends the pruning.
    pub pruner: Option<Option<Pruner>>,
    /// The rules that are given replace the study's.
    pub stop: StopRules,
    pub top: Option<u32>,
}

impl Session {
    pub fn edit_study(&self, name: Name, edit: StudyEdit, options: WriteOptions) -> Result<Position> {
        let study = self.study(&name)?;
        let top =
            if edit.pick || edit.shrink || edit.expand { self.scored_top(&study, edit.n)? } else { vec![] };
        let appended = self.append(&options.about(&name), move |tx| {
            let study = tx.state::<Study>(&name)?.progress()?;
            let (plan, old) = (study.plan.clone(), study.tuning.clone());
            let merged = edit.declare.as_ref().map(|new| study.declared.merge_space(new, &old.space.space));
            let declared =
                edit.declare.clone().map(|space| Box::new(Declared { space, ..study.declared.clone() }));
            let (space, reason) =
                (edit.space(merged.as_ref().unwrap_or(&old.space.space), &top)?, edit.summary());
            let space =
                if space == old.space.space { old.space } else { space::define(tx, &name, space, &reason)? };
            let tuning =
                Box::new(Tuning { space, settings: edit.settings(old.settings), warm_start: old.warm_start });
            tuner(&plan, &tuning, 0)?;
            tx.execute::<Study>(&name, StudyCommand::Edit { tuning, declared, reason }).map(drop)
        });
        Ok(appended?.position)
    }
}

impl StudyEdit {
    fn space(&self, old: &Space, top: &[Scored]) -> Result<Space> {
        let mut space = self.space.apply(old)?;
        if self.pick {
            space = pick(&space, top)?;
        }
        if self.shrink {
            space = shrink(&space, top)?;
        }
        if self.expand {
            space = expand(&space, top)?;
        }
        Ok(space)
    }

    fn settings(&self, old: Settings) -> Settings {
        let (new, was) = (self.stop, old.stop);
        Settings {
            samplers: self.samplers.clone().unwrap_or(old.samplers),
            stop: StopRules {
                trials: new.trials.or(was.trials),
                seconds: new.seconds.or(was.seconds),
                target: new.target.or(was.target),
            },
            top: self.top.unwrap_or(old.top),
            seed: self.seed.or(old.seed),
            pruner: self.pruner.unwrap_or(old.pruner),
            pick_after: old.pick_after.filter(|_| !self.pick),
            ..old
        }
    }

    fn summary(&self) -> String {
        let others = [
            (self.declare.is_some(), "took over what its script asks for"),
            (self.pick, "picked the best candidate"),
            (self.shrink, "shrunk around the top N"),
            (self.expand, "expanded where the top N crowd a bound"),
            (self.samplers.is_some() || self.seed.is_some(), "changed the sampler"),
            (self.pruner.is_some(), "changed the pruner"),
            (self.stop != StopRules::default(), "changed when to stop"),
            (self.top.is_some(), "changed top"),
        ];
        let others = others.into_iter().filter(|(done, _)| *done).map(|(_, what)| what.to_owned());
        self.space.summary().chain(others).collect::<Vec<_>>().join(", ")
    }
}

/// The best candidate that the space still has. If it has none of the top N's, they all stay.
fn pick(space: &Space, top: &[Scored]) -> Result<Space> {
    let candidates = space
        .get(CANDIDATE)
        .ok_or_else(|| Error::invalid("the study has no candidate models to pick from"))?;
    match top.iter().find_map(|trial| candidates.range.admit(trial.params.get(CANDIDATE)?)) {
        Some(best) => with_range(space, CANDIDATE, Range::Choice { choices: vec![best], ordered: false }),
        None => Ok(space.clone()),
    }
}
