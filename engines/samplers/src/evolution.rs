//! A steady-state genetic algorithm. Its population is the best trials so far, which for several
//! objectives are chosen by front and crowding distance: NSGA-II (Deb et al., 2002).

use graven_values::Result;
use rand::RngExt;

use crate::axis::Axis;
use crate::history::History;
use crate::sampler::{Proposal, Rng, Sampler};
use crate::untried::safe_draw;

pub(crate) const NAME: &str = "evolution";

/// Trials are random until this many have ended.
const STARTUP_TRIALS: usize = 10;
/// The population is one trial in this many for each objective, within these bounds.
const KEPT_ONE_IN: usize = 16;
const POPULATION: (usize, usize) = (5, 64);
/// The higher these are, the nearer a child stays to its parents.
const CROSSOVER_INDEX: f64 = 2.0;
const MUTATION_INDEX: f64 = 10.0;

pub(crate) struct Evolution;

impl Sampler for Evolution {
    fn propose(&mut self, history: &History, rng: &mut Rng) -> Result<Option<Proposal>> {
        let size = history.objectives() * (history.ended() / KEPT_ONE_IN).clamp(POPULATION.0, POPULATION.1);
        let population = history.best(size);
        if history.ended() < STARTUP_TRIALS || population.is_empty() {
            return Ok(None);
        }
        let child = || {
            // A tournament of two, in a population that is in order of merit.
            let mut entrant = || rng.random_range(0..population.len());
            let winners = [entrant().min(entrant()), entrant().min(entrant())];
            let parents = winners.map(|rank| history.trials()[population[rank]].point.coordinates());
            let genes = parents[0].iter().filter(|gene| !gene.is_nan()).count();
            history.encoding().point(|index, axis| {
                let gene = cross(axis, parents.map(|parent| parent[index]), rng);
                if rng.random_ratio(1, genes as u32 + 1) { mutate(axis, gene, rng) } else { gene }
            })
        };
        Ok(safe_draw(history, child).map(|point| Proposal { point, by: NAME }))
    }
}

/// Simulated binary crossover (Deb and Agrawal, 1995). A gene is NaN in a parent that lacks it.
fn cross(axis: &Axis, genes: [f64; 2], rng: &mut Rng) -> f64 {
    let [own, other] = if rng.random() { genes } else { [genes[1], genes[0]] };
    match (own.is_nan(), other.is_nan()) {
        (true, true) => axis.draw(rng),
        (true, false) => other,
        (false, false) if axis.choices().is_none() => {
            let spread = (1.0 - rng.random::<f64>()).powf(1.0 / (CROSSOVER_INDEX + 1.0));
            let spread = if rng.random() { spread } else { 1.0 / spread };
            (own + other + spread * (own - other)) / 2.0
        }
        (false, _) => own,
    }
}

/// Polynomial mutation (Deb and Goyal, 1996).
fn mutate(axis: &Axis, gene: f64, rng: &mut Rng) -> f64 {
    if axis.choices().is_some() {
        return axis.draw(rng);
    }
    let distance = 1.0 - rng.random::<f64>().powf(1.0 / (MUTATION_INDEX + 1.0));
    axis.moved(gene, if rng.random() { distance } else { -distance })
}
