//! Shares trials out among several samplers: discounted Thompson sampling (Raj and Kalyani, 2017) on
//! the improvement that each has brought.

use rand::RngExt;
use rand_distr::Beta;

use crate::history::{History, Outcome};
use crate::sampler::Rng;

/// Each sampler has this many turns before results count.
const FIRST_TURNS: usize = 3;
/// This share of turns is dealt evenly, so that a slow starter can still show its worth.
const EVEN_SHARE: f64 = 0.1;
/// The weight of a result, relative to that of the same sampler's next one.
const DISCOUNT: f64 = 0.95;
/// For several objectives, one trial in this many counts as a gain: the best by Pareto rank.
const GAIN_ONE_IN: usize = 5;

#[derive(Clone, Default)]
struct Arm {
    turns: usize,
    gained: f64,
    missed: f64,
}

/// The place in `names` of the sampler whose turn it is.
pub(crate) fn choose(names: &[&'static str], history: &History, rng: &mut Rng) -> usize {
    if names.len() == 1 {
        return 0;
    }
    let rewards = if history.objectives() == 1 { records(history) } else { front_places(history) };
    let mut arms = vec![Arm::default(); names.len()];
    for ((trial, owner), reward) in history.trials().iter().zip(history.owners()).zip(rewards) {
        let Some(place) = names.iter().position(|name| Some(*name) == *owner) else { continue };
        let arm = &mut arms[place];
        arm.turns += 1;
        if trial.outcome.is_some() {
            (arm.gained, arm.missed) = (DISCOUNT * arm.gained + reward, DISCOUNT * arm.missed + 1.0 - reward);
        }
    }
    let newest = (0..arms.len()).min_by_key(|place| arms[*place].turns).expect("there is a sampler");
    if arms[newest].turns < FIRST_TURNS {
        return newest;
    }
    if rng.random_bool(EVEN_SHARE) {
        return rng.random_range(0..arms.len());
    }
    let belief = |arm: &Arm| Beta::new(0.5 + arm.gained, 0.5 + arm.missed).expect("counts are positive");
    let draws = arms.iter().map(|arm| rng.sample(belief(arm))).enumerate();
    draws.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(place, _)| place)
}

/// For each trial, 0 unless it beat every earlier one; then up to 1, by how its gain compares with
/// recent gains.
fn records(history: &History) -> Vec<f64> {
    let (mut best, mut usual) = (f64::INFINITY, 0.0);
    let rewards = history.trials().iter().map(|trial| {
        let Some(Outcome::Completed(losses)) = &trial.outcome else { return 0.0 };
        // Halved, so that no difference overflows.
        let gain = best / 2.0 - losses[0] / 2.0;
        best = best.min(losses[0]);
        if gain <= 0.0 || gain.is_infinite() {
            return 0.0;
        }
        // A geometric mean, so that one huge gain does not dwarf the later ones for long.
        usual = if usual > 0.0 { f64::sqrt(usual) * gain.sqrt() } else { gain };
        (gain / usual).min(1.0)
    });
    rewards.collect()
}

fn front_places(history: &History) -> Vec<f64> {
    let mut rewards = vec![0.0; history.trials().len()];
    history.best(history.ended() / GAIN_ONE_IN).into_iter().for_each(|place| rewards[place] = 1.0);
    rewards
}
