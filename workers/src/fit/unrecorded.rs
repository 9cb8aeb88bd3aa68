//! The search of `fit` alone, for a caller that wants a model and no record of it.

use std::time::Instant;

use graven_learners::{Model, Problem, Proposal, Search};
use graven_samplers::{Next, Outcome, Suggestion, Tuner};
use graven_values::Result;

use super::train::SAMPLER;
use crate::Stop;

pub fn learn(
    problem: &Problem,
    deadline: Instant,
    trials: Option<usize>,
    seed: u64,
    stop: &Stop,
) -> Result<Model> {
    let mut search = Search::new(problem, deadline, trials, stop.0.clone());
    let mut tuner =
        Tuner::new(&problem.space(), &[problem.metric().direction()], &[SAMPLER.to_owned()], seed)?;
    for number in 0.. {
        let Suggestion { params, sampler } = match search.next() {
            None => break,
            Some(Proposal::Fixed(params)) => Suggestion { params, sampler: "fixed".to_owned() },
            Some(Proposal::Sampled) => match tuner.suggest(None)? {
                Next::Try(suggestion) => suggestion,
                _ => break,
            },
        };
        tuner.begin(&params, &sampler);
        let score = search.run(&params)?;
        stop.check()?;
        tuner.end(number, score.map_or(Outcome::Failed, |score| Outcome::Completed(vec![score.value])));
    }
    let tuned = search.finish()?;
    let refitted = search.refit()?;
    stop.check()?;
    Ok(refitted.unwrap_or(tuned))
}
