//! How much each parameter matters: a functional ANOVA of a forest (Hutter et al., 2014). A share is a
//! total effect, interactions included, estimated as in Jansen (1999).

use graven_values::{Parameter, Range, Space, Value};
use rand::seq::{IndexedRandom, index};
use rand::{RngExt, SeedableRng};

use crate::forest::tree::{Column, Table, Tree};
use crate::sampler::Rng;
use crate::top::Scored;

const MIN_TRIALS: usize = 5;
/// Of more trials than this, a random sample is used.
const MAX_TRIALS: usize = 2048;
const TREES: usize = 32;
const PROBES: usize = 512;
/// The worst trial in this many counts as no worse than the next, so that a run that diverged does not
/// decide every share.
const CLIPPED_ONE_IN: usize = 20;

/// A share for every parameter, largest first, which sum to 1. Empty if there are too few trials, or
/// if nothing in them explains a difference in loss.
pub fn importance(space: &Space, trials: &[Scored]) -> Vec<(String, f64)> {
    let mut rng = Rng::seed_from_u64(0);
    let mut trials: Vec<_> = trials.iter().filter(|trial| trial.loss.is_finite()).collect();
    if trials.len() > MAX_TRIALS {
        trials = index::sample(&mut rng, trials.len(), MAX_TRIALS).iter().map(|at| trials[at]).collect();
    }
    if trials.len() < MIN_TRIALS {
        return Vec::new();
    }
    let columns = space.parameters().iter().map(|parameter| column(parameter, &trials, &mut rng)).collect();
    let table = Table { columns, targets: targets(&trials) };
    let leaf = (trials.len() / 16).clamp(1, 4);
    let forest: Vec<_> = (0..TREES).map(|_| Tree::grow(&table, leaf, &mut rng)).collect();
    let effects = total_effects(&table, &forest, &mut rng);
    let total: f64 = effects.iter().sum();
    let shares = space.parameters().iter().zip(effects).filter(|_| total > 0.0);
    let mut shares: Vec<_> = shares.map(|(parameter, own)| (parameter.name.clone(), own / total)).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}

fn targets(trials: &[&Scored]) -> Vec<f32> {
    let mut sorted: Vec<_> = trials.iter().map(|trial| trial.loss).collect();
    sorted.sort_by(f64::total_cmp);
    let cap = sorted[sorted.len() - 1 - sorted.len().div_ceil(CLIPPED_ONE_IN)];
    let cap = if cap > sorted[0] { cap } else { f64::MAX };
    unit(&trials.iter().map(|trial| trial.loss.min(cap)).collect::<Vec<_>>())
}

/// From 0 for the least to 1 for the greatest.
fn unit(numbers: &[f64]) -> Vec<f32> {
    // Halved, so that no difference overflows.
    let halves = || numbers.iter().map(|number| number / 2.0);
    let (low, high) = (halves().fold(f64::MAX, f64::min), halves().fold(f64::MIN, f64::max));
    halves().map(|half| if high > low { ((half - low) / (high - low)) as f32 } else { 0.0 }).collect()
}

/// A trial that lacks the parameter gets another trial's value. Its absence then tells nothing, and
/// the credit for a branch goes to the choice that leads there.
fn column(parameter: &Parameter, trials: &[&Scored], rng: &mut Rng) -> Column {
    let mut met: Vec<&Value> = Vec::new();
    let place = |trial: &&'_ Scored| trial.params.get(&parameter.name).cloned();
    let values: Vec<_> = trials.iter().map(place).collect();
    let numbers = values.iter().map(|value| {
        let value = value.as_ref()?;
        match &parameter.range {
            Range::Float { log, .. } | Range::Int { log, .. } => {
                value.number().map(|at| if *log { at.ln() } else { at }).filter(|at| at.is_finite())
            }
            Range::Choice { choices, ordered: true } => {
                choices.iter().position(|choice| choice.same(value)).map(|rank| rank as f64)
            }
            Range::Choice { ordered: false, .. } => {
                let place = met.iter().position(|choice| choice.same(value)).unwrap_or(met.len());
                met.extend((place == met.len()).then_some(value));
                Some(place as f64)
            }
        }
    });
    let numbers: Vec<_> = numbers.collect();
    let known: Vec<_> = numbers.iter().flatten().copied().collect();
    let filled = numbers.iter().map(|number| number.or_else(|| known.choose(rng).copied()).unwrap_or(0.0));
    let unordered = matches!(parameter.range, Range::Choice { ordered: false, .. });
    Column { values: unit(&filled.collect::<Vec<_>>()), unordered }
}

/// For each axis, the squared change in the prediction when it alone is drawn again. Draws are uniform
/// over what the trials span, however they bunch within that.
fn total_effects(table: &Table, forest: &[Tree], rng: &mut Rng) -> Vec<f64> {
    let choices = table.columns.iter().map(|column| {
        let mut choices = if column.unordered { column.values.clone() } else { Vec::new() };
        choices.sort_by(f32::total_cmp);
        choices.dedup();
        choices
    });
    let choices: Vec<_> = choices.collect();
    let mut draw = || -> Vec<f32> {
        choices.iter().map(|choices| choices.choose(rng).copied().unwrap_or_else(|| rng.random())).collect()
    };
    let (mut effects, mut path) = (vec![0.0; choices.len()], Vec::new());
    for _ in 0..PROBES {
        let (point, other, mut changes) = (draw(), draw(), vec![0.0; choices.len()]);
        for tree in forest {
            let before = tree.predict(|axis| {
                path.extend((!path.contains(&axis)).then_some(axis));
                point[axis]
            });
            for changed in path.drain(..) {
                let after = tree.predict(|axis| if axis == changed { other[axis] } else { point[axis] });
                changes[changed] += f64::from(after - before);
            }
        }
        effects.iter_mut().zip(changes).for_each(|(effect, change)| *effect += change * change);
    }
    effects
}
