//! Bayesian optimisation: a Gaussian process is fitted to the results, and the next trial goes where it
//! expects the most improvement.
//!
//! Trials take turns between the whole space, a region around the best trial, and the choices that the
//! best trial did not make. The model holds a bounded number of trials, so its cost stops growing.

mod descent;
mod evidence;
mod fit;
mod kernel;
mod matrix;
mod model;
mod scope;
mod search;
mod sites;
mod start;
#[cfg(test)]
mod tests;
mod warp;

use graven_values::Result;

use crate::encoding::Point;
use crate::history::History;
use crate::sampler::{Proposal, Rng, Sampler};
use crate::tpe::Tpe;
use evidence::Evidence;
use fit::Fit;
use model::Model;
use scope::Scope;
use search::Search;
use sites::{Sites, site};

pub(crate) const NAME: &str = "gp";

/// Trials are spread out until this many have begun, and half as many have ended.
const STARTUP_TRIALS: usize = 9;
/// Fitting the kernel takes most of the time, and more trials than this tell it little that is new.
const MOST_FITTED: usize = 50;
/// Of more running trials than this, the model knows the latest.
const MOST_RUNNING: usize = 64;

pub(crate) fn build(_seed: u64) -> Box<dyn Sampler> {
    Box::new(Gp)
}

pub(crate) struct Gp;

impl Sampler for Gp {
    fn propose(&mut self, history: &History, rng: &mut Rng) -> Result<Option<Proposal>> {
        // The model has one output, and TPE ranks by Pareto front.
        if history.objectives() > 1 {
            return Tpe.propose(history, rng);
        }
        let started = history.trials().len() >= STARTUP_TRIALS && history.ended() >= STARTUP_TRIALS / 2;
        let modelled = started.then(|| most_promising(history, rng)).flatten();
        Ok(modelled.or_else(|| start::spread_out(history, rng)).map(|point| Proposal { point, by: NAME }))
    }
}

/// `None` if the results are all alike, or the search met only tried points.
fn most_promising(history: &History, rng: &mut Rng) -> Option<Point> {
    let evidence = Evidence::new(history)?;
    let sites = |evidence: &Evidence| Sites::new(history.encoding(), evidence.points.iter().copied());
    let sample = evidence.sample(MOST_FITTED);
    let fit = Fit::new(&sites(&sample), &sample.losses, rng);
    let mut model = Model::new(&fit, sites(&evidence), &evidence.losses);
    let scope = Scope::new(history, &evidence.points, &model, rng);
    model.aim_below(scope.target);
    let running = history.trials().iter().rev().filter(|trial| trial.outcome.is_none());
    let running: Vec<_> = running.map(|trial| &trial.point).take(MOST_RUNNING).collect();
    running.iter().for_each(|point| model.believe(site(point)));
    Search { history, model: &model, scope, running }.best(rng)
}
