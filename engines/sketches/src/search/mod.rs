//! Finding the members of an island that suit a user.
//!
//! With the user's sketch, a [`Scan`] of short codes makes a shortlist, and [`rank`] orders it exactly.
//! Without it, [`next_anchors`] says which models to test next, given how the earlier ones did.
//! Either way, a [`Guide`] at the user's says which of those on offer to test first.

mod anchors;
mod basis;
mod cholesky;
mod code;
mod coder;
mod cost;
mod forecast;
mod guide;
mod landmarks;
mod mixture;
mod rank;
mod scan;

pub use anchors::{next_anchors, rounds};
pub use coder::Coder;
pub use guide::Guide;
pub use rank::{Ranking, rank};
pub use scan::Scan;

/// The indices of at most `most` of `count` things, evenly spaced.
fn spaced(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let taken = count.min(most);
    (0..taken).map(move |index| index * count / taken)
}
