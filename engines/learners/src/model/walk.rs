//! Walks trees with no unpredictable branch.
//!
//! A row comes as whole-number keys, one in each slot. A feature has a slot for each way in which splits
//! treat its gaps, so a step is one comparison whatever the value.

use std::array;
use std::ops::AddAssign;

/// This many walks go side by side, so that one's loads overlap another's.
pub const LANES: usize = 8;
/// Levels that are walked without asking whether every lane has reached its leaf.
const UNCHECKED: usize = 8;

/// One slot's keys, for rows that walk together.
pub type Keys = [i32; LANES];

pub enum Test<T> {
    Leaf(T),
    /// Keys above this one go right.
    Above {
        slot: u32,
        key: i32,
    },
    /// Keys whose bit is set go right. The last word also serves negative keys and those past the end.
    Among {
        slot: u32,
        words: Vec<u64>,
    },
}

/// Any node as one test. A leaf fails its test and is its own left child.
#[derive(Clone, Copy, Debug)]
#[repr(align(16))]
struct Step {
    above: i32,
    slot: u32,
    left: u32,
}

/// A tree whose leaves hold a `T`.
#[derive(Clone, Debug)]
pub struct Walk<T> {
    steps: Vec<Step>,
    leaves: Vec<T>,
    /// Each step's first and last place in `words`. Empty if no step tests a set.
    sets: Vec<[u32; 2]>,
    words: Vec<u64>,
    depth: usize,
}

impl<T> AsRef<Self> for Walk<T> {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<T: Copy + Default> Walk<T> {
    /// The nodes are listed breadth first.
    pub fn new(tests: impl IntoIterator<Item = Test<T>>) -> Result<Self, &'static str> {
        let mut walk = Self { steps: vec![], leaves: vec![], sets: vec![], words: vec![0], depth: 0 };
        let (mut children, mut level_end) = (1, 1);
        for (at, test) in (0..).zip(tests) {
            // A child then always follows its parent, so that every walk ends.
            if at >= children {
                return Err("a tree has a node without a parent");
            }
            if at == level_end {
                (walk.depth, level_end) = (walk.depth + 1, children);
            }
            let (mut step, mut leaf, mut set) =
                (Step { above: i32::MAX, slot: 0, left: children }, T::default(), [0, 0]);
            match test {
                Test::Leaf(value) => (step.left, leaf) = (at, value),
                Test::Above { slot, key } => (step.slot, step.above) = (slot, key),
                Test::Among { slot, words } => {
                    let first = walk.words.len();
                    walk.words.extend(words);
                    (step.slot, set) = (slot, [first as u32, walk.words.len() as u32 - 1]);
                }
            }
            children += if step.left == at { 0 } else { 2 };
            walk.steps.push(step);
            walk.leaves.push(leaf);
            walk.sets.push(set);
        }
        if walk.words.len() == 1 {
            walk.sets = Vec::new();
        }
        if children as usize == walk.steps.len() { Ok(walk) } else { Err("a tree lacks a node") }
    }

    pub fn left(&self, at: usize) -> usize {
        self.steps[at].left as usize
    }

    #[inline(always)]
    fn next(&self, at: u32, keys: &[Keys], row: usize, has_sets: bool) -> u32 {
        let step = &self.steps[at as usize];
        let key = keys[step.slot as usize][row];
        let mut right = key > step.above;
        if has_sets {
            let [first, last] = self.sets[at as usize];
            let word = self.words[last.min(first + key as u32 / u64::BITS) as usize];
            right |= word.wrapping_shr(key as u32) & 1 == 1;
        }
        step.left.wrapping_add(u32::from(right))
    }

    /// The leaves that a group of rows reaches.
    #[inline(never)]
    fn ends<const SETS: bool>(&self, keys: &[Keys]) -> [u32; LANES] {
        descend(self.depth, |lane, at| self.next(at, keys, lane, SETS))
    }
}

#[inline(always)]
fn descend(depth: usize, next: impl Fn(usize, u32) -> u32) -> [u32; LANES] {
    let mut at = [0; LANES];
    for _ in 0..depth.min(UNCHECKED) {
        for (lane, at) in at.iter_mut().enumerate() {
            *at = next(lane, *at);
        }
    }
    for _ in UNCHECKED..depth {
        let mut moved = 0;
        for (lane, at) in at.iter_mut().enumerate() {
            let to = next(lane, *at);
            moved |= to ^ *at;
            *at = to;
        }
        if moved == 0 {
            break;
        }
    }
    at
}

/// Rows whose keys stay in cache while every tree is walked.
pub fn block_rows(slots: usize) -> usize {
    const CACHED_KEYS: usize = 8 << 10;
    (CACHED_KEYS / slots).clamp(128, 256) / LANES * LANES
}

/// Adds tree `t`'s leaf to output `t % outputs` of each row of `sums`, in the trees' order. `keys` holds all
/// `slots` of the first `LANES` rows, then those of the next.
pub fn add_leaves<T: Copy + Default + AddAssign>(
    trees: &[impl AsRef<Walk<T>>],
    (keys, slots): (&[Keys], usize),
    (sums, outputs): (&mut [T], usize),
) {
    let groups = sums.len() / outputs / LANES;
    let (grouped, rest) = sums.split_at_mut(groups * LANES * outputs);
    for (tree, output) in trees.iter().zip((0..outputs).cycle()).take_while(|_| groups > 0) {
        let tree = tree.as_ref();
        for group in 0..groups {
            let keys = &keys[group * slots..][..slots];
            let ends = if tree.sets.is_empty() { tree.ends::<false>(keys) } else { tree.ends::<true>(keys) };
            for (lane, end) in ends.into_iter().enumerate() {
                grouped[(group * LANES + lane) * outputs + output] += tree.leaves[end as usize];
            }
        }
    }
    for (row, sums) in rest.chunks_exact_mut(outputs).enumerate() {
        add_for_one(trees, &keys[groups * slots..], row % LANES, sums);
    }
}

/// A row that has no group fills the lanes with trees.
fn add_for_one<T: Copy + Default + AddAssign>(
    trees: &[impl AsRef<Walk<T>>],
    keys: &[Keys],
    row: usize,
    sums: &mut [T],
) {
    let mut outputs = (0..sums.len()).cycle();
    for some in trees.chunks(LANES) {
        let lanes: [&Walk<T>; LANES] = array::from_fn(|lane| some[lane.min(some.len() - 1)].as_ref());
        let depth = lanes.iter().fold(0, |depth, tree| tree.depth.max(depth));
        let ends = descend(depth, |lane, at| lanes[lane].next(at, keys, row, !lanes[lane].sets.is_empty()));
        for (lane, output) in (0..some.len()).zip(&mut outputs) {
            sums[output] += lanes[lane].leaves[ends[lane] as usize];
        }
    }
}
