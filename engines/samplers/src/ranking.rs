//! Keeps trials in order of merit as they end, so that a suggestion never sorts a whole study.

use std::collections::BTreeSet;

pub(crate) enum Ranking {
    One(Order),
    Several(Fronts),
}

impl Ranking {
    pub fn new(objectives: usize) -> Self {
        if objectives == 1 { Self::One(Order::default()) } else { Self::Several(Fronts::default()) }
    }

    pub fn insert(&mut self, trial: usize, losses: &[f64]) {
        match self {
            Self::One(order) => order.insert(trial, losses[0]),
            Self::Several(fronts) => fronts.insert(Member { trial, losses: losses.into() }),
        }
    }

    /// The same whatever the order of insertion.
    pub fn best(&self, count: usize) -> Vec<usize> {
        match self {
            Self::One(order) => order.iter().take(count).collect(),
            Self::Several(fronts) => {
                fronts.0.iter().flat_map(|front| loneliest_first(front)).take(count).collect()
            }
        }
    }
}

/// Lowest loss first, and the earlier trial among equals.
#[derive(Default)]
pub(crate) struct Order(BTreeSet<(i64, usize)>);

impl Order {
    pub fn insert(&mut self, trial: usize, loss: f64) {
        // A float's magnitude sorts as its bits do.
        let magnitude = loss.abs().to_bits() as i64;
        self.0.insert((if loss < 0.0 { -magnitude } else { magnitude }, trial));
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|(_, trial)| *trial)
    }
}

struct Member {
    trial: usize,
    losses: Box<[f64]>,
}

impl Member {
    fn dominates(&self, other: &Self) -> bool {
        self.losses.iter().zip(&other.losses).all(|(own, other)| own <= other) && self.losses != other.losses
    }
}

/// Pareto fronts, best first, updated as in Li et al., "Efficient non-domination level update" (2016).
#[derive(Default)]
pub(crate) struct Fronts(Vec<Vec<Member>>);

impl Fronts {
    fn insert(&mut self, new: Member) {
        let mut level = self.0.partition_point(|front| front.iter().any(|member| member.dominates(&new)));
        let mut arriving = vec![new];
        while !arriving.is_empty() {
            let beaten = |member: &Member| arriving.iter().any(|new| new.dominates(member));
            let Some(front) = self.0.get_mut(level).filter(|front| !front.iter().all(beaten)) else {
                return self.0.insert(level, arriving);
            };
            let leaving = front.extract_if(.., |member| beaten(member)).collect();
            front.append(&mut arriving);
            (arriving, level) = (leaving, level + 1);
        }
    }
}

/// A front by falling crowding distance (Deb et al., NSGA-II, 2002), so that any prefix spans it.
fn loneliest_first(front: &[Member]) -> impl Iterator<Item = usize> {
    let mut crowd: Vec<(&Member, f64)> = front.iter().map(|member| (member, 0.0)).collect();
    let last = crowd.len() - 1;
    for objective in 0..front[0].losses.len() {
        // Halved, so that no difference overflows.
        let loss = |(member, _): &(&Member, f64)| member.losses[objective] / 2.0;
        crowd.sort_unstable_by(|a, b| loss(a).total_cmp(&loss(b)).then(a.0.trial.cmp(&b.0.trial)));
        let span = loss(&crowd[last]) - loss(&crowd[0]);
        if span > 0.0 {
            for place in 1..last {
                crowd[place].1 += (loss(&crowd[place + 1]) - loss(&crowd[place - 1])) / span;
            }
            (crowd[0].1, crowd[last].1) = (f64::INFINITY, f64::INFINITY);
        }
    }
    crowd.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.trial.cmp(&b.0.trial)));
    crowd.into_iter().map(|(member, _)| member.trial)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::sampler::Rng;

    #[test]
    fn each_member_is_one_front_below_the_lowest_that_dominates_it() {
        let (mut rng, mut fronts) = (Rng::seed_from_u64(1), Fronts::default());
        for trial in 0..300 {
            fronts.insert(Member { trial, losses: [(); 3].map(|()| rng.random_range(0..8).into()).into() });
        }
        assert_eq!(fronts.0.iter().flatten().count(), 300);
        for (level, front) in fronts.0.iter().enumerate() {
            for member in front {
                let above = fronts.0.iter().rposition(|front| front.iter().any(|one| one.dominates(member)));
                assert_eq!(above, level.checked_sub(1));
            }
        }
    }
}
