//! The exact order of a shortlist, and whether any of it suits the user.

use super::cost::Cost;
use super::mixture::Mixture;
use crate::{Embedding, Geometry, Sketch, View, parallel};

/// A fit is good while its MMD², less sampling noise, is under this share of the user's own variance.
const TOLERANCE: f64 = 0.05;
/// How many times its mean the sampling noise may be.
const LUCK: f64 = 3.0;
/// How many of the nearest may join the mixture.
const POOL: usize = 32;

/// Members are named by their place in the shortlist.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ranking {
    /// The best first. A score is 1 for an equal sketch, about a half at the edge of a good fit, and tends to 0.
    pub results: Vec<(usize, f64)>,
    /// The heaviest first, with weights that sum to 1.
    pub mixture: Vec<(usize, f64)>,
    /// Whether the mixture, which may be a single member, saw data like the user's.
    pub good_fit: bool,
}

/// The `n` members that should suit the user best, and the mixture of members that is nearest.
pub fn rank(geometry: &Geometry, query: &Sketch, view: View, shortlist: &[Sketch], n: usize) -> Ranking {
    let geometry = &geometry.narrowed(query);
    let query = geometry.embed(query, view);
    let threads = if shortlist.len() > 2 * POOL { 2 } else { 1 };
    let mut members = parallel::map(threads, shortlist.iter().enumerate().collect(), |(at, sketch)| {
        let embedding = geometry.embed(sketch, view);
        Member { at, distance: geometry.distance(&query, &embedding), embedding }
    });
    members.sort_by(|a, b| a.distance.total_cmp(&b.distance));
    let Some(nearest) = members.first() else { return Ranking::default() };

    let cost = Cost::new(&query);
    let noise = cost.variance * (1.0 / query.rows as f64 + 1.0 / nearest.embedding.rows as f64);
    let edge = TOLERANCE * cost.variance + LUCK * noise;
    let score = |member: &Member| edge / (edge + cost.of(member.distance, member.embedding.rows as f64));
    let mut results: Vec<_> = members.iter().map(|member| (member.at, score(member))).collect();
    results.sort_by(|a, b| b.1.total_cmp(&a.1));
    results.truncate(n);

    let pool: Vec<_> = members.iter().take(POOL).map(|member| (&member.embedding, member.distance)).collect();
    let Mixture { parts, distance } = Mixture::fit(geometry, &pool, noise / 2.0);
    let mixture = parts.into_iter().map(|(place, weight)| (members[place].at, weight)).collect();
    Ranking { results, mixture, good_fit: distance <= edge }
}

struct Member {
    at: usize,
    embedding: Embedding,
    distance: f64,
}
