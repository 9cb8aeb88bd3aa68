//! A controller trained by REINFORCE (Williams, 1992), as in neural architecture search (Zoph and Le,
//! 2017): a softmax for each unordered choice and a normal distribution for each other parameter.
//!
//! A trial's reward is its rank among the latest trials, and the baseline is their middle, so the size
//! of the losses plays no part. An entropy bonus widens the policy wherever rewards do not narrow it.

use std::collections::VecDeque;

use graven_values::Result;
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;

use crate::axis::Axis;
use crate::history::{History, Outcome};
use crate::normal::Normal;
use crate::replay::{Learner, Replay};
use crate::sampler::{Proposal, Rng, Sampler};
use crate::untried::safe_draw;

pub(crate) const NAME: &str = "policy";

/// How many trials make the baseline.
const RIVALS: usize = 12;
const FAILURE_ADVANTAGE: f64 = -0.5;
/// Learning rates, each divided by the square root of the number of parameters.
const MEAN_RATE: f64 = 0.8;
const DEVIATION_RATE: f64 = 0.25;
const LOGIT_RATE: f64 = 1.0;
/// The weight of the entropy bonus, divided by the number of parameters.
const ENTROPY: f64 = 0.05;
/// A trial from further out counts as this many deviations away.
const FURTHEST: f64 = 2.5;
const DEVIATIONS: (f64, f64) = (1e-9, 0.35);
/// The share of choices that are drawn evenly, so that none is ever ruled out.
const EVEN_SHARE: f64 = 0.05;

pub(crate) type Policy = Replay<Controller>;

impl Sampler for Policy {
    fn propose(&mut self, history: &History, rng: &mut Rng) -> Result<Option<Proposal>> {
        let heads = &self.learner(history).heads;
        let draw = || history.encoding().point(|index, _| heads[index].draw(rng));
        Ok(safe_draw(history, draw).map(|point| Proposal { point, by: NAME }))
    }
}

#[derive(Clone)]
pub(crate) struct Controller {
    heads: Vec<Head>,
    rivals: VecDeque<usize>,
}

impl Learner for Controller {
    fn new(history: &History) -> Self {
        let head = |axis: &Axis| match axis.choices() {
            Some(choices) => Head::Logits(vec![0.0; choices as usize]),
            None => Head::Normal(Normal::WIDE),
        };
        Self { heads: history.encoding().axes().iter().map(head).collect(), rivals: VecDeque::new() }
    }

    fn batch_size(&self) -> usize {
        1
    }

    fn learn(&mut self, history: &History, batch: &[usize], rng: &mut Rng) {
        let place = batch[0];
        let lead = history.lead(place, self.rivals.iter().copied());
        let advantage = f64::from(lead) / (self.rivals.len() + 1) as f64;
        // A failure is pushed away from even when its rivals failed too.
        let failed = history.trials()[place].outcome == Some(Outcome::Failed);
        let advantage = if failed { advantage.min(FAILURE_ADVANTAGE) } else { advantage };
        self.rivals.push_front(place);
        self.rivals.truncate(RIVALS);
        // What another sampler chose is imitated if good, and says nothing of this policy if bad
        // (Oh et al., "Self-imitation learning", 2018).
        if advantage <= 0.0 && history.owners()[place] != Some(NAME) {
            return;
        }
        let coordinates = history.trials()[place].point.coordinates();
        let actions = self.heads.iter_mut().zip(history.encoding().axes()).zip(coordinates);
        let actions: Vec<_> = actions.filter(|(_, action)| !action.is_nan()).collect();
        let count = actions.len() as f64;
        let step = Step { advantage, rate: count.max(3.0).sqrt().recip(), entropy: ENTROPY / count };
        for ((head, axis), &action) in actions {
            match head {
                Head::Logits(logits) => step.logits(logits, action as usize),
                Head::Normal(normal) => {
                    *normal = step.normal(*normal, normal.behind(axis, action, rng)).confined(axis);
                }
            }
        }
    }
}

#[derive(Clone)]
enum Head {
    Logits(Vec<f64>),
    Normal(Normal),
}

impl Head {
    fn draw(&self, rng: &mut Rng) -> f64 {
        match self {
            Self::Normal(normal) => normal.draw(rng),
            Self::Logits(logits) => {
                let even = EVEN_SHARE / logits.len() as f64;
                let chances = softmax(logits).map(|chance| (1.0 - EVEN_SHARE) * chance + even);
                rng.sample(WeightedIndex::new(chances).expect("chances are positive")) as f64
            }
        }
    }
}

fn softmax(logits: &[f64]) -> impl Iterator<Item = f64> {
    let most = logits.iter().copied().fold(f64::MIN, f64::max);
    let odds = logits.iter().map(move |logit| (logit - most).exp().max(f64::MIN_POSITIVE));
    let total: f64 = odds.clone().sum();
    odds.map(move |odds| odds / total)
}

/// One step up the gradient of the advantage times the action's log probability, plus the entropy.
struct Step {
    advantage: f64,
    rate: f64,
    entropy: f64,
}

impl Step {
    fn logits(&self, logits: &mut [f64], action: usize) {
        let chances: Vec<_> = softmax(logits).collect();
        let entropy: f64 = chances.iter().map(|chance| -chance * chance.ln()).sum();
        for (choice, (logit, chance)) in logits.iter_mut().zip(chances).enumerate() {
            let reward = self.advantage * (f64::from(choice == action) - chance);
            *logit += LOGIT_RATE * self.rate * (reward - self.entropy * chance * (chance.ln() + entropy));
        }
    }

    /// The natural gradient, so that steps shrink with the deviation.
    fn normal(&self, Normal { mean, deviation }: Normal, action: f64) -> Normal {
        let score = ((action - mean) / deviation).clamp(-FURTHEST, FURTHEST);
        let growth = DEVIATION_RATE * self.rate * (self.advantage * (score * score - 1.0) + self.entropy);
        Normal {
            mean: mean + MEAN_RATE * self.rate * self.advantage * score * deviation,
            deviation: (deviation * growth.exp()).clamp(DEVIATIONS.0, DEVIATIONS.1),
        }
    }
}
