//! Greedy ensemble selection with replacement, on margins (Caruana et al., 2004, "Ensemble
//! selection from libraries of models"), then temperature scaling (Guo et al., 2017).

use super::clock::Clock;
use super::trial::Candidate;
use crate::frame::Frame;
use crate::loss::Loss;
use crate::metric::spread;
use crate::parallel;

const STEPS: usize = 14;
const SHARPENINGS: [f32; 7] = [1.0, 0.95, 1.05, 0.9, 1.1, 0.8, 1.2];
/// A gain over the constant of fewer standard errors than this is put down to luck.
const LUCK: f64 = 1.0;
/// The best of many trials is luckier: this much, times the logarithm of their number.
const LUCK_OF_TRIALS: f64 = 0.15;
/// For this many standard errors above luck, the ensemble is still pulled towards the constant.
const DOUBT: f64 = 1.5;

#[derive(Default)]
pub struct Ensemble {
    /// Candidates by position, with weights. With none, the model is the constant.
    pub members: Vec<(usize, f32)>,
    pub constant_weight: f32,
}

pub struct Selection<'a> {
    pub candidates: &'a [Candidate],
    /// Of the validation rows.
    pub labels: &'a [f32],
    pub baseline: &'a Frame,
    /// The candidates are the best of this many.
    pub trials: usize,
    pub loss: Loss,
    pub threads: usize,
}

impl Selection<'_> {
    /// After the first member, only those join for which `affordable` holds of the whole.
    pub fn choose(&self, clock: &Clock, affordable: impl Fn(&[usize]) -> bool) -> Ensemble {
        let (picks, sum) = self.pick(clock, affordable);
        let share = 1.0 / picks.len() as f32;
        let belief = if picks.is_empty() { 0.0 } else { self.belief(&Frame::blend(&[(&sum, share)])) };
        if belief == 0.0 {
            return Ensemble::default();
        }
        let share = share * if belief < 1.0 { belief } else { self.sharpening(&sum, share) };
        let members = picks.chunk_by(PartialEq::eq).map(|same| (same[0], share * same.len() as f32));
        Ensemble { members: members.collect(), constant_weight: 1.0 - belief }
    }

    /// The picks in order of position, and the sum of their margins.
    fn pick(&self, clock: &Clock, affordable: impl Fn(&[usize]) -> bool) -> (Vec<usize>, Frame) {
        let mut sum = Frame::repeat(&vec![0.0; self.baseline.width], self.labels.len());
        let (mut picks, mut members) = (Vec::new(), Vec::new());
        while picks.is_empty() || (picks.len() < STEPS && clock.left() > 0.0) {
            let may_join = |at: &usize| {
                members.is_empty()
                    || members.contains(at)
                    || affordable(&[members.as_slice(), &[*at]].concat())
            };
            let open: Vec<usize> = (0..self.candidates.len()).filter(may_join).collect();
            if open.len() == 1 && !picks.is_empty() {
                break;
            }
            let share = 1.0 / (picks.len() + 1) as f32;
            let with =
                |at: usize| self.loss_of(&[(&sum, share), (&self.candidates[open[at]].margins, share)]);
            let Some(best) = least(&parallel::map(self.threads, open.len(), with)) else { break };
            sum.add(&self.candidates[open[best]].margins, 1.0);
            picks.push(open[best]);
            members.extend(Some(open[best]).filter(|pick| !members.contains(pick)));
        }
        // A published copy keeps only the members that hold no rows, so there must be one.
        let is_public = |at: &usize| !self.candidates[*at].settings.learner.holds_rows();
        if let Some(at) = (0..self.candidates.len()).find(is_public).filter(|_| !picks.iter().any(is_public))
        {
            sum.add(&self.candidates[at].margins, 1.0);
            picks.push(at);
        }
        picks.sort_unstable();
        (picks, sum)
    }

    fn loss_of(&self, parts: &[(&Frame, f32)]) -> f64 {
        self.loss.mean(&Frame::blend(parts), self.labels)
    }

    fn sharpening(&self, sum: &Frame, share: f32) -> f32 {
        if !self.loss.classifies() {
            return 1.0;
        }
        let loss = |at: usize| self.loss_of(&[(sum, share * SHARPENINGS[at])]);
        SHARPENINGS[least(&parallel::map(self.threads, SHARPENINGS.len(), loss)).unwrap_or(0)]
    }

    /// How far to trust the margins over the constant, from 0 to 1.
    fn belief(&self, margins: &Frame) -> f32 {
        let losses =
            self.loss.of_rows(self.baseline, self.labels).zip(self.loss.of_rows(margins, self.labels));
        let gains: Vec<f64> = losses.map(|(before, after)| before - after).collect();
        let (gain, deviation) = spread(&gains);
        let errors = gain / (deviation / (gains.len() as f64).sqrt()).max(f64::MIN_POSITIVE);
        let luck = LUCK + LUCK_OF_TRIALS * (self.trials as f64).ln();
        ((errors - luck) / DOUBT).clamp(0.0, 1.0) as f32
    }
}

fn least(losses: &[f64]) -> Option<usize> {
    (0..losses.len()).min_by(|a, b| losses[*a].total_cmp(&losses[*b]))
}
