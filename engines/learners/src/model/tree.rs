//! Decision trees: their stored form, and the keys by which rows walk them.

use serde::{Deserialize, Serialize, Serializer};

use super::walk::{LANES, Test, Walk, add_leaves, block_rows};
use crate::frame::Frame;

/// A set split can tell this many codes apart.
pub const MAX_SET: usize = u64::BITS as usize;
/// A feature as a number with gaps lowest, as one with gaps highest, and as a code.
const SLOTS: usize = 3;

/// Nodes are listed breadth first, so the children of the `n`th split are `2n + 1` and `2n + 2`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Node {
    Leaf(f32),
    /// Values of at least `threshold` go right.
    Threshold {
        feature: u32,
        threshold: f32,
        gap_right: bool,
    },
    /// Codes whose bit is set go right.
    Set {
        feature: u32,
        right: u64,
    },
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<Node>")]
pub struct Tree {
    nodes: Vec<Node>,
    walk: Walk<f32>,
}

/// Keys are in the order of the numbers, and lie well within the ends of an `i32`, which gaps take.
fn key(number: f32) -> i32 {
    let bits = (number + 0.0).to_bits() as i32;
    bits ^ ((bits >> 31) & i32::MAX)
}

/// The keys in a feature's slots.
fn keys(value: f32) -> [i32; SLOTS] {
    let [low, high] = if value.is_nan() { [i32::MIN, i32::MAX] } else { [key(value); 2] };
    [low, high, value as i32]
}

impl Node {
    fn test(self) -> Test<f32> {
        // A feature this far out fails `Forest::width`, so it is never walked.
        let slot = |feature: u32, which: u32| feature.saturating_mul(SLOTS as u32).saturating_add(which);
        match self {
            Self::Leaf(value) => Test::Leaf(value),
            Self::Threshold { feature, threshold, gap_right } => {
                let least = if threshold.is_nan() { i32::MAX } else { key(threshold) };
                Test::Above { slot: slot(feature, gap_right.into()), key: least - 1 }
            }
            Self::Set { feature, right } => Test::Among { slot: slot(feature, 2), words: vec![right] },
        }
    }

    fn feature(&self) -> usize {
        match *self {
            Self::Leaf(_) => 0,
            Self::Threshold { feature, .. } | Self::Set { feature, .. } => feature as usize,
        }
    }
}

impl TryFrom<Vec<Node>> for Tree {
    type Error = &'static str;

    fn try_from(nodes: Vec<Node>) -> Result<Self, Self::Error> {
        if nodes.len() >= usize::from(u16::MAX) {
            return Err("a tree has too many nodes");
        }
        if nodes.iter().any(|node| matches!(node, Node::Leaf(value) if !value.is_finite())) {
            return Err("a leaf is not a finite number");
        }
        Ok(Self { walk: Walk::new(nodes.iter().map(|node| node.test()))?, nodes })
    }
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.nodes.serialize(to)
    }
}

impl AsRef<Walk<f32>> for Tree {
    fn as_ref(&self) -> &Walk<f32> {
        &self.walk
    }
}

impl Tree {
    /// Also gives the position of a split's left child, which the right one follows.
    pub fn node(&self, at: usize) -> (Node, usize) {
        (self.nodes[at], self.walk.left(at))
    }
}

/// A sum of trees. Tree `t` adds to output `t % base.len()`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forest {
    pub base: Vec<f32>,
    pub trees: Vec<Tree>,
}

impl Forest {
    pub fn truncate(&mut self, rounds: usize) {
        self.trees.truncate(rounds * self.base.len());
    }

    /// About the size of its stored form.
    pub fn bytes(&self) -> usize {
        self.trees.iter().map(|tree| 6 * tree.nodes.len()).sum()
    }

    /// The width of the output, if the input has every feature that is tested.
    pub fn width(&self, input: usize) -> Option<usize> {
        let reads = self.trees.iter().flat_map(|tree| &tree.nodes).all(|node| node.feature() < input);
        (reads && self.base.iter().all(|base| base.is_finite())).then_some(self.base.len())
    }

    pub fn apply(&self, features: &Frame) -> Frame {
        let (outputs, slots) = (self.base.len(), SLOTS * features.width);
        let mut margins = Frame::repeat(&self.base, features.len());
        let rows = block_rows(slots);
        let mut block = vec![[0; LANES]; slots * rows.min(features.len()).div_ceil(LANES)];
        let sums = margins.values.chunks_mut(rows * outputs);
        for (values, sums) in features.values.chunks(rows * features.width).zip(sums) {
            for (row, values) in values.chunks_exact(features.width).enumerate() {
                let group = block[row / LANES * slots..].as_chunks_mut::<SLOTS>().0;
                for (slots, value) in group.iter_mut().zip(values) {
                    slots.iter_mut().zip(keys(*value)).for_each(|(slot, key)| slot[row % LANES] = key);
                }
            }
            add_leaves(&self.trees, (&block, slots), (sums, outputs));
        }
        margins
    }
}
