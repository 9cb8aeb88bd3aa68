//! Trains the ensemble's members again on every row, and knows what that and the rest will cost.

use std::sync::Arc;

use graven_values::Result;

use super::clock::{Clock, Pace};
use super::fold::{Fitted, Fold};
use super::plan::seconds_to_prepare;
use super::trial::Candidate;
use crate::booster::Run;
use crate::{Problem, parallel};

/// Encoding a model, and storing it afterwards.
const SECONDS_PER_BYTE: f64 = 15e-9;
/// Reading a held-out feature. Scoring a margin costs about ten times as much.
const SECONDS_PER_TESTED_CELL: f64 = 10e-9;
/// Where time allows, members are trained with more seeds until there are about this many forests.
const FORESTS: f32 = 8.0;
/// No more seeds are added to a model of this size.
const COMPACT_BYTES: usize = 2 << 20;
/// A member that got through less of its rounds than this is worse than its folds.
const ENOUGH_ROUNDS: f64 = 0.75;
/// Likewise for a refit that trained less of the ensemble's weight than this.
const ENOUGH_WEIGHT: f32 = 0.4;

#[derive(Clone, Copy)]
pub struct Refit<'a> {
    pub problem: &'a Problem,
    /// The rows that each fold trained on.
    pub fold_rows: usize,
}

struct Job<'a> {
    member: &'a Candidate,
    weight: f32,
}

pub fn bytes(member: &Candidate) -> usize {
    member.folds.iter().map(|fold| fold.forest.bytes() + fold.means.bytes()).sum()
}

pub fn seconds_to_store(bytes: usize) -> f64 {
    bytes as f64 * SECONDS_PER_BYTE
}

impl Refit<'_> {
    fn growth(self) -> f64 {
        self.problem.truth.len() as f64 / self.fold_rows as f64
    }

    /// More rows bear more rounds.
    fn rounds(self, member: &Candidate) -> usize {
        (member.rounds as f64 * self.growth().sqrt()).ceil() as usize
    }

    fn seconds_to_train(self, member: &Candidate) -> f64 {
        self.rounds(member) as f64 * member.round_cost * self.growth() / self.problem.threads as f64
    }

    fn seconds_to_prepare(self) -> f64 {
        seconds_to_prepare(self.problem, self.problem.truth.len())
    }

    /// Everything that follows the choice of these members: the test, the refit and storing both.
    pub fn seconds_to_deliver(self, members: &[&Candidate]) -> f64 {
        let problem = self.problem;
        let each = members.iter().map(|member| {
            let predictions = (member.folds.len() * problem.held_out_rows()) as f64;
            let testing = predictions * member.row_cost / problem.threads as f64;
            let stored = seconds_to_store(bytes(member));
            let refit = self.seconds_to_train(member) + stored / member.folds.len() as f64;
            testing + stored + if problem.can_refit() { refit } else { 0.0 }
        });
        let cells = problem.held_out_rows() * (problem.readers.width() + 10 * problem.loss.outputs());
        let fixed = cells as f64 * SECONDS_PER_TESTED_CELL;
        1.1 * each.sum::<f64>() + fixed + if problem.can_refit() { self.seconds_to_prepare() } else { 0.0 }
    }

    /// `None` if too little could be trained in time.
    pub fn run(self, members: &[(&Candidate, f32)], clock: &Clock) -> Result<Option<Vec<(Fitted, f32)>>> {
        let jobs = self.jobs(members, clock.left());
        let size = jobs.iter().map(|job| bytes(job.member) / job.member.folds.len()).sum::<usize>();
        // More rows grow more and larger trees than a fold has.
        let clock = clock.sparing(2.0 * self.growth() * seconds_to_store(size));
        let fold = Fold::new((0..self.problem.truth.len() as u32).collect(), Vec::new());
        let threads = self.problem.threads;
        let trained = parallel::map(threads, jobs.len(), |at| {
            // The jobs of the last, incomplete turn share the threads that would be idle.
            let last_turn = jobs.len() % threads;
            let threads = if at + last_turn >= jobs.len() { threads / last_turn } else { 1 };
            self.train(jobs[at].member, &fold, at as u64, threads, &clock)
        });
        let mut parts = Vec::new();
        for (job, fitted) in jobs.iter().zip(trained) {
            parts.extend(fitted?.map(|fitted| (fitted, job.weight)));
        }
        let kept =
            parts.iter().map(|part| part.1).sum::<f32>() / jobs.iter().map(|job| job.weight).sum::<f32>();
        parts.iter_mut().for_each(|(_, weight)| *weight /= kept);
        Ok((kept >= ENOUGH_WEIGHT && !clock.cancelled()).then_some(parts))
    }

    /// The heaviest members first, so that it is the lightest that miss the deadline.
    fn jobs<'a>(self, members: &[(&'a Candidate, f32)], seconds: f64) -> Vec<Job<'a>> {
        let mut members = members.to_vec();
        members.sort_by(|a, b| b.1.total_cmp(&a.1));
        let size = |member: &Candidate| bytes(member) / member.folds.len();
        let mut spare = 0.8 * seconds - self.seconds_to_prepare();
        spare -= members.iter().map(|(member, _)| self.seconds_to_train(member)).sum::<f64>();
        let mut total: usize = members.iter().map(|(member, _)| size(member)).sum();
        let (mut firsts, mut repeats) = (Vec::new(), Vec::new());
        for (member, weight) in members {
            let mut seeds = 1;
            while (seeds as f32) < weight * FORESTS
                && spare > self.seconds_to_train(member)
                && total < COMPACT_BYTES
            {
                spare -= self.seconds_to_train(member);
                total += size(member);
                seeds += 1;
            }
            let job = || Job { member, weight: weight / seeds as f32 };
            firsts.push(job());
            repeats.extend((1..seeds).map(|_| job()));
        }
        firsts.into_iter().chain(repeats).collect()
    }

    fn train(
        self,
        member: &Candidate,
        fold: &Fold,
        job: u64,
        threads: usize,
        clock: &Clock,
    ) -> Result<Option<Fitted>> {
        let preparing = if fold.is_prepared(member.encoding) { 0.0 } else { self.seconds_to_prepare() };
        if clock.left() <= preparing + 0.4 * self.seconds_to_train(member) {
            return Ok(None);
        }
        let prepared = fold.prepared(self.problem, member.encoding)?;
        let run = Run {
            settings: member.boosting,
            training: &prepared.training,
            validation: None,
            rounds: self.rounds(member),
            seed: self.problem.seed.wrapping_sub(job + 1),
            threads,
        };
        let mut pace = Pace::new(clock);
        let forest = run.train(|_| pace.another_fits())?;
        let enough = forest.rounds() as f64 >= ENOUGH_ROUNDS * member.rounds as f64;
        Ok(enough.then(|| Fitted { means: prepared.means.clone(), forest: Arc::new(forest) }))
    }
}
