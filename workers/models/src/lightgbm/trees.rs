//! One tree of a LightGBM model.

use std::collections::VecDeque;

use graven_learners::foreign::{Gap, Node};
use graven_values::Result;

use super::text::{Section, damaged, unsupported};

/// Bits of a split's `decision_type`. The two above them say what counts as missing.
const CATEGORICAL: u8 = 1;
const DEFAULT_LEFT: u8 = 2;

/// Breadth first. In the file a child is a split's number, or the complement of a leaf's.
pub fn nodes(tree: &Section) -> Result<Vec<Node>> {
    if tree.has("is_linear") && tree.one::<u8>("is_linear")? != 0 {
        return Err(unsupported("linear trees"));
    }
    let leaves: Vec<f64> = tree.exactly("leaf_value", tree.one("num_leaves")?)?;
    let count = match leaves[..] {
        [] => return Err(damaged("a tree has no leaf")),
        [only] => return Ok(vec![Node::Leaf(only)]),
        _ => leaves.len() - 1,
    };
    let (left, right) = (tree.exactly::<i32>("left_child", count)?, tree.exactly("right_child", count)?);
    let mut splits: Vec<_> = splits(tree, count)?.into_iter().map(Some).collect();
    let (mut nodes, mut waiting) = (Vec::new(), VecDeque::from([0_i32]));
    while let Some(child) = waiting.pop_front() {
        let node = match usize::try_from(child) {
            // Taken, so that a split with two parents is found out.
            Ok(at) => {
                splits.get_mut(at).and_then(Option::take).inspect(|_| waiting.extend([left[at], right[at]]))
            }
            Err(_) => leaves.get(!child as usize).copied().map(Node::Leaf),
        };
        nodes.push(node.ok_or_else(|| damaged("a tree's nodes do not fit together"))?);
    }
    Ok(nodes)
}

fn splits(tree: &Section, count: usize) -> Result<Vec<Node>> {
    let features: Vec<usize> = tree.exactly("split_feature", count)?;
    let thresholds: Vec<f64> = tree.exactly("threshold", count)?;
    let decisions: Vec<u8> = tree.exactly("decision_type", count)?;
    let (bounds, bits): (Vec<usize>, Vec<u32>) = match tree.one::<usize>("num_cat")? {
        0 => Default::default(),
        _ => (tree.list("cat_boundaries")?, tree.list("cat_threshold")?),
    };
    let mut unclaimed = bits.len();
    let split = |at: usize| {
        let (feature, threshold, decision) = (features[at], thresholds[at], decisions[at]);
        if decision & CATEGORICAL != 0 {
            let set =
                bounds.get(threshold as usize..).and_then(|ends| bits.get(*ends.first()?..*ends.get(1)?));
            // Each split has words of its own, so the copies take no more room than the file.
            let set = set.filter(|set| set.len() <= unclaimed);
            let left = set.ok_or_else(|| damaged("a split lacks its categories"))?.to_vec();
            unclaimed -= left.len();
            return Ok(Node::Set { feature, left });
        }
        let right = decision & DEFAULT_LEFT == 0;
        let gap = match decision >> 2 {
            0 => Gap::AsZero,
            1 => Gap::AsideWithZero { right },
            2 => Gap::Aside { right },
            _ => return Err(unsupported(&format!("the decision type {decision}"))),
        };
        Ok(Node::Threshold { feature, threshold, gap })
    };
    (0..count).map(split).collect()
}
