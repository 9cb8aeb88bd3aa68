//! Bayesian optimisation with a Gaussian process.

mod descent;
mod evidence;
mod fit;
mod kernel;
mod matrix;
mod model;
mod search;
mod sites;
mod start;
mod warp;

use graven_values::Result;

use crate::encoding::Point;
use crate::history::History;
use crate::sampler::{Proposal, Rng, Sampler};
use crate::untried::untried;
use evidence::Evidence;
use fit::Fit;
use model::Model;
use search::Search;
use sites::{Sites, site};

pub(crate) const NAME: &str = "gp";

pub(crate) fn build(_seed: u64) -> Box<dyn Sampler> {
    Box::new(Gp)
}

pub(crate) struct Gp;

impl Sampler for Gp {
    fn propose(&mut self, history: &History, rng: &mut Rng) -> Result<Option<Proposal>> {
        if history.objectives() > 1 {
            return crate::tpe::Tpe.propose(history, rng);
        }
        let point = modelled(history, rng)
            .or_else(|| start::spread_out(history, rng))
            .or_else(|| untried(history, rng));
        Ok(point.map(|point| Proposal { point, by: NAME }))
    }
}

fn modelled(history: &History, rng: &mut Rng) -> Option<Point> {
    let encoding = history.encoding();
    let axes = encoding.axes().len();
    if history.ended() < 6 {
        return None;
    }
    let Evidence { points, losses } = Evidence::new(
        history,
        (250_000 / axes.max(1)).isqrt().min(if history.ended() > 100 { 40 } else { 100 }),
    )?;
    let sites = Sites::new(encoding, points.iter().copied());
    let fit = Fit::new(&sites, &losses);
    let turn = history.trials().len() % 2;
    let (doubt, radius) = if turn == 0 { (1.0, 1.0) } else { (1.0, 0.2) };
    let mut model = Model::new(&fit, sites, &losses, doubt);
    let running: Vec<_> = history
        .trials()
        .iter()
        .rev()
        .filter(|trial| trial.outcome.is_none())
        .map(|trial| &trial.point)
        .take(32)
        .collect();
    running.iter().for_each(|point| model.believe(site(point)));
    let leaders: Vec<_> = model.ranking().iter().take(8).map(|place| points[*place]).collect();
    let region = leaders[0].coordinates().iter().zip(model.relevances()).map(|(&at, relevance)| {
        let radius = radius * (relevance * axes as f64).powf(-0.25);
        if at.is_nan() { (0.0, 1.0) } else { ((at - radius).max(0.0), (at + radius).min(1.0)) }
    });
    Search { history, model: &model, region: region.collect(), leaders, running, room: 0.02 }.best(rng)
}
