//! Decides what to try next and for how long, from what the trials so far have cost.

use super::clock::Clock;
use super::portfolio;
use super::settings::{MAX_LEARNING_RATE, Settings};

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

pub enum Step {
    Fixed(Settings),
    Sampled,
}

pub struct Schedule {
    max_trials: Option<usize>,
    fold_rows: usize,
    first_learning_rate: f64,
    proposed: usize,
    /// The boosters that were run, and how many had been when the best so far came.
    boosters: usize,
    best_at: usize,
    /// The first booster's seconds times its learning rate, which other rates roughly share.
    effort: f64,
    out_of_time: bool,
}

/// How a booster's trial went.
pub struct Outcome {
    pub seconds: f64,
    pub learning_rate: f64,
    pub whole: bool,
    pub best: bool,
}

impl Schedule {
    pub fn new(max_trials: Option<usize>, fold_rows: usize, first_learning_rate: f64) -> Self {
        let (proposed, boosters, best_at, effort, out_of_time) = (0, 0, 0, 0.0, false);
        Self { max_trials, fold_rows, first_learning_rate, proposed, boosters, best_at, effort, out_of_time }
    }

    pub fn boosters(&self) -> usize {
        self.boosters
    }

    /// `clock` is the one that the trial would run by.
    pub fn next(&mut self, can_boost: bool, clock: &Clock) -> Option<Step> {
        let seconds = clock.left();
        let can_boost = can_boost && !self.out_of_time && seconds > self.effort / HASTIEST_RATE;
        // A single trial is better spent on a booster than on the baseline.
        let step = if self.proposed == 0 && !(can_boost && self.max_trials == Some(1)) {
            Step::Fixed(Settings::Constant)
        } else if !can_boost || self.has_tried_enough() {
            return None;
        } else if self.boosters < portfolio::LEN {
            Step::Fixed(portfolio::entry(self.boosters, self.fold_rows, self.learning_rate(seconds)))
        } else {
            Step::Sampled
        };
        self.proposed += 1;
        Some(step)
    }

    pub fn record(&mut self, outcome: &Outcome) {
        if self.boosters == 0 {
            self.effort = outcome.seconds * outcome.learning_rate;
        }
        self.boosters += 1;
        self.out_of_time = !outcome.whole;
        if outcome.best {
            self.best_at = self.boosters;
        }
    }

    fn has_tried_enough(&self) -> bool {
        match self.max_trials {
            Some(trials) => self.proposed >= trials,
            None => {
                self.proposed >= (self.fold_rows / ROWS_PER_TRIAL).clamp(*TRIALS.start(), *TRIALS.end())
                    || self.boosters >= self.best_at + MAX_FRUITLESS_TRIALS
            }
        }
    }

    /// As slow, and so as accurate, as leaves time for the rest of the portfolio.
    fn learning_rate(&self, seconds: f64) -> f64 {
        if self.boosters == 0 {
            return self.first_learning_rate;
        }
        let for_one = DEARER * self.effort / seconds;
        let for_all = for_one * (portfolio::LEN - self.boosters) as f64;
        for_all.clamp(*RATES.start(), *RATES.end()).max(for_one).min(MAX_LEARNING_RATE)
    }
}
