//! The exact order of a shortlist, and whether any of it suits the user.

use super::mixture::Mixture;
use crate::{Embedding, Geometry, Sketch, View};

/// A fit is good while its MMD², less sampling noise, is under this share of the user's own variance.
const TOLERANCE: f64 = 0.1;
/// How many times its mean the sampling noise may be.
const LUCK: f64 = 3.0;
/// How many of the nearest may join the mixture.
const POOL: usize = 32;

/// Members are named by their place in the shortlist.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ranking {
    /// The best first. A score is 1 for an equal sketch, a half at the edge of a good fit, and tends to 0.
    pub results: Vec<(usize, f64)>,
    /// The heaviest first, with weights that sum to 1.
    pub mixture: Vec<(usize, f64)>,
    /// Whether the first result or the mixture saw data like the user's.
    pub good_fit: bool,
}

/// The `n` members nearest to the query, and the mixture of members that is.
pub fn rank(geometry: &Geometry, query: &Sketch, view: View, shortlist: &[Sketch], n: usize) -> Ranking {
    let query = geometry.embed(query, view);
    let members: Vec<_> = shortlist.iter().map(|member| geometry.embed(member, view)).collect();
    let mut order: Vec<_> =
        members.iter().map(|member| geometry.distance(&query, member)).enumerate().collect();
    order.sort_by(|a, b| a.1.total_cmp(&b.1));
    let Some(&(first, _)) = order.first() else { return Ranking::default() };

    let variance = variance(&query);
    let noise = variance * (1.0 / query.rows as f64 + 1.0 / members[first].rows as f64);
    let edge = TOLERANCE * variance + LUCK * noise;
    let pool: Vec<_> = order.iter().take(POOL).map(|&(at, distance)| (&members[at], distance)).collect();
    let mixture = Mixture::fit(geometry, &pool, noise / 2.0);
    Ranking {
        results: order.iter().take(n).map(|&(at, distance)| (at, edge / (edge + distance))).collect(),
        mixture: mixture.parts.iter().map(|&(place, weight)| (order[place].0, weight)).collect(),
        good_fit: mixture.distance <= edge,
    }
}

/// The mean squared distance of a row from the embedding, in the kernel's space. A sample of n rows lies at
/// an MMD² of about this over n from its source. The floor serves a user whose rows are all the same.
fn variance(embedding: &Embedding) -> f64 {
    (1.0 - embedding.norm).max(1e-4)
}
