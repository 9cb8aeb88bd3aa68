//! The trials that a model learns from, each with one loss.

use super::sites::squared_distance;
use crate::encoding::Point;
use crate::history::{History, Outcome};

const MOST_TRIALS: usize = 100;
/// A fit's time grows with the axes times the square of the trials. This keeps it to about 25 ms.
const MOST_WORK: usize = 250_000;
/// Losses further than this many typical gaps from the best are all alike.
const FURTHEST: f64 = 1e9;

pub(super) struct Evidence<'a> {
    pub points: Vec<&'a Point>,
    /// The best is 0, and a typical one 1.
    pub losses: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Ended<'a> {
    point: &'a Point,
    /// `None` for a trial that gave no value. Halved, so that no difference overflows.
    loss: Option<f64>,
}

impl<'a> Evidence<'a> {
    /// A trial without a value counts as the worst. `None` if nothing tells the trials apart.
    pub fn new(history: &'a History) -> Option<Self> {
        let most = (MOST_WORK / history.encoding().axes().len().max(1)).isqrt().min(MOST_TRIALS);
        let ended = without_accidents(&most_telling(ended(history), most));
        let known = || ended.iter().filter_map(|trial| trial.loss);
        let best = known().reduce(f64::min)?;
        let gap = median(known().map(|loss| loss - best).filter(|gap| *gap > 0.0).collect());
        let scaled = |loss: f64| gap.map_or(0.0, |gap| ((loss - best) / gap).min(FURTHEST));
        let worst = known().map(scaled).fold(1.0, f64::max);
        let losses: Vec<_> = ended.iter().map(|trial| trial.loss.map_or(worst, scaled)).collect();
        let points = ended.iter().map(|trial| trial.point).collect();
        losses.iter().any(|loss| *loss > 0.0).then_some(Self { points, losses })
    }

    /// Up to `count` trials, evenly by rank from the best to the worst, so that their losses spread as all do.
    pub fn sample(&self, count: usize) -> Self {
        let (ranked, count) = (lowest(self.losses.iter().copied(), usize::MAX), count.min(self.losses.len()));
        let places = (0..count).map(|part| ranked[part * (ranked.len() - 1) / (count - 1)]);
        let (points, losses) = places.map(|place| (self.points[place], self.losses[place])).unzip();
        Self { points, losses }
    }
}

/// A pruned trial's value is from part of the way, so it counts as no better than a middling result.
fn ended(history: &History) -> Vec<Ended<'_>> {
    let outcomes =
        || history.trials().iter().filter_map(|trial| Some((&trial.point, trial.outcome.as_ref()?)));
    let result =
        |outcome: &Outcome| if let Outcome::Completed(losses) = outcome { Some(losses[0]) } else { None };
    let middling =
        median(outcomes().filter_map(|(_, outcome)| result(outcome)).collect()).unwrap_or(f64::MIN);
    let loss = |outcome: &Outcome| match outcome {
        Outcome::Pruned(Some(loss)) => Some(middling.max(*loss)),
        _ => result(outcome),
    };
    outcomes().map(|(point, outcome)| Ended { point, loss: loss(outcome).map(|loss| loss / 2.0) }).collect()
}

/// Of too many trials, a quarter each: the best, the latest, an even sample, and the best one's neighbours,
/// who also take the places of any that were picked twice.
fn most_telling(ended: Vec<Ended>, most: usize) -> Vec<Ended> {
    let (count, share) = (ended.len(), most / 4);
    if count <= most {
        return ended;
    }
    let best = lowest(ended.iter().map(|trial| trial.loss.unwrap_or(f64::INFINITY)), share);
    let mut distances: Vec<_> =
        ended.iter().map(|trial| squared_distance(trial.point, ended[best[0]].point)).collect();
    let sample = (0..share).map(|part| (part * count / share + count % (count / share)) % count);
    best.into_iter().chain(count - share..count).chain(sample).for_each(|place| distances[place] = -1.0);
    lowest(distances.into_iter(), most).into_iter().map(|place| ended[place]).collect()
}

/// Leaves out failures that the parameters do not seem to have caused, such as a killed worker's. Taken as
/// the worst result, one of those would scare the search away from a good place. The search then goes back
/// there, so a real fault soon shows as failures side by side. While half of them are so, they all count.
fn without_accidents<'a>(ended: &[Ended<'a>]) -> Vec<Ended<'a>> {
    // How many of the two nearest trials failed, counting from the nearer.
    let company = |trial: &Ended| {
        let nearest = lowest(ended.iter().map(|other| squared_distance(trial.point, other.point)), 3);
        nearest.into_iter().skip(1).take_while(|place| ended[*place].loss.is_none()).count()
    };
    let companies: Vec<_> = ended.iter().map(|trial| trial.loss.is_none().then(|| company(trial))).collect();
    let failures = || companies.iter().flatten();
    let needed =
        if 2 * failures().filter(|company| **company > 0).count() >= failures().count() { 0 } else { 2 };
    let kept =
        ended.iter().zip(&companies).filter(|(_, company)| company.is_none_or(|company| company >= needed));
    kept.map(|(trial, _)| *trial).collect()
}

/// The places of the `count` lowest values, lowest first.
fn lowest(values: impl Iterator<Item = f64>, count: usize) -> Vec<usize> {
    let order = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
    let mut ranked: Vec<_> = values.zip(0..).collect();
    if count < ranked.len() {
        ranked.select_nth_unstable_by(count, order);
        ranked.truncate(count);
    }
    ranked.sort_unstable_by(order);
    ranked.into_iter().map(|(_, place)| place).collect()
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
