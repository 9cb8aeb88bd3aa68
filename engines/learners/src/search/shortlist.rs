//! The trials that the ensemble chooses from: the best, and the best of each learner.

use super::trial::Candidate;
use crate::frame::Frame;
use crate::loss::Loss;

const KEPT: usize = 18;
/// A learner shows promise if this much of it improves the best trial of any other.
const TASTE: f32 = 0.2;

/// Whether the candidate is a booster, or adds to what other learners have found.
pub fn is_promising(list: &[Candidate], candidate: &Candidate, loss: Loss, labels: &[f32]) -> bool {
    let rival = list.iter().find(|other| other.settings.name != candidate.settings.name);
    let Some(rival) = rival.filter(|_| !candidate.settings.learner.boosts()) else { return true };
    let blend = Frame::blend(&[(&rival.margins, 1.0 - TASTE), (&candidate.margins, TASTE)]);
    loss.mean(&blend, labels) < rival.loss
}

/// The list has the best first. Returns the candidate's rank.
pub fn keep(list: &mut Vec<Candidate>, candidate: Candidate) -> usize {
    let rank = list.partition_point(|better| better.loss <= candidate.loss);
    list.insert(rank, candidate);
    if list.len() > KEPT {
        let outdone =
            |at: &usize| list[..*at].iter().any(|better| better.settings.name == list[*at].settings.name);
        list.remove((0..list.len()).rfind(outdone).unwrap_or(KEPT));
    }
    rank
}
