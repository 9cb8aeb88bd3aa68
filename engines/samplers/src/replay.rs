//! Keeps a model that learns batch by batch a pure function of the history, without going through the
//! whole history for each suggestion.
//!
//! Batches are made of the trials that have ended, in the order in which they began, so none waits for
//! a slow trial. When that trial ends, the model goes back to the batch that passed over it.

use rand::SeedableRng;

use crate::history::History;
use crate::sampler::Rng;

pub(crate) trait Learner: Clone {
    fn new(history: &History) -> Self;

    fn batch_size(&self) -> usize;

    /// `batch` has places in the history's trials, all of which have ended.
    fn learn(&mut self, history: &History, batch: &[usize], rng: &mut Rng);
}

pub(crate) struct Replay<L> {
    seed: u64,
    latest: Option<Mark<L>>,
    /// The state before each batch that passed over running trials, and those trials.
    returns: Vec<(Mark<L>, Vec<usize>)>,
}

#[derive(Clone)]
struct Mark<L> {
    learner: L,
    /// The first place that no batch has reached.
    next: usize,
}

impl<L: Learner> Replay<L> {
    pub fn new(seed: u64) -> Self {
        Self { seed, latest: None, returns: Vec::new() }
    }

    pub fn learner(&mut self, history: &History) -> &L {
        let ended = |place: &usize| history.trials()[*place].outcome.is_some();
        if let Some(stale) = self.returns.iter().position(|(_, passed)| passed.iter().any(ended)) {
            self.latest = self.returns.drain(stale..).next().map(|(mark, _)| mark);
        }
        let mark = self.latest.get_or_insert_with(|| Mark { learner: L::new(history), next: 0 });
        loop {
            let size = mark.learner.batch_size();
            let batch: Vec<_> = (mark.next..history.trials().len()).filter(ended).take(size).collect();
            let Some(&last) = batch.get(size - 1) else { return &mark.learner };
            let passed: Vec<_> = (mark.next..last).filter(|place| !ended(place)).collect();
            if !passed.is_empty() {
                self.returns.push((mark.clone(), passed));
            }
            let mut rng = Rng::seed_from_u64(self.seed.rotate_left(32) ^ last as u64);
            mark.learner.learn(history, &batch, &mut rng);
            mark.next = last + 1;
        }
    }
}
