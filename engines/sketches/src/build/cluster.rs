//! Groups of similar rows, none of which is small enough to give a row away.
//!
//! k-means++ (Arthur and Vassilvitskii, 2007) and Lloyd's rounds on a sample place the centres. One
//! pass then gives every row to its nearest.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{COMMON, MIN_GROUP, Space};
use crate::{kernel, parallel};

const SAMPLE: usize = 4096;
const SEED_SAMPLE: usize = 1024;
const ROUNDS: usize = 6;
const CHUNK: usize = 256;
/// Rows nearer than this share of the table's variance may be one row, told many ways.
const TIGHT: f32 = 0.03;

/// Each row's group, numbered from 0 without holes.
pub fn cluster(space: &Space, most: usize) -> Vec<u8> {
    let rows: Vec<u32> = (0..space.rows.len() as u32).collect();
    let most = most.min(rows.len() / MIN_GROUP);
    let sample = space.points(&rows[..rows.len().min(SAMPLE)]);
    let mut centres = seeds(&sample, most);
    for _ in 0..ROUNDS {
        move_to_means(&mut centres, &sample, space.threads);
    }
    let chunks = rows.chunks(CHUNK).collect();
    let nearest = parallel::map(space.threads, chunks, |rows| nearest(space.points(rows).view(), &centres));
    let mut members = vec![Vec::new(); centres.nrows()];
    nearest.into_iter().flatten().zip(&rows).for_each(|(group, &row)| members[group].push(row));
    let mut clusters = Clusters { space, members, tight: TIGHT * sample.var_axis(Axis(0), 0.0).sum() };
    clusters.dissolve_exposed(centres);
    clusters.split_up_to(most);
    let mut of_row = vec![0; rows.len()];
    for (members, group) in clusters.members.iter().zip(0..) {
        members.iter().for_each(|&row| of_row[row as usize] = group);
    }
    of_row
}

fn seeds(sample: &Array2<f32>, count: usize) -> Array2<f32> {
    let sample = sample.slice(ndarray::s![..sample.nrows().min(SEED_SAMPLE), ..]);
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let lengths = sample.pow2().sum_axis(Axis(1));
    let mut gaps = Array1::from_elem(sample.nrows(), f32::MAX);
    let mut chosen = vec![0];
    while chosen.len() < count {
        let last = chosen[chosen.len() - 1];
        let distances = &lengths - sample.dot(&sample.row(last)) * 2.0 + lengths[last];
        gaps.zip_mut_with(&distances, |gap, distance| *gap = gap.min(distance.max(0.0)));
        let mut left = random.random::<f32>() * gaps.sum();
        let reached = |gap: &f32| {
            left -= gap;
            left < 0.0
        };
        let Some(next) = gaps.iter().position(reached) else { break };
        chosen.push(next);
    }
    sample.select(Axis(0), &chosen)
}

fn nearest(points: ArrayView2<f32>, centres: &Array2<f32>) -> Vec<usize> {
    let mut best = vec![(f32::MAX, 0u32); points.nrows()];
    // A centre at a time, so that the comparisons vectorise across points.
    for (distances, centre) in kernel::distances(centres.view(), points).rows().into_iter().zip(0..) {
        for (best, &distance) in best.iter_mut().zip(distances.as_slice().unwrap_or_default()) {
            *best = if distance < best.0 { (distance, centre) } else { *best };
        }
    }
    best.into_iter().map(|(_, centre)| centre as usize).collect()
}

fn move_to_means(centres: &mut Array2<f32>, sample: &Array2<f32>, threads: usize) {
    let mut sums = Array2::<f32>::zeros(centres.dim());
    let mut counts = vec![0.0; centres.nrows()];
    let chunks = sample.axis_chunks_iter(Axis(0), CHUNK).collect();
    let nearest = parallel::map(threads, chunks, |chunk| nearest(chunk, centres));
    for (point, centre) in sample.rows().into_iter().zip(nearest.into_iter().flatten()) {
        sums.row_mut(centre).scaled_add(1.0, &point);
        counts[centre] += 1.0;
    }
    for (centre, count) in counts.into_iter().enumerate().filter(|(_, count)| *count > 0.0) {
        centres.row_mut(centre).assign(&(&sums.row(centre) / count));
    }
}

/// The squared distance along all but the widest of several axes: rows that differ in one column
/// alone, such as a time, are still one row told many ways.
fn unlikeness(a: ArrayView1<f32>, b: ArrayView1<f32>) -> f32 {
    let squares = || a.iter().zip(&b).map(|(a, b)| (a - b) * (a - b));
    squares().sum::<f32>() - if a.len() > 3 { squares().fold(0.0, f32::max) } else { 0.0 }
}

struct Clusters<'a> {
    space: &'a Space<'a>,
    members: Vec<Vec<u32>>,
    tight: f32,
}

impl Clusters<'_> {
    /// Whether the mean of these rows would show one of them: they are too few, or most are alike
    /// without being common.
    fn exposes(&self, rows: &[u32]) -> bool {
        if !(MIN_GROUP..2 * COMMON).contains(&rows.len()) {
            return rows.len() < MIN_GROUP;
        }
        let points = self.space.points(rows);
        let alike = |row| points.rows().into_iter().filter(|&it| unlikeness(row, it) <= self.tight).count();
        let most = points.rows().into_iter().map(alike).max().unwrap_or(0);
        most < COMMON && most * 2 > rows.len()
    }

    /// Gives the rows of exposed groups to their neighbours, the smallest first.
    fn dissolve_exposed(&mut self, mut centres: Array2<f32>) {
        while self.members.len() > 1 {
            let exposed = (0..self.members.len()).filter(|&group| self.exposes(&self.members[group]));
            let Some(group) = exposed.min_by_key(|&group| self.members[group].len()) else { return };
            let rows = self.members.remove(group);
            centres.remove_index(Axis(0), group);
            for (&row, group) in rows.iter().zip(nearest(self.space.points(&rows).view(), &centres)) {
                self.members[group].push(row);
            }
        }
    }

    /// Wins back the groups that were dissolved, by halving the largest.
    fn split_up_to(&mut self, most: usize) {
        let mut whole = Vec::new();
        while whole.len() + self.members.len() < most {
            self.members.sort_by_key(Vec::len);
            let Some(rows) = self.members.pop() else { break };
            match self.halves(&rows) {
                Some(halves) => self.members.extend(halves),
                None => whole.push(rows),
            }
        }
        self.members.extend(whole);
    }

    /// Cuts across the direction in which the rows scatter most, which power iteration finds.
    fn halves(&self, rows: &[u32]) -> Option<[Vec<u32>; 2]> {
        if !(2 * MIN_GROUP..=SAMPLE).contains(&rows.len()) {
            return None;
        }
        let points = self.space.points(rows);
        let points = &points - points.mean_axis(Axis(0))?;
        let shortened = |it: ArrayView1<f32>| &it / it.dot(&it).sqrt().max(f32::MIN_POSITIVE);
        let mut along = points.dot(&points.row(0));
        for _ in 0..4 {
            along = points.dot(&shortened(along.dot(&points).view()));
        }
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by(|&a, &b| along[a].total_cmp(&along[b]));
        let cut = along.iter().filter(|&&at| at < 0.0).count().clamp(MIN_GROUP, rows.len() - MIN_GROUP);
        let halves =
            [&order[..cut], &order[cut..]].map(|half| half.iter().map(|&at| rows[at]).collect::<Vec<_>>());
        (!halves.iter().any(|half| self.exposes(half))).then_some(halves)
    }
}
