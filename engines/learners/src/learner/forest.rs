//! Random forests (Breiman, 2001) and extra trees (Geurts et al., 2006), on binned features.

use std::collections::{HashMap, VecDeque};

use graven_values::{Error, Result};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::Size;
use super::votes::Votes;
use crate::frame::Frame;
use crate::loss::Loss;
use crate::model::tree::{Forest, Node, Tree};
use crate::prepare::Labelled;

const BINS: usize = u128::BITS as usize;
/// In the whole forest, which bounds its size.
const MAX_LEAVES: usize = 40_000;
const MAX_ROWS_PER_TREE: usize = 30_000;
/// Bins are cut from about this many rows.
const SAMPLE: usize = 4_000;

#[derive(Clone, Copy, Debug)]
pub struct Bagging {
    /// Extra trees: one random threshold for each feature, and no bootstrap.
    pub random_thresholds: bool,
    pub trees: usize,
    pub min_leaf: usize,
    pub column_share: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bagged {
    /// Each tree has an output of its own, and each leaf is the number of a row of `means`.
    forest: Forest,
    means: Vec<f32>,
    votes: Votes,
}

impl Bagged {
    pub fn apply(&self, features: &Frame) -> Frame {
        let (outputs, share) = (self.votes.outputs, 1.0 / self.forest.base.len() as f32);
        let mut margins = Frame::repeat(&vec![0.0; outputs], features.len());
        let last = self.means.len() / outputs - 1;
        for (sums, leaves) in margins.values.chunks_exact_mut(outputs).zip(self.forest.apply(features).rows())
        {
            for leaf in leaves {
                let means = &self.means[last.min(*leaf as usize) * outputs..];
                sums.iter_mut().zip(means).for_each(|(sum, mean)| *sum += share * mean);
            }
        }
        self.votes.to_margins(&mut margins.values);
        margins
    }

    pub fn width(&self, input: usize) -> Option<usize> {
        (self.forest.width(input)? > 0 && self.means.len() >= self.votes.outputs)
            .then_some(self.votes.outputs)
    }

    pub fn bytes(&self) -> usize {
        self.forest.bytes() + size_of_val(self.means.as_slice())
    }
}

impl Bagging {
    fn tried(self, width: usize) -> usize {
        ((self.column_share * width as f64).ceil() as usize).min(width)
    }

    /// To train, and to predict a row.
    pub(super) fn nanoseconds(self, size: Size) -> (f64, f64) {
        let rows = size.rows.clamp(2, MAX_ROWS_PER_TREE) as f64;
        let level = self.tried(size.width) as f64 * (2.5 + 0.15 * size.outputs as f64) + 6.0;
        let walk = self.trees as f64 * rows.log2();
        (walk * rows * level + 30.0 * (size.rows * size.width) as f64, 4.0 * walk)
    }

    pub(super) fn train(
        self,
        rows: &Labelled,
        loss: Loss,
        seed: u64,
        mut go_on: impl FnMut() -> bool,
    ) -> Result<Bagged> {
        let (votes, count) = (Votes::new(loss, 0.01), rows.labels.len());
        let (leaves, drawn) =
            (MAX_LEAVES / self.trees / votes.outputs.div_ceil(8), count.min(MAX_ROWS_PER_TREE));
        let mut grower = Grower {
            bagging: Self {
                min_leaf: self.min_leaf.min(count / 8).max(drawn / (2 * leaves.max(1))).max(1),
                ..self
            },
            features: rows.features.columns().iter().map(|values| Binned::new(values)).collect(),
            order: (0..rows.features.width).collect(),
            votes: rows.labels.iter().map(|label| votes.of(*label)).collect(),
            outputs: votes.outputs,
            counts: [0; BINS],
            sums: vec![0.0; BINS * votes.outputs],
            left: vec![0.0; votes.outputs],
            means: Vec::new(),
            known: HashMap::new(),
            random: Xoshiro256PlusPlus::seed_from_u64(seed),
        };
        let mut trees = Vec::new();
        loop {
            let whole = self.random_thresholds && drawn == count;
            let draw = |at| if whole { at } else { grower.random.random_range(0..count as u32) };
            let mut sample: Vec<u32> = (0..drawn as u32).map(draw).collect();
            trees.push(grower.tree(&mut sample, leaves.max(2))?);
            if trees.len() == self.trees || !go_on() {
                return Ok(Bagged {
                    forest: Forest { base: vec![0.0; trees.len()], trees },
                    means: grower.means,
                    votes,
                });
            }
        }
    }
}

/// A value's bin is the number of edges that it reaches, so gaps have bin 0 to themselves.
struct Binned {
    edges: Vec<f32>,
    bins: Vec<u8>,
}

impl Binned {
    fn new(values: &[f32]) -> Self {
        let sample = values.iter().step_by(values.len().div_ceil(SAMPLE));
        let mut sorted: Vec<f32> = sample.copied().filter(|value| !value.is_nan()).collect();
        sorted.sort_unstable_by(f32::total_cmp);
        sorted.dedup();
        let pairs = sorted.windows(2).step_by(sorted.len().div_ceil(BINS - 2).max(1));
        let middles = pairs.map(|pair| (pair[0] / 2.0 + pair[1] / 2.0).max(pair[0].next_up()));
        let edges: Vec<f32> = [f32::MIN].into_iter().chain(middles).collect();
        let bins = values.iter().map(|value| edges.partition_point(|edge| edge <= value) as u8).collect();
        Self { edges, bins }
    }
}

struct Grower {
    bagging: Bagging,
    features: Vec<Binned>,
    order: Vec<usize>,
    votes: Vec<(usize, f32)>,
    outputs: usize,
    /// A histogram, which is all zeros between two uses.
    counts: [u32; BINS],
    sums: Vec<f32>,
    left: Vec<f32>,
    /// The leaves' different means, and the number of each.
    means: Vec<f32>,
    known: HashMap<Vec<u32>, usize>,
    random: Xoshiro256PlusPlus,
}

/// Rows above `bin` go right.
#[derive(Clone, Copy)]
struct Split {
    gain: f32,
    feature: usize,
    bin: usize,
}

impl Grower {
    fn tree(&mut self, rows: &mut [u32], most_leaves: usize) -> Result<Tree> {
        let (mut nodes, mut waiting, mut leaves) = (Vec::new(), VecDeque::from([rows]), 1);
        while let Some(rows) = waiting.pop_front() {
            let mut total = vec![0.0; self.outputs];
            rows.iter().map(|row| self.votes[*row as usize]).for_each(|(output, vote)| total[output] += vote);
            let split = if leaves < most_leaves { self.best_split(rows, &total) } else { None };
            let Some(Split { feature, bin, .. }) = split else {
                nodes.push(self.leaf(&total, rows.len()));
                continue;
            };
            let (Binned { edges, bins }, mut lefts) = (&self.features[feature], 0);
            for at in 0..rows.len() {
                rows.swap(at, lefts);
                lefts += usize::from(usize::from(bins[rows[lefts] as usize]) <= bin);
            }
            nodes.push(Node::Threshold { feature: feature as u32, threshold: edges[bin], gap_right: false });
            waiting.extend(<[_; 2]>::from(rows.split_at_mut(lefts)));
            leaves += 1;
        }
        Tree::try_from(nodes).map_err(Error::internal)
    }

