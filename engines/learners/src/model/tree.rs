//! Decision trees: their stored form, and a walk that has no unpredictable branch.

use std::array;

use serde::{Deserialize, Serialize, Serializer};

use crate::frame::Frame;

/// A set split can tell this many codes apart.
pub const MAX_SET: usize = u64::BITS as usize;
/// Rows walk a tree side by side, so that one's loads overlap another's.
const LANES: usize = 8;
/// Rows that stay in cache while every tree is walked.
const BLOCK: usize = 256;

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

/// Any node as one test. A leaf fails its test and is its own left child.
#[derive(Clone, Copy, Debug)]
struct Step {
    set: u64,
    threshold: f32,
    value: f32,
    feature: u32,
    left: u16,
    gap_right: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<Node>")]
pub struct Tree {
    steps: Vec<Step>,
    has_sets: bool,
}

impl TryFrom<Vec<Node>> for Tree {
    type Error = &'static str;

    fn try_from(nodes: Vec<Node>) -> Result<Self, Self::Error> {
        let mut steps = Vec::with_capacity(nodes.len());
        let mut children = 1;
        for (at, node) in nodes.iter().enumerate() {
            // A child then always follows its parent, so that every walk ends.
            if at >= children || children >= usize::from(u16::MAX) {
                return Err("a tree has a node without a parent, or too many nodes");
            }
            let (left, threshold) = (children as u16, f32::NAN);
            let split = Step { set: 0, threshold, value: 0.0, feature: 0, left, gap_right: false };
            steps.push(match *node {
                Node::Leaf(value) if value.is_finite() => Step { value, left: at as u16, ..split },
                Node::Leaf(_) => return Err("a leaf is not a finite number"),
                Node::Threshold { feature, threshold, gap_right } => {
                    Step { feature, threshold, gap_right, ..split }
                }
                Node::Set { feature, right } => Step { feature, set: right, ..split },
            });
            children += if matches!(node, Node::Leaf(_)) { 0 } else { 2 };
        }
        if children != nodes.len() {
            return Err("a tree lacks a node");
        }
        Ok(Self { has_sets: steps.iter().any(|step| step.set != 0), steps })
    }
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq((0..self.steps.len()).map(|at| self.node(at).0))
    }
}

impl Tree {
    /// Also gives the position of a split's left child, which the right one follows.
    pub fn node(&self, at: usize) -> (Node, usize) {
        let node = match self.steps[at] {
            Step { left, value, .. } if usize::from(left) == at => Node::Leaf(value),
            Step { set: 0, feature, threshold, gap_right, .. } => {
                Node::Threshold { feature, threshold, gap_right }
            }
            Step { set, feature, .. } => Node::Set { feature, right: set },
        };
        (node, self.steps[at].left.into())
    }

    fn leaves<const SETS: bool>(&self, values: &[f32], starts: &[usize; LANES]) -> [f32; LANES] {
        let mut at = [0_usize; LANES];
        loop {
            let mut moved = 0;
            for lane in 0..LANES {
                let step = &self.steps[at[lane]];
                let value = values[starts[lane] + step.feature as usize];
                let mut right = (value >= step.threshold) | (value.is_nan() & step.gap_right);
                if SETS {
                    right |= step.set.wrapping_shr(value as i32 as u32) & 1 == 1;
                }
                let next = usize::from(step.left) + usize::from(right);
                moved |= next ^ at[lane];
                at[lane] = next;
            }
            if moved == 0 {
                return at.map(|leaf| self.steps[leaf].value);
            }
        }
    }
}

/// A sum of trees. Tree `t` adds to output `t % base.len()`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forest {
    pub base: Vec<f32>,
    pub trees: Vec<Tree>,
}

impl Forest {
    pub fn rounds(&self) -> usize {
        self.trees.len() / self.base.len()
    }

    pub fn truncate(&mut self, rounds: usize) {
        self.trees.truncate(rounds * self.base.len());
    }

    /// About the size of its stored form.
    pub fn bytes(&self) -> usize {
        self.trees.iter().map(|tree| 6 * tree.steps.len()).sum()
    }

    /// The width of the output, if the input has every feature that is tested.
    pub fn width(&self, input: usize) -> Option<usize> {
        let reads =
            self.trees.iter().flat_map(|tree| &tree.steps).all(|step| (step.feature as usize) < input);
        (reads && self.base.iter().all(|base| base.is_finite())).then_some(self.base.len())
    }

    pub fn apply(&self, features: &Frame) -> Frame {
        let (rows, outputs) = (features.len(), self.base.len());
        let mut margins = Frame::repeat(&self.base, rows);
        for block in (0..rows).step_by(BLOCK) {
            let end = rows.min(block + BLOCK);
            for (tree, output) in self.trees.iter().zip((0..outputs).cycle()) {
                for first in (block..end).step_by(LANES) {
                    let starts = array::from_fn(|lane| (first + lane).min(end - 1) * features.width);
                    let walk = if tree.has_sets { Tree::leaves::<true> } else { Tree::leaves::<false> };
                    for (row, leaf) in (first..end).zip(walk(tree, &features.values, &starts)) {
                        margins.values[row * outputs + output] += leaf;
                    }
                }
            }
        }
        margins
    }
}
