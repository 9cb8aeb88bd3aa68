//! Trees that another library grew, walked as ours are.
//!
//! Their thresholds and leaves are `f64`. A value's key is its rank among its feature's thresholds, and leaves
//! are added in the trees' order, so nothing is rounded that the library would not round.

use std::collections::BTreeMap;

use graven_values::Result;

use crate::model::walk::{Keys, LANES, Test, Walk, add_leaves, block_rows};
use crate::parallel;

/// Values this close to zero count as zero.
const TINY: f64 = 1e-35_f32 as f64;
/// Blocks that a thread takes at a time.
const BLOCKS_PER_JOB: usize = 8;

/// Where a split sends a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    AsZero,
    Aside {
        right: bool,
    },
    /// A zero is a gap too.
    AsideWithZero {
        right: bool,
    },
}

/// A tree's nodes are listed breadth first.
pub enum Node {
    Leaf(f64),
    /// Values of at most `threshold` go left.
    Threshold {
        feature: usize,
        threshold: f64,
        gap: Gap,
    },
    /// Values whose whole part's bit is set go left. Any other goes right, as does a gap.
    Set {
        feature: usize,
        left: Vec<u32>,
    },
}

#[derive(Default)]
struct Feature {
    thresholds: Vec<f64>,
    /// `None` is the slot of its codes.
    slots: BTreeMap<Option<Gap>, u32>,
}

/// A sum of trees. Tree `t` adds to output `t % outputs`.
pub struct Forest {
    features: Vec<Feature>,
    slots: usize,
    trees: Vec<Walk<f64>>,
    outputs: usize,
}

impl Forest {
    /// There is at least one output.
    pub fn new(trees: &[Vec<Node>], width: usize, outputs: usize) -> Result<Self, &'static str> {
        let mut features: Vec<_> = (0..width).map(|_| Feature::default()).collect();
        for node in trees.iter().flatten() {
            let (feature, threshold, gap) = match *node {
                Node::Leaf(value) if value.is_finite() => continue,
                Node::Leaf(_) => return Err("a leaf is not a finite number"),
                Node::Threshold { threshold, .. } if threshold.is_nan() => {
                    return Err("a threshold is not a number");
                }
                Node::Threshold { feature, threshold, gap } => (feature, Some(threshold), Some(gap)),
                Node::Set { feature, .. } => (feature, None, None),
            };
            let feature = features.get_mut(feature).ok_or("a split tests a feature that the model lacks")?;
            feature.thresholds.extend(threshold);
            feature.slots.insert(gap, 0);
        }
        let mut slots = 0;
        for feature in &mut features {
            feature.thresholds.sort_unstable_by(f64::total_cmp);
            feature.thresholds.dedup();
            for slot in feature.slots.values_mut() {
                (*slot, slots) = (slots, slots + 1);
            }
        }
        let trees = trees.iter().map(|nodes| Walk::new(nodes.iter().map(|node| test(node, &features))));
        Ok(Self { trees: trees.collect::<Result<_, _>>()?, features, slots: slots.max(1) as usize, outputs })
    }

    /// The row-major sums. `read` gives a feature's value in each row, and is asked only for those that are tested.
    pub fn sums(
        &self,
        rows: usize,
        threads: usize,
        read: &(dyn Fn(usize) -> Result<Vec<f64>> + Sync),
    ) -> Result<Vec<f64>> {
        let block = block_rows(self.slots);
        let share = block * BLOCKS_PER_JOB;
        let threads = threads.min(rows.div_ceil(share));
        let tested = |at: usize| if self.features[at].slots.is_empty() { Ok(Vec::new()) } else { read(at) };
        let columns = parallel::map(threads, self.features.len(), tested);
        let columns = columns.into_iter().collect::<Result<Vec<_>>>()?;
        let sums = parallel::map(threads, rows.div_ceil(share), |job| {
            let count = share.min(rows - job * share);
            let mut sums = vec![0.0; count * self.outputs];
            let mut keys = vec![[0; LANES]; self.slots * block.min(count).div_ceil(LANES)];
            for (first, sums) in (job * share..).step_by(block).zip(sums.chunks_mut(block * self.outputs)) {
                for (feature, column) in self.features.iter().zip(&columns) {
                    let values = column.get(first..first + sums.len() / self.outputs).unwrap_or_default();
                    let groups = values.chunks(LANES).zip(keys.chunks_exact_mut(self.slots));
                    groups.for_each(|(values, keys)| feature.fill(values, keys));
                }
                add_leaves(&self.trees, (&keys, self.slots), (sums, self.outputs));
            }
            sums
        });
        Ok(sums.concat())
    }
}

fn test(node: &Node, features: &[Feature]) -> Test<f64> {
    match *node {
        Node::Leaf(value) => Test::Leaf(value),
        Node::Threshold { feature, threshold, gap } => {
            Test::Above { slot: features[feature].slots[&Some(gap)], key: features[feature].rank(threshold) }
        }
        Node::Set { feature, ref left } => {
            let word =
                |halves: &[u32]| !halves.iter().rev().fold(0, |word, half| word << 32 | u64::from(*half));
            let words = left.chunks(2).map(word).chain([u64::MAX]).collect();
            Test::Among { slot: features[feature].slots[&None], words }
        }
    }
}

impl Feature {
    /// How many thresholds lie below the value.
    fn rank(&self, value: f64) -> i32 {
        self.thresholds.partition_point(|threshold| *threshold < value) as i32
    }

    fn fill(&self, values: &[f64], keys: &mut [Keys]) {
        let is_apart = |value: f64| value.abs() > TINY;
        let mut ranks = [0; LANES];
        for (rank, &value) in ranks.iter_mut().zip(values) {
            *rank = self.rank(if is_apart(value) { value } else { 0.0 });
        }
        let end = |right| if right { i32::MAX } else { i32::MIN };
        for (gap, slot) in &self.slots {
            for ((key, &value), rank) in keys[*slot as usize].iter_mut().zip(values).zip(ranks) {
                *key = match *gap {
                    None if value.is_nan() => -1,
                    None => value as i32,
                    Some(Gap::Aside { right }) if value.is_nan() => end(right),
                    Some(Gap::AsideWithZero { right }) if !is_apart(value) => end(right),
                    Some(_) => rank,
                };
            }
        }
    }
}
