//! The completed trials that keep their models: the top N by the first objective and, with several
//! objectives, the Pareto front.

use graven_values::Value;
use serde::{Deserialize, Serialize};

/// Best first. Of equal losses, the earlier trial leads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Standings(Vec<Standing>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Standing {
    pub number: u64,
    /// Finite, one for each objective.
    pub losses: Vec<f64>,
    /// The version that its files were registered as.
    pub model: Option<u32>,
    /// Which candidate model it tried, in a study of several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Value>,
}

impl Standing {
    pub fn new(number: u64, losses: Vec<f64>) -> Self {
        Self { number, losses, model: None, candidate: None }
    }

    /// No worse in any objective, and better in one.
    pub fn dominates(&self, other: &Self) -> bool {
        self.losses.iter().zip(&other.losses).all(|(ours, theirs)| ours <= theirs)
            && self.losses != other.losses
    }

    /// As `dominates`, but an exact tie goes to the earlier trial.
    pub fn beats(&self, other: &Self) -> bool {
        self.dominates(other) || (self.losses == other.losses && self.number < other.number)
    }
}

impl Standings {
    pub fn admits(&self, new: &Standing, top: u32) -> bool {
        self.place(new) < top as usize || !self.0.iter().any(|other| other.beats(new))
    }

    pub fn enter(&mut self, new: Standing, top: u32) {
        if !self.admits(&new, top) {
            return;
        }
        self.0.insert(self.place(&new), new);
        for trial in self.0.split_off(self.0.len().min(top as usize)) {
            // Only a trial before it can beat it, and one that was let go was beaten by one that stays.
            if !self.0.iter().any(|other| other.beats(&trial)) {
                self.0.push(trial);
            }
        }
    }

    pub fn best(&self) -> Option<&Standing> {
        self.0.first()
    }

    /// Best first.
    pub fn models(&self) -> impl Iterator<Item = u32> {
        self.0.iter().filter_map(|trial| trial.model)
    }

    /// One candidate's weights are of no use to another.
    pub fn best_model(&self, candidate: Option<&Value>) -> Option<u32> {
        self.0.iter().filter(|trial| trial.candidate.as_ref() == candidate).find_map(|trial| trial.model)
    }

    fn place(&self, new: &Standing) -> usize {
        self.0.partition_point(|other| (&other.losses, other.number) < (&new.losses, new.number))
    }
}