    fn leaf(&mut self, total: &[f32], rows: usize) -> Node {
        let (means, next) = (total.iter().map(|sum| sum / rows as f32), self.known.len());
        let number = self.known.entry(means.clone().map(f32::to_bits).collect()).or_insert_with(|| {
            self.means.extend(means);
            next
        });
        Node::Leaf(*number as f32)
    }

    /// Goes on past its share of the features until one of them can split.
    fn best_split(&mut self, rows: &[u32], total: &[f32]) -> Option<Split> {
        let first = self.votes[rows[0] as usize];
        if rows.len() < 2 * self.bagging.min_leaf || rows.iter().all(|row| self.votes[*row as usize] == first)
        {
            return None;
        }
        let (mut best, width) = (None::<Split>, self.order.len());
        let tried = self.bagging.tried(width);
        for at in 0..width.min(3 * tried) {
            if at >= tried && best.is_some() {
                break;
            }
            self.order.swap(at, self.random.random_range(at..width));
            let split = self.split(self.order[at], rows, total);
            best = split.filter(|split| best.is_none_or(|best| split.gain > best.gain)).or(best);
        }
        best
    }

    /// By the fall in squared error, which for classes is the Gini index.
    fn split(&mut self, feature: usize, rows: &[u32], total: &[f32]) -> Option<Split> {
        let (bins, outputs, mut filled) = (&self.features[feature].bins, self.outputs, 0_u128);
        for &row in rows {
            let (bin, (output, vote)) = (usize::from(bins[row as usize]) % BINS, self.votes[row as usize]);
            self.counts[bin] += 1;
            self.sums[bin * outputs + output] += vote;
            filled |= 1 << bin;
        }
        let span = filled.trailing_zeros() as usize..filled.ilog2() as usize;
        let drawn =
            (self.bagging.random_thresholds && !span.is_empty()).then(|| self.random.random_range(span));
        let (mut best, mut lefts) = (None::<Split>, 0);
        self.left.fill(0.0);
        while filled != 0 {
            let bin = filled.trailing_zeros() as usize;
            filled &= filled - 1;
            let next = filled.trailing_zeros() as usize;
            lefts += std::mem::take(&mut self.counts[bin]) as usize;
            let sums = &mut self.sums[bin * outputs..];
            self.left.iter_mut().zip(sums).for_each(|(left, sum)| *left += std::mem::take(sum));
            let rights = rows.len() - lefts;
            if lefts.min(rights) >= self.bagging.min_leaf && drawn.is_none_or(|at| (bin..next).contains(&at))
            {
                let (a, b) = (1.0 / lefts as f32, 1.0 / rights as f32);
                let sides = self.left.iter().zip(total);
                let gain = sides.map(|(left, all)| a * left * left + b * (all - left).powi(2)).sum();
                if best.is_none_or(|best| gain > best.gain) {
                    // A cut above the gaps' bin leaves every value on one side.
                    let middle = if bin == 0 { 0 } else { (bin + next - 1) / 2 };
                    best = Some(Split { gain, feature, bin: drawn.unwrap_or(middle) });
                }
            }
        }
        best
    }
}
