//! The part of the space in which one suggestion is looked for.

use rand::seq::IndexedRandom;

use super::model::Model;
use crate::encoding::Point;
use crate::history::History;
use crate::sampler::Rng;

const LEADERS: usize = 8;
/// Every other trial stays this near the best one, along an axis of average relevance: a trust region, as
/// in TuRBO (Eriksson et al., 2019), but of one size, since the model's own doubt narrows the search.
const RADIUS: f64 = 0.3;
/// One trial in this many improves on a rival: the best trial that made another choice. Otherwise the first
/// branch to be tuned would look better than the rest for good.
const RIVAL_ONE_IN: usize = 4;

pub(super) struct Scope<'a> {
    /// The best trials in it, best first.
    pub leaders: Vec<&'a Point>,
    /// What the model makes of the first of them.
    pub target: f64,
    /// For each axis. They hold for numeric ones only.
    pub bounds: Vec<(f64, f64)>,
    ban: Option<Ban>,
}

/// A choice that is left out.
#[derive(Clone, Copy)]
struct Ban {
    axis: usize,
    choice: f64,
}

impl Ban {
    fn allows(self, point: &Point) -> bool {
        point.coordinates()[self.axis] != self.choice
    }
}

impl<'a> Scope<'a> {
    /// `points` are those that the model was fitted to.
    pub fn new(history: &History, points: &[&'a Point], model: &Model, rng: &mut Rng) -> Self {
        let mut ranked: Vec<_> = points.iter().copied().zip(model.means().iter().copied()).collect();
        ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (best, turn, axes) =
            (ranked[0].0.coordinates(), history.trials().len(), history.encoding().axes());

        let made = (0..axes.len()).filter(|axis| axes[*axis].choices().is_some() && !best[*axis].is_nan());
        let bans = made.map(|axis| Ban { axis, choice: best[axis] });
        let bans: Vec<_> = bans.filter(|ban| points.iter().any(|point| ban.allows(point))).collect();
        let ban = bans.choose(rng).copied().filter(|_| turn.is_multiple_of(RIVAL_ONE_IN));
        ranked.retain(|(point, _)| ban.is_none_or(|ban| ban.allows(point)));

        let bounds = best.iter().zip(model.relevances()).map(|(at, relevance)| {
            let radius = RADIUS * (relevance * axes.len() as f64).powf(-0.25);
            let whole = turn.is_multiple_of(2) || at.is_nan();
            if whole { (0.0, 1.0) } else { ((at - radius).max(0.0), (at + radius).min(1.0)) }
        });
        let leaders = ranked.iter().take(LEADERS).map(|(point, _)| *point).collect();
        Self { leaders, target: ranked[0].1, bounds: bounds.collect(), ban }
    }

    /// Whether the point's choices are open this turn.
    pub fn allows(&self, point: &Point) -> bool {
        self.ban.is_none_or(|ban| ban.allows(point))
    }
}
