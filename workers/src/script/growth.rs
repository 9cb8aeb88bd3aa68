//! Works out a study's space from what its trials ask for, as they run.

use std::collections::{HashSet, VecDeque};

use graven_values::{Parameter, Params, Range, Result, Space, Value};

/// How many of the latest trials a condition must agree with.
pub const WITNESSES: usize = 500;
/// A parameter with more values than this explains any few trials by chance.
const MOST_PARENT_VALUES: i64 = 32;

pub struct Asked {
    pub name: String,
    pub range: Range,
    pub value: Value,
}

/// A trial's parameters. One that did not complete may have ended before it asked for the rest.
pub struct Witness {
    pub params: Params,
    pub complete: bool,
}

#[derive(Default)]
pub struct Growth {
    pub space: Space,
    pub witnesses: VecDeque<Witness>,
    /// The first range that this process asks for replaces an older script's. Later ones widen it.
    seen: HashSet<String>,
    /// Parameters that some trials go without, for no reason that the others show.
    unexplained: HashSet<String>,
}

impl Growth {
    /// Whether the space accounts for this trial.
    pub fn covers(&self, asked: &[Asked], trial: &Witness) -> bool {
        let known = |one: &Asked| {
            self.space.get(&one.name).is_some_and(|old| self.range(one, &old.range) == old.range)
        };
        asked.iter().all(known) && !self.space.parameters().iter().any(|own| self.contradicts(own, trial))
    }

    pub fn note(&mut self, asked: &[Asked], trial: Witness) {
        for Asked { name, .. } in asked {
            if !self.seen.contains(name) {
                self.seen.insert(name.clone());
            }
        }
        self.witnesses.truncate(WITNESSES - 1);
        self.witnesses.push_front(trial);
    }

    /// The space that accounts for this trial too.
    pub fn grown(&mut self, asked: &[Asked], trial: &Witness) -> Result<Space> {
        let mut all = self.space.parameters().to_vec();
        let known = all.len();
        for one in asked {
            match all.iter_mut().find(|old| old.name == one.name) {
                Some(old) => old.range = self.range(one, &old.range),
                None => all.push(Parameter::new(&one.name, one.range.clone())),
            }
        }
        for at in 0..all.len() {
            let (before, rest) = all.split_at_mut(at);
            let own = &mut rest[0];
            if at >= known || self.contradicts(own, trial) || !fits(own, before) {
                let trials: Vec<_> = self.witnesses.iter().chain([trial]).collect();
                let lacking = trials.iter().any(|one| one.complete && !one.params.contains_key(&own.name));
                own.when = explain(&own.name, before, &trials).filter(|_| lacking).into_iter().collect();
                self.unexplained.extend((lacking && own.when.is_empty()).then(|| own.name.clone()));
            }
        }
        Ok(Space::new(all)?)
    }

    fn contradicts(&self, own: &Parameter, trial: &Witness) -> bool {
        match (trial.params.contains_key(&own.name), own.applies(&trial.params)) {
            (true, false) => true,
            (false, true) => trial.complete && !self.unexplained.contains(&own.name),
            _ => false,
        }
    }

    fn range(&self, asked: &Asked, old: &Range) -> Range {
        if asked.range == *old || !self.seen.contains(&asked.name) {
            return asked.range.clone();
        }
        let kept = || old.admit(&asked.value).map(|_| old.clone());
        hull(old, &asked.range).or_else(kept).unwrap_or_else(|| asked.range.clone())
    }
}

/// Whether its condition still names only values that its parents have.
fn fits(own: &Parameter, before: &[Parameter]) -> bool {
    own.when.iter().all(|(name, values)| {
        before.iter().any(|parent| {
            parent.name == *name && values.iter().all(|value| parent.range.admit(value).is_some())
        })
    })
}

/// An earlier parameter whose value tells whether a trial asks for this one. Of several, that with
/// the fewest values.
fn explain(name: &str, before: &[Parameter], trials: &[&Witness]) -> Option<(String, Vec<Value>)> {
    let condition = |parent: &Parameter| {
        let size = size(&parent.range).filter(|size| *size <= MOST_PARENT_VALUES)?;
        let mut wanted = vec![];
        for trial in trials.iter().filter(|trial| trial.params.contains_key(name)) {
            let value = parent.range.admit(trial.params.get(&parent.name)?);
            wanted.extend(value.filter(|value| !wanted.contains(value)));
        }
        let lacking = trials.iter().filter(|trial| trial.complete && !trial.params.contains_key(name));
        let refuted =
            lacking.filter_map(|trial| trial.params.get(&parent.name)).any(|value| wanted.contains(value));
        (!refuted && !wanted.is_empty()).then(|| (size, (parent.name.clone(), wanted)))
    };
    before.iter().filter_map(condition).min_by_key(|(size, _)| *size).map(|(_, condition)| condition)
}

fn size(range: &Range) -> Option<i64> {
    match range {
        Range::Float { .. } => None,
        Range::Int { min, max, step, .. } => Some((max - min) / step + 1),
        Range::Choice { choices, .. } => Some(choices.len() as i64),
    }
}

/// The least range that holds both, if they are of one kind.
fn hull(old: &Range, new: &Range) -> Option<Range> {
    match (old.clone(), new) {
        (
            Range::Float { min, max, log, step },
            &Range::Float { min: low, max: high, log: scale, step: pace },
        ) if (log, step) == (scale, pace) && (step.is_none() || min == low) => {
            Some(Range::Float { min: min.min(low), max: max.max(high), log, step })
        }
        (Range::Int { min, max, log, step }, &Range::Int { min: low, max: high, log: scale, step: pace })
            if (log, step) == (scale, pace) && (min - low) % step == 0 =>
        {
            Some(Range::Int { min: min.min(low), max: max.max(high), log, step })
        }
        (Range::Choice { mut choices, ordered }, Range::Choice { choices: more, .. }) => {
            choices.extend(more.iter().filter(|choice| old.admit(choice).is_none()).cloned());
            Some(Range::Choice { choices, ordered })
        }
        _ => None,
    }
}
