//! Trains the ensemble's members again on every row, and knows what that and the rest will cost.

use std::time::Duration;

use graven_values::Result;

use super::clock::{Clock, Pace};
use super::cost::Cost;
use super::fold::{Fitted, Fold};
use super::plan::seconds_to_prepare;
use super::trial::Candidate;
use crate::learner;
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

/// A trained pipeline, the position of its member in the ensemble, and its weight.
pub type Part = (Fitted, usize, f32);

struct Job<'a> {
    at: usize,
    member: &'a Candidate,
    weight: f32,
}

pub fn bytes(member: &Candidate) -> usize {
    member.folds.iter().map(Fitted::bytes).sum()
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
        (member.rounds as f64 * self.growth().powf(if member.settings.learner.boosts() { 0.5 } else { 0.25 }))
            .ceil() as usize
    }

    fn cost(self, member: &Candidate) -> Cost {
        Cost::new(self.problem, &member.settings, self.problem.truth.len())
    }

    fn seconds_to_train(self, member: &Candidate) -> f64 {
        let (fold, whole) = (self.rounds(member) as f64 * member.round_cost, self.cost(member));
        if member.settings.learner.boosts() {
            return fold * self.growth() / self.problem.threads as f64;
        }
        // It has one thread, but mostly trains beside another member.
        (whole.preparing + fold * whole.size.rows as f64 / member.rows as f64)
            / (self.problem.concurrency as f64).min(1.5)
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
    pub fn run(self, members: &[(&Candidate, f32)], clock: &Clock) -> Result<Option<Vec<Part>>> {
        let jobs = self.jobs(members, clock.left());
        let size = jobs.iter().map(|job| bytes(job.member) / job.member.folds.len()).sum::<usize>();
        // More rows grow more and larger trees than a fold has.
        let clock = clock.sparing(2.0 * self.growth() * seconds_to_store(size));
        let fold = Fold::new((0..self.problem.truth.len() as u32).collect(), Vec::new());
        let (threads, at_once) = (self.problem.threads, self.problem.concurrency);
        let trained = parallel::map(at_once, jobs.len(), |at| {
            // The jobs of the last, incomplete turn share the threads that would be idle.
            let last_turn = jobs.len() % at_once;
            let threads = if at + last_turn >= jobs.len() { threads / last_turn } else { threads / at_once };
            self.train(jobs[at].member, &fold, at as u64, threads, &clock)
        });
        let mut parts = Vec::new();
        for (job, fitted) in jobs.iter().zip(trained) {
            parts.extend(fitted?.map(|fitted| (fitted, job.at, job.weight)));
        }
        let kept =
            parts.iter().map(|part| part.2).sum::<f32>() / jobs.iter().map(|job| job.weight).sum::<f32>();
        parts.iter_mut().for_each(|(.., weight)| *weight /= kept);
        Ok((kept >= ENOUGH_WEIGHT && !clock.cancelled()).then_some(parts))
    }

    /// The heaviest members first, so that it is the lightest that miss the deadline.
    fn jobs<'a>(self, members: &[(&'a Candidate, f32)], seconds: f64) -> Vec<Job<'a>> {
        let mut order: Vec<usize> = (0..members.len()).collect();
        order.sort_by(|a, b| members[*b].1.total_cmp(&members[*a].1));
        let size = |member: &Candidate| bytes(member) / member.folds.len();
        let mut spare = 0.8 * seconds - self.seconds_to_prepare();
        spare -= members.iter().map(|(member, _)| self.seconds_to_train(member)).sum::<f64>();
        let mut total: usize = members.iter().map(|(member, _)| size(member)).sum();
        let (mut firsts, mut repeats) = (Vec::new(), Vec::new());
        for at in order {
            let ((member, weight), mut seeds) = (members[at], 1);
            // A learner that stops early is also one whose seed matters.
            while member.settings.learner.patience(0).is_some()
                && (seeds as f32) < weight * FORESTS
                && spare > self.seconds_to_train(member)
                && total < COMPACT_BYTES
            {
                spare -= self.seconds_to_train(member);
                total += size(member);
                seeds += 1;
            }
            let job = || Job { at, member, weight: weight / seeds as f32 };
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
        let (settings, cost) = (&member.settings, self.cost(member));
        let preparing = if fold.is_prepared(settings) { 0.0 } else { cost.preparing };
        if clock.left() <= preparing + 0.4 * self.seconds_to_train(member) {
            return Ok(None);
        }
        let prepared = fold.prepared(self.problem, settings, cost.size.rows)?;
        let job = learner::Job {
            training: &prepared.training,
            validation: None,
            loss: self.problem.loss,
            rounds: self.rounds(member),
            seed: self.problem.seed.wrapping_sub(job + 1),
            threads,
            time: Duration::from_secs_f64(clock.left()),
            cancel: clock.cancel(),
        };
        let mut pace = Pace::new(clock);
        let Some(grown) = settings.learner.train(&job, |_| pace.another_fits())? else { return Ok(None) };
        let learned = grown.after(job.rounds);
        let enough = !pace.ran_out || f64::from(pace.rounds) >= ENOUGH_ROUNDS * member.rounds as f64;
        Ok(enough.then(|| Fitted { preparation: prepared.preparation.clone(), learned }))
    }
}
