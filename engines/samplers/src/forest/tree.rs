//! A regression tree that takes the best of a few random splits (Geurts et al., "Extremely randomized
//! trees", 2006). Random thresholds need no sorting, and make a forest of such trees smooth.

use rand::RngExt;

use crate::sampler::Rng;

/// How many random splits compete at a node, at most.
const MAX_SPLITS: usize = 48;

/// Rows to learn from. No coordinate is NaN.
pub(crate) struct Table {
    pub columns: Vec<Column>,
    pub targets: Vec<f32>,
}

pub(crate) struct Column {
    pub values: Vec<f32>,
    pub unordered: bool,
}

#[derive(Clone, Copy)]
struct Split {
    axis: usize,
    at: f32,
    unordered: bool,
}

impl Split {
    fn goes_left(&self, value: f32) -> bool {
        if self.unordered { value == self.at } else { value <= self.at }
    }
}

enum Node {
    Leaf(f32),
    /// The left child is the next node.
    Fork {
        split: Split,
        right: usize,
    },
}

pub(crate) struct Tree(Vec<Node>);

impl Tree {
    /// No leaf has fewer rows than `leaf`, unless the table has.
    pub fn grow(table: &Table, leaf: usize, rng: &mut Rng) -> Self {
        let mut rows: Vec<_> = (0..table.targets.len()).collect();
        let (mut nodes, mut waiting) = (Vec::new(), vec![(&mut rows[..], None)]);
        while let Some((rows, parent)) = waiting.pop() {
            let place = nodes.len();
            if let Some(Node::Fork { right, .. }) = parent.and_then(|parent: usize| nodes.get_mut(parent)) {
                *right = place;
            }
            let mean = rows.iter().map(|row| table.targets[*row]).sum::<f32>() / rows.len() as f32;
            let Some(split) = best_split(table, rows, mean, leaf, rng) else {
                nodes.push(Node::Leaf(mean));
                continue;
            };
            let mut lefts = 0;
            for index in 0..rows.len() {
                if split.goes_left(table.columns[split.axis].values[rows[index]]) {
                    rows.swap(lefts, index);
                    lefts += 1;
                }
            }
            let (left, right) = rows.split_at_mut(lefts);
            nodes.push(Node::Fork { split, right: 0 });
            waiting.extend([(right, Some(place)), (left, None)]);
        }
        Self(nodes)
    }

    /// `coordinate` is asked only for the axes on the way to the leaf.
    pub fn predict(&self, mut coordinate: impl FnMut(usize) -> f32) -> f32 {
        let mut place = 0;
        loop {
            place = match self.0[place] {
                Node::Leaf(mean) => return mean,
                Node::Fork { split, .. } if split.goes_left(coordinate(split.axis)) => place + 1,
                Node::Fork { right, .. } => right,
            };
        }
    }
}

/// The one that removes the most variance.
fn best_split(table: &Table, rows: &[usize], mean: f32, leaf: usize, rng: &mut Rng) -> Option<Split> {
    let (axes, first) = (table.columns.len(), table.targets[rows[0]]);
    if rows.len() < 2 * leaf || axes == 0 || rows.iter().all(|row| table.targets[*row] == first) {
        return None;
    }
    let (start, mut best) = (rng.random_range(0..axes), (0.0, None));
    for axis in (start..).take(axes.clamp(3, MAX_SPLITS)).map(|axis| axis % axes) {
        let Column { values, unordered } = &table.columns[axis];
        let at = if *unordered {
            values[rows[rng.random_range(0..rows.len())]]
        } else {
            let each = rows.iter().map(|row| values[*row]);
            let (low, high) = each.fold((f32::MAX, f32::MIN), |(low, high), at| (low.min(at), high.max(at)));
            low + (high - low) * rng.random::<f32>()
        };
        let split = Split { axis, at, unordered: *unordered };
        let (mut lefts, mut excess) = (0, 0.0);
        for &row in rows {
            let left = usize::from(split.goes_left(values[row]));
            (lefts, excess) = (lefts + left, excess + left as f32 * (table.targets[row] - mean));
        }
        let gain = excess * excess / (lefts * (rows.len() - lefts)) as f32;
        if lefts.min(rows.len() - lefts) >= leaf && gain >= best.0 {
            best = (gain, Some(split));
        }
    }
    best.1
}
