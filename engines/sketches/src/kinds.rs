//! The kinds of sketch: how each groups the rows, and how it weights the groups.

use ndarray::Array1;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::block::Block;
use crate::build::{self, COMMON, Groups, Space};
use crate::kernel::Blobs;
use crate::parallel;
use crate::sketch::MAX_POINTS;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    /// A reduced kernel mean embedding: points whose weights are fitted to the island's kernel.
    #[default]
    Rkme,
    /// Half as many cluster centres, weighted by their sizes and with one spread for all.
    Centres,
    /// Each column's distribution, and nothing of how columns go together.
    Columns,
}

pub(crate) trait Summary {
    /// Each point's count of rows, and a block for each column.
    fn summarise(&self, space: &Space) -> (Vec<f64>, Vec<Block>);

    fn weights(&self, blobs: &Blobs) -> Array1<f32> {
        blobs.faded_shares()
    }
}

impl Kind {
    pub(crate) fn summary(self) -> &'static dyn Summary {
        match self {
            Self::Rkme => &Rkme,
            Self::Centres => &Centres,
            Self::Columns => &Columns,
        }
    }
}

struct Rkme;
struct Centres;
struct Columns;

/// Groups of fewer distinct rows than `own_spread` show only the spread that they have together.
fn by_clusters(space: &Space, most: usize, own_spread: usize) -> (Vec<f64>, Vec<Block>) {
    let groups = Groups::new(build::cluster(space, most), &space.rows.copies);
    let columns = space.rows.columns.iter().collect();
    let blocks = parallel::map(space.threads, columns, |column| groups.block(column, own_spread));
    (groups.totals, blocks)
}

impl Summary for Rkme {
    fn summarise(&self, space: &Space) -> (Vec<f64>, Vec<Block>) {
        by_clusters(space, MAX_POINTS, 2 * COMMON)
    }

    fn weights(&self, blobs: &Blobs) -> Array1<f32> {
        blobs.fitted_weights()
    }
}

impl Summary for Centres {
    fn summarise(&self, space: &Space) -> (Vec<f64>, Vec<Block>) {
        by_clusters(space, MAX_POINTS / 2, usize::MAX)
    }
}

impl Summary for Columns {
    /// Cuts each column into slices by rank and deals them out at random, as in a Latin hypercube.
    fn summarise(&self, space: &Space) -> (Vec<f64>, Vec<Block>) {
        let count = space.rows.len();
        let points = (count / COMMON).min(MAX_POINTS / 2);
        let columns = space.rows.columns.iter().zip(0..).collect();
        let blocks = parallel::map(space.threads, columns, |(column, seed)| {
            let mut dealt: Vec<u8> = (0..points as u8).collect();
            dealt.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
            let mut of_row = vec![0; count];
            for (rank, row) in column.ranked(count).into_iter().enumerate() {
                of_row[row] = dealt[rank * points / count];
            }
            Groups::new(of_row, &space.rows.copies).block(column, 2 * COMMON)
        });
        (vec![1.0; points], blocks)
    }
}
