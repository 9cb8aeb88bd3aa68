//! The trials of a study, as every sampler sees them.

use std::collections::HashSet;

use graven_values::{Direction, Params};

use crate::encoding::{Encoding, Point};
use crate::ranking::{Order, Ranking};

/// How a trial ended. A value that is NaN or infinite, or a wrong number of values, is a failure.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// A value for each objective.
    Completed(Vec<f64>),
    /// Stopped early, with the last value of the first objective if it reported one.
    Pruned(Option<f64>),
    Failed,
}

pub(crate) struct Trial {
    pub point: Point,
    /// `None` while it runs. Values are finite losses: turned so that lower is better.
    pub outcome: Option<Outcome>,
}

impl Trial {
    /// Lower is better: completed trials by their loss, then pruned ones by theirs, then the rest.
    /// `None` while it runs.
    pub fn standing(&self, objective: usize) -> Option<(u8, f64)> {
        Some(match self.outcome.as_ref()? {
            Outcome::Completed(losses) => (0, losses[objective]),
            Outcome::Pruned(Some(loss)) => (1, *loss),
            Outcome::Pruned(None) => (2, 0.0),
            Outcome::Failed => (3, 0.0),
        })
    }
}

pub(crate) struct History {
    encoding: Encoding,
    directions: Vec<Direction>,
    trials: Vec<Trial>,
    /// For each trial number, its place in `trials`, unless its parameters do not fit the space.
    places: Vec<Option<usize>>,
    /// For each of `trials`, the sampler whose turn it was, unless the point came from elsewhere.
    owners: Vec<Option<&'static str>>,
    tried: HashSet<Point>,
    ended: usize,
    completed: Ranking,
    pruned: Order,
}

impl History {
    pub fn new(encoding: Encoding, directions: &[Direction]) -> Self {
        Self {
            encoding,
            directions: directions.to_vec(),
            trials: Vec::new(),
            places: Vec::new(),
            owners: Vec::new(),
            tried: HashSet::new(),
            ended: 0,
            completed: Ranking::new(directions.len()),
            pruned: Order::default(),
        }
    }

    pub fn begin(&mut self, point: Option<Point>, owner: Option<&'static str>) {
        self.owners.extend(point.is_some().then_some(owner));
        self.places.push(point.is_some().then_some(self.trials.len()));
        self.tried.extend(point.clone());
        self.trials.extend(point.map(|point| Trial { point, outcome: None }));
    }

    /// Moves a running trial to another point. False if it has no place to move from.
    pub fn revise(&mut self, number: usize, point: Point) -> bool {
        let Some(place) = self.places.get(number).copied().flatten() else { return false };
        self.tried.remove(&self.trials[place].point);
        self.tried.insert(point.clone());
        self.trials[place].point = point;
        true
    }

    pub fn end(&mut self, number: usize, outcome: Outcome) {
        let place = self.places.get(number).copied().flatten();
        let Some(place) = place.filter(|place| self.trials[*place].outcome.is_none()) else { return };
        let outcome = self.as_losses(outcome);
        match &outcome {
            Outcome::Completed(losses) => self.completed.insert(place, losses),
            Outcome::Pruned(Some(loss)) => self.pruned.insert(place, *loss),
            Outcome::Pruned(None) | Outcome::Failed => {}
        }
        self.trials[place].outcome = Some(outcome);
        self.ended += 1;
    }

    fn as_losses(&self, outcome: Outcome) -> Outcome {
        match outcome {
            Outcome::Completed(values)
                if values.len() == self.directions.len() && values.iter().all(|value| value.is_finite()) =>
            {
                Outcome::Completed(
                    self.directions.iter().zip(values).map(|(way, value)| way.loss(value)).collect(),
                )
            }
            Outcome::Pruned(value) if value.is_none_or(f64::is_finite) => {
                Outcome::Pruned(value.map(|value| self.directions[0].loss(value)))
            }
            _ => Outcome::Failed,
        }
    }

    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    /// The number of the next trial.
    pub fn next_number(&self) -> usize {
        self.places.len()
    }

    /// The trials that fit the space, oldest first.
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// For each of `trials`, the sampler whose turn it was.
    pub fn owners(&self) -> &[Option<&'static str>] {
        &self.owners
    }

    /// How many of `trials` have ended, in any way.
    pub fn ended(&self) -> usize {
        self.ended
    }

    pub fn objectives(&self) -> usize {
        self.directions.len()
    }

    /// Whether any trial, even a running or failed one, has had this point.
    pub fn has_tried(&self, point: &Point) -> bool {
        // Decoding rounds a float, so look for the point that `begin` would be given back.
        self.tried.contains(&self.encoding.point(|index, _| point.coordinates()[index]))
    }

    /// Like [`Self::has_tried`], for parameters that were not decoded from a point.
    pub fn has_had(&self, params: &Params) -> bool {
        self.encoding.encode(params).is_some_and(|point| self.tried.contains(&point))
    }

    /// How many of its rivals a trial dominates, less how many dominate it. All have ended.
    pub fn lead(&self, place: usize, rivals: impl IntoIterator<Item = usize>) -> i32 {
        let ahead = |a: usize, b: usize| {
            (0..self.objectives()).any(|goal| self.trials[a].standing(goal) < self.trials[b].standing(goal))
        };
        rivals.into_iter().map(|rival| i32::from(ahead(place, rival)) - i32::from(ahead(rival, place))).sum()
    }

    /// The places in `trials` of up to `count` trials, best first. A pruned trial's value is from
    /// part of the way, so it ranks after every completed one.
    pub fn best(&self, count: usize) -> Vec<usize> {
        let mut best = self.completed.best(count);
        best.extend(self.pruned.iter().take(count - best.len()));
        best
    }
}
