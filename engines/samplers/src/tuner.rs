//! One study's history and samplers, with the promises that hold for every sampler.

use graven_values::{Direction, Error, Hash, Params, Range, Result, Space, Value};
use rand::SeedableRng;

use crate::axis::Axis;
use crate::encoding::{Encoding, Point};
use crate::history::{History, Outcome};
use crate::random::Random;
use crate::registry::{self, COMMAND};
use crate::sampler::{Proposal, Rng, Sampler};
use crate::{auto, bandit};

/// A tuner that is rebuilt from the same calls makes the same suggestions.
pub struct Tuner {
    space: Space,
    history: History,
    names: Vec<&'static str>,
    /// One for each of `names`, but none for [`COMMAND`].
    samplers: Vec<Option<Box<dyn Sampler>>>,
    seed: u64,
    scripted: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    Try(Suggestion),
    /// Every point of a finite space has been tried.
    Exhausted,
    /// It is the turn of the user's own sampler: fetch its point, and ask again with that.
    NeedsOffer,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Suggestion {
    pub params: Params,
    /// The sampler whose turn it was, then a slash and the one that chose these if that is another,
    /// as in `auto/gp`.
    pub sampler: String,
}

impl Tuner {
    /// `directions` has an entry for each objective. Several samplers share the trials out by the
    /// improvement that each has brought. None means `auto`.
    pub fn new(space: &Space, directions: &[Direction], samplers: &[String], seed: u64) -> Result<Self> {
        if directions.is_empty() {
            return Err(
                Error::invalid("a study needs an objective").hint("name a metric to minimize or maximize")
            );
        }
        let mut names = Vec::new();
        for typed in samplers {
            let name = registry::sampler_name(typed)?;
            names.extend((!names.contains(&name)).then_some(name));
        }
        names.extend(names.is_empty().then_some(auto::NAME));
        let samplers = names.iter().map(|name| registry::build(name, seed)).collect();
        let history = History::new(Encoding::new(space), directions);
        Ok(Self { space: space.clone(), history, names, samplers, seed, scripted: false })
    }

    /// For a study whose trials may ask for only some of the parameters.
    #[must_use]
    pub fn scripted(self, scripted: bool) -> Self {
        Self { scripted, ..self }
    }

    fn point(&self, number: usize, params: &Params) -> Option<Point> {
        let encoding = self.history.encoding();
        let completed = || {
            encoding.complete(
                params,
                &mut rng_of([self.seed, number as u64, 0].map(u64::to_le_bytes).as_flattened()),
            )
        };
        encoding.encode(params).or_else(|| self.scripted.then(completed)?)
    }

    /// Gives a running trial other parameters. If this is false, the tuner must be built again.
    pub fn revise(&mut self, number: usize, params: &Params) -> bool {
        self.point(number, params).is_some_and(|point| self.history.revise(number, point))
    }

    /// Records that the next trial, numbered from 0, has started. `sampler` is that of its
    /// [`Suggestion`], or any other word for a point that no sampler chose. Parameters that do not fit
    /// the space keep their number but teach nothing.
    pub fn begin(&mut self, params: &Params, sampler: &str) {
        let owner = self.names.iter().find(|name| sampler.split('/').next() == Some(name));
        self.history.begin(self.point(self.history.next_number(), params), owner.copied());
    }

    /// Does nothing unless that trial is running: the first result stands.
    pub fn end(&mut self, number: usize, outcome: Outcome) {
        self.history.end(number, outcome);
    }

    /// A point that no trial has had. It records nothing, so the answer stays the same until the next
    /// `begin` or `end`. `offer` is the point of the user's own sampler, and is used only on its turn.
    pub fn suggest(&mut self, offer: Option<&Params>) -> Result<Next> {
        let (history, encoding) = (&self.history, self.history.encoding());
        let trial = [self.seed, history.next_number() as u64].map(u64::to_le_bytes);
        let mut rng = rng_of(trial.as_flattened());
        let turn = bandit::choose(&self.names, history, &mut rng);
        let proposal = match (&mut self.samplers[turn], offer) {
            (Some(sampler), _) => sampler.propose(history, &mut rng)?,
            (None, Some(offer)) => {
                let params = self.space.conform(offer)?;
                if !history.has_had(&params) {
                    // Not decoded, which could change a float's last digit.
                    return Ok(Next::Try(Suggestion { params, sampler: COMMAND.into() }));
                }
                None
            }
            (None, None) if Random.propose(history, &mut rng)?.is_some() => return Ok(Next::NeedsOffer),
            (None, None) => None,
        };
        let proposal = match proposal.filter(|proposal| !history.has_tried(&proposal.point)) {
            None => Random.propose(history, &mut rng)?,
            fresh => fresh,
        };
        let Some(Proposal { point, by }) = proposal else { return Ok(Next::Exhausted) };
        let owner = self.names[turn];
        let sampler = if by == owner { by.into() } else { format!("{owner}/{by}") };
        Ok(Next::Try(Suggestion { params: encoding.decode(&point), sampler }))
    }
}

/// A value for a parameter that no sampler knows of yet: uniform over its range, and fixed by the seed.
pub fn draw(range: &Range, seed: &[u8]) -> Value {
    let axis = Axis::new(range);
    axis.decode(axis.draw(&mut rng_of(seed)))
}

fn rng_of(seed: &[u8]) -> Rng {
    Rng::from_seed(Hash::of(seed).0)
}
