//! A tree without the branches that only rare values reach, and without rare values as thresholds.

use std::collections::{HashMap, VecDeque};

use graven_values::{Error, Result};

use super::tree::{MAX_SET, Node, Tree};
use crate::features::axis::Axis;

/// What the splits above a node leave of a feature's few values.
#[derive(Clone, Copy)]
struct Reach<'a> {
    values: &'a [f32],
    codes: u64,
}

type Path<'a> = HashMap<u32, Reach<'a>>;

enum Verdict<'a> {
    /// Every row goes one way: right if true.
    Skip(bool),
    /// With what is left of its feature on either side.
    Keep(Node, Option<(u32, [Reach<'a>; 2])>),
}

pub fn prune(tree: &Tree, axes: &[Axis]) -> Result<Tree> {
    let mut nodes = Vec::new();
    let mut waiting = VecDeque::from([(0, Path::new())]);
    while let Some((at, path)) = waiting.pop_front() {
        let (node, left) = tree.node(at);
        match judge(node, axes, &path) {
            Verdict::Skip(right) => waiting.push_front((left + usize::from(right), path)),
            Verdict::Keep(Node::Leaf(_), _) => nodes.push(node),
            Verdict::Keep(split, narrowed) => {
                nodes.push(split);
                for side in 0..2 {
                    let mut path = path.clone();
                    path.extend(narrowed.map(|(feature, sides)| (feature, sides[side])));
                    waiting.push_back((left + side, path));
                }
            }
        }
    }
    Tree::try_from(nodes).map_err(Error::internal)
}

fn judge<'a>(node: Node, axes: &'a [Axis], path: &Path<'a>) -> Verdict<'a> {
    let (Node::Threshold { feature, .. } | Node::Set { feature, .. }) = node else {
        return Verdict::Keep(node, None);
    };
    match (&axes[feature as usize], node) {
        (Axis::Among(values), _) => {
            path.get(&feature).copied().unwrap_or(Reach { values, codes: u64::MAX }).judge(node)
        }
        (Axis::Numbers(values), Node::Threshold { threshold, gap_right, .. }) => {
            match values.cut(threshold) {
                // Otherwise an infinite threshold still tells gaps from values.
                cut if cut.is_infinite() && gap_right == (cut < 0.0) => Verdict::Skip(gap_right),
                threshold => Verdict::Keep(Node::Threshold { feature, threshold, gap_right }, None),
            }
        }
        (Axis::Numbers(_), _) => Verdict::Keep(node, None),
    }
}

impl<'a> Reach<'a> {
    fn judge(self, node: Node) -> Verdict<'a> {
        match node {
            Node::Threshold { feature, threshold, gap_right } => {
                let (left, right) = self.values.split_at(self.values.partition_point(|v| *v < threshold));
                let (false, Some(&threshold)) = (left.is_empty(), right.first()) else {
                    return Verdict::Skip(left.is_empty());
                };
                let sides = [left, right].map(|values| Self { values, ..self });
                Verdict::Keep(Node::Threshold { feature, threshold, gap_right }, Some((feature, sides)))
            }
            Node::Set { feature, right } => {
                let bit = |code: &f32| 1_u64 << (*code as usize % MAX_SET);
                let codes = self.codes & self.values.iter().map(bit).fold(0, |codes, bit| codes | bit);
                let [left, right] = [codes & !right, codes & right];
                if left == 0 || right == 0 {
                    return Verdict::Skip(left == 0);
                }
                let sides = [left, right].map(|codes| Self { codes, ..self });
                Verdict::Keep(Node::Set { feature, right }, Some((feature, sides)))
            }
            Node::Leaf(_) => Verdict::Keep(node, None),
        }
    }
}
