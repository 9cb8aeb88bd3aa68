//! Decides what to try next and for how long, from what the trials so far have cost and gained.

use std::collections::{BTreeSet, VecDeque};

use graven_values::Params;

use super::Proposal;
use super::plan::Plan;
use super::portfolio::{ENTRIES, Entry};
use crate::learner::Learner;
use crate::operators::menu::Menu;
use crate::operators::names::BOOSTING;
use crate::operators::settings::{MAX_LEARNING_RATE, Settings};

/// Without a number of trials, the search ends after one for every few rows, since more would only
/// fit the validation rows, or after many without a better one.
const ROWS_PER_TRIAL: usize = 5;
const TRIALS: std::ops::RangeInclusive<usize> = 20..=200;
const MAX_FRUITLESS_TRIALS: usize = 50;
/// The portfolio's learning rates where there is time for all of it.
const RATES: std::ops::RangeInclusive<f64> = 0.04..=0.15;
/// A trial that would need a higher learning rate to converge in time is not worth starting.
const HASTIEST_RATE: f64 = 0.25;
/// Later entries of the portfolio cost about this many times the first.
const DEARER: f64 = 1.5;
/// Boosting gets this much effort before any time counts as spare: some four trials at a rate of 0.1.
const BOOSTING_FIRST: f64 = 40.0;
/// The share of the spare time in which other learners may show their worth.
const OTHERS_SHARE: f64 = 0.35;
/// The share of the time left that a learner gets for a trial once that is spent, and if it leads.
const GLANCE_SHARE: f64 = 0.02;
const LEADER_SHARE: f64 = 0.5;

pub struct Schedule<'a> {
    menu: &'a Menu,
    max_trials: Option<usize>,
    budget: f64,
    fold_rows: usize,
    first_learning_rate: f64,
    waiting: VecDeque<Entry>,
    /// The fixed points so far, which a written pipeline may make equal.
    fixed: Vec<Params>,
    proposed: usize,
    /// The learners that were run, and how many had been when the best so far came.
    trials: usize,
    best_at: usize,
    leader: String,
    promising: BTreeSet<String>,
    /// The first booster's seconds times its learning rate, which other rates roughly share.
    effort: Option<f64>,
    /// On learners other than boosting, in trials that did not lead.
    spent: f64,
    out_of_time: bool,
}

/// How a trial went.
pub struct Outcome {
    pub seconds: f64,
    pub whole: bool,
    pub best: bool,
    pub promising: bool,
}

impl<'a> Schedule<'a> {
    pub fn new(menu: &'a Menu, max_trials: Option<usize>, budget: f64, plan: &Plan) -> Self {
        let offered = |entry: &Entry| menu.learners().any(|name| name == entry.learner());
        Self {
            menu,
            max_trials,
            budget,
            fold_rows: plan.fold_rows(),
            first_learning_rate: plan.first_learning_rate,
            waiting: ENTRIES.into_iter().filter(offered).collect(),
            fixed: Vec::new(),
            proposed: 0,
            trials: 0,
            best_at: 0,
            leader: String::new(),
            promising: BTreeSet::new(),
            effort: None,
            spent: 0.0,
            out_of_time: false,
        }
    }

    pub fn trials(&self) -> usize {
        self.trials
    }

    /// `seconds` are those that the trial would have, and `fits` says whether a point is worth starting.
    pub fn next(
        &mut self,
        can_learn: bool,
        seconds: f64,
        fits: impl Fn(&Self, &Params) -> bool,
    ) -> Option<Proposal> {
        let can_learn =
            can_learn && !self.out_of_time && seconds > self.effort.unwrap_or(0.0) / HASTIEST_RATE;
        // A single trial is better spent on a learner than on the baseline.
        let proposal = if self.proposed == 0 && !(can_learn && self.max_trials == Some(1)) {
            Proposal::Fixed(Menu::constant())
        } else if !can_learn || self.has_tried_enough() {
            return None;
        } else if let Some(point) = self.next_fixed(seconds, fits) {
            self.fixed.push(point.clone());
            Proposal::Fixed(point)
        } else if self.menu.is_tunable() {
            Proposal::Sampled
        } else {
            return None;
        };
        self.proposed += 1;
        Some(proposal)
    }

    fn next_fixed(&mut self, seconds: f64, fits: impl Fn(&Self, &Params) -> bool) -> Option<Params> {
        // A user's own learners come as soon as there is a model to fall back on.
        let mut own = self.menu.own().filter_map(|learner| self.menu.point(learner, &[]));
        let untried = own.find(|point| !self.fixed.contains(point));
        if untried.is_some() && (self.trials > 0 || self.waiting.is_empty()) {
            return untried;
        }
        let learning_rate = self.learning_rate(seconds);
        while let Some(entry) = self.waiting.pop_front() {
            let earned = !matches!(entry, Entry::Encore(learner, ..) if !self.promising.contains(learner));
            let point = entry.point(self.menu, self.fold_rows, learning_rate).filter(|_| earned);
            if let Some(point) = point.filter(|point| !self.fixed.contains(point) && fits(self, point)) {
                return Some(point);
            }
        }
        None
    }

    /// How many of the `seconds` left a learner other than boosting may plan to take.
    pub fn allowance(&self, learner: &str, seconds: f64) -> f64 {
        let Some(effort) = self.effort else { return seconds };
        let spare = OTHERS_SHARE * (self.budget - BOOSTING_FIRST * effort) - self.spent;
        let most = LEADER_SHARE * seconds;
        if self.leader == learner || self.menu.own().any(|own| own == learner) {
            most
        } else {
            spare.max(GLANCE_SHARE * seconds).min(most)
        }
    }

    pub fn record(&mut self, settings: &Settings, outcome: &Outcome) {
        self.trials += 1;
        if let Learner::Boosting(boosting) = settings.learner {
            self.effort.get_or_insert(outcome.seconds * boosting.learning_rate);
            self.out_of_time = !outcome.whole;
        } else if self.effort.is_none() {
            self.out_of_time = !outcome.whole && self.trials > 1;
        } else if !outcome.best {
            self.spent += outcome.seconds;
        }
        if outcome.promising {
            self.promising.insert(settings.name.clone());
        }
        if outcome.best {
            (self.best_at, self.leader) = (self.trials, settings.name.clone());
        }
    }

    fn has_tried_enough(&self) -> bool {
        match self.max_trials {
            Some(trials) => self.proposed >= trials,
            None => {
                self.proposed >= (self.fold_rows / ROWS_PER_TRIAL).clamp(*TRIALS.start(), *TRIALS.end())
                    || self.trials >= self.best_at + MAX_FRUITLESS_TRIALS
            }
        }
    }

    /// As slow, and so as accurate, as leaves time for the rest of the portfolio's boosters.
    fn learning_rate(&self, seconds: f64) -> f64 {
        let Some(effort) = self.effort else { return self.first_learning_rate };
        let for_one = DEARER * effort / seconds;
        let for_all =
            for_one * self.waiting.iter().filter(|entry| entry.learner() == BOOSTING).count() as f64;
        for_all.clamp(*RATES.start(), *RATES.end()).max(for_one).min(MAX_LEARNING_RATE)
    }
}
