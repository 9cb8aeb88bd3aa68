//! Which models a user should test next, when the island knows only how the earlier ones did.

use std::collections::BTreeSet;

use super::code::{Code, Probe};
use super::forecast::{Forecast, Trial};
use super::{Coder, spaced};
use crate::View;

/// A sixth of a small island would be too few tests to choose by.
const FEWEST_TESTS: usize = 8;
const MOST_TESTS: usize = 60;
const LATER_ROUNDS: usize = 6;
/// How many members, spread over the island, are clustered.
const CLUSTERED: usize = 400;
/// A later round chooses among this many spread over the island, and as many near the best so far.
const CONSIDERED: usize = 1200;
const LEADERS: usize = 3;
/// The share of a typical distance that a representative may be further off for e times the rows.
const ROWS_WORTH: f32 = 0.1;

/// How many models to test in each round: a sixth of the island in all, but at least 8 and at most 60.
pub fn rounds(members: usize) -> Vec<usize> {
    let total = (members / 6).clamp(FEWEST_TESTS, MOST_TESTS).min(members);
    let first = if total == members { total } else { (total * 3).div_ceil(10) };
    let later = (0..LATER_ROUNDS).rev().map(|round| (total - first + round) / LATER_ROUNDS);
    std::iter::once(first).chain(later).filter(|&count| count > 0).collect()
}

/// Up to `n` members that are not yet tested, by their place in `codes`, which are of [`View::Joint`].
///
/// `tested` has each earlier model's error on the user's rows, or `None` if it could not run.
pub fn next_anchors(coder: &Coder, codes: &[u8], tested: &[(usize, Option<f64>)], n: usize) -> Vec<usize> {
    let island = Island { codes: Code::all(codes).collect(), spreads: coder.frame(View::Joint).spreads() };
    let done: BTreeSet<usize> = tested.iter().map(|&(member, _)| member).collect();
    let open: Vec<usize> = (0..island.codes.len()).filter(|member| !done.contains(member)).collect();
    if open.len() <= n {
        return open;
    }
    let spread = |most: usize| spaced(open.len(), most.max(n)).map(|at| open[at]);
    let mut trials: Vec<Trial> = (tested.iter())
        .filter_map(|&(member, error)| {
            Some(Trial { member, error: error.filter(|error| error.is_finite())? })
        })
        .filter(|trial| trial.member < island.codes.len())
        .collect();
    if trials.is_empty() {
        return island.representatives(&spread(CLUSTERED).collect::<Vec<_>>(), n);
    }
    trials.sort_by(|a, b| a.error.total_cmp(&b.error).then(a.member.cmp(&b.member)));
    trials.truncate(2 * MOST_TESTS);
    let near = trials.iter().take(LEADERS).flat_map(|best| island.nearest(best.member, &open));
    let candidates: BTreeSet<usize> = near.chain(spread(CONSIDERED)).collect();
    Forecast::new(&island, &trials, candidates).most_promising(n)
}

pub(super) struct Island<'a> {
    codes: Vec<Code<'a>>,
    spreads: &'a [f32],
}

impl Island<'_> {
    /// Gives the MMD, not squared, from one member to any other.
    pub fn ruler(&self, from: usize) -> impl Fn(usize) -> f32 {
        let probe = Probe::new(&self.codes[from].place(self.spreads), self.spreads);
        move |to| probe.distance(self.codes[to]).sqrt()
    }

    pub fn log_rows(&self, member: usize) -> f32 {
        self.codes[member].rows().max(1.0).ln()
    }

    /// The median distance between members.
    pub fn typical_distance(&self) -> f32 {
        let some: Vec<usize> = spaced(self.codes.len(), 64).collect();
        let pairs =
            some.iter().enumerate().flat_map(|(at, &from)| some[..at].iter().copied().map(self.ruler(from)));
        let mut distances: Vec<f32> = pairs.collect();
        distances.sort_by(f32::total_cmp);
        distances.get(distances.len() / 2).map_or(1.0, |median| median.max(1e-6))
    }

    fn nearest(&self, to: usize, among: &[usize]) -> Vec<usize> {
        let ruler = self.ruler(to);
        let mut order: Vec<_> = among.iter().map(|&member| (ruler(member).to_bits(), member)).collect();
        let count = (CONSIDERED / LEADERS).min(order.len() - 1);
        order.select_nth_unstable(count).0.iter().map(|&(_, member)| member).collect()
    }

    /// Greedy k-medoids (the first phase of PAM; Kaufman and Rousseeuw, 1990), leaning to members with more rows.
    fn representatives(&self, members: &[usize], n: usize) -> Vec<usize> {
        let worth = ROWS_WORTH * self.typical_distance();
        let costs = |&medoid: &usize| {
            let (ruler, credit) = (self.ruler(medoid), worth * self.log_rows(medoid));
            (medoid, members.iter().take(CLUSTERED).map(|&member| ruler(member) - credit).collect())
        };
        let mut left: Vec<(usize, Vec<f32>)> = members.iter().map(costs).collect();
        let mut paid = vec![f32::INFINITY; CLUSTERED];
        let choose = || {
            let totals =
                left.iter().map(|(_, costs)| costs.iter().zip(&paid).map(|(a, b)| a.min(*b)).sum::<f32>());
            let (medoid, costs) = left.remove(totals.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?.0);
            paid.iter_mut().zip(costs).for_each(|(paid, cost)| *paid = paid.min(cost));
            Some(medoid)
        };
        std::iter::from_fn(choose).take(n).collect()
    }
}
