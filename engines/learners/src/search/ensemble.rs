//! Greedy ensemble selection with replacement, on margins (Caruana et al., 2004, "Ensemble
//! selection from libraries of models"), then temperature scaling (Guo et al., 2017).

use super::clock::Clock;
use super::trial::Candidate;
use crate::frame::Frame;
use crate::loss::Loss;
use crate::metric::spread;
use crate::parallel;

const STEPS: usize = 12;
const SHARPENINGS: [f32; 7] = [1.0, 0.95, 1.05, 0.9, 1.1, 0.8, 1.2];
/// The gain over a constant, in standard errors, below which it is put down to luck.
const EVIDENCE: f64 = 1.0;

/// Candidates by position, with weights. Empty means the constant model.
pub type Members = Vec<(usize, f32)>;

pub struct Selection<'a> {
    pub candidates: &'a [Candidate],
    /// Of the validation rows.
    pub labels: &'a [f32],
    pub baseline: &'a Frame,
    pub loss: Loss,
    pub threads: usize,
}

impl Selection<'_> {
    /// After the first member, only those join for which `affordable` holds of the whole.
    pub fn choose(&self, clock: &Clock, affordable: impl Fn(&[usize]) -> bool) -> Members {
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
            let Some(best) = least(&parallel::map(self.threads, open.len(), with)) else { return Vec::new() };
            sum.add(&self.candidates[open[best]].margins, 1.0);
            picks.push(open[best]);
            members.extend(Some(open[best]).filter(|pick| !members.contains(pick)));
        }
        let share = 1.0 / picks.len() as f32;
        if !self.beats_baseline(&blend(&[(&sum, share)])) {
            return Vec::new();
        }
        let share = share * self.sharpening(&sum, share);
        members
            .iter()
            .map(|at| (*at, share * picks.iter().filter(|pick| *pick == at).count() as f32))
            .collect()
    }

    fn loss_of(&self, parts: &[(&Frame, f32)]) -> f64 {
        self.loss.mean(&blend(parts), self.labels)
    }

    fn sharpening(&self, sum: &Frame, share: f32) -> f32 {
        if !self.loss.classifies() {
            return 1.0;
        }
        let loss = |at: usize| self.loss_of(&[(sum, share * SHARPENINGS[at])]);
        SHARPENINGS[least(&parallel::map(self.threads, SHARPENINGS.len(), loss)).unwrap_or(0)]
    }

    fn beats_baseline(&self, margins: &Frame) -> bool {
        let losses =
            self.loss.of_rows(self.baseline, self.labels).zip(self.loss.of_rows(margins, self.labels));
        let gains: Vec<f64> = losses.map(|(before, after)| before - after).collect();
        let (gain, deviation) = spread(&gains);
        gain > EVIDENCE * deviation / (gains.len() as f64).sqrt()
    }
}

fn blend(parts: &[(&Frame, f32)]) -> Frame {
    let mut sum = Frame { width: parts[0].0.width, values: vec![0.0; parts[0].0.values.len()] };
    parts.iter().for_each(|(part, weight)| sum.add(part, *weight));
    sum
}

fn least(losses: &[f64]) -> Option<usize> {
    (0..losses.len()).min_by(|a, b| losses[*a].total_cmp(&losses[*b]))
}
