//! From a table to a sketch: drop what is rare, group the rows, and round each group's moments.

mod cluster;
mod column;
mod groups;
mod rows;
mod space;
mod stand_off;

use std::path::Path;

use graven_table::Table;
use graven_values::{Error, Layout, Result};

pub(crate) use self::{cluster::cluster, groups::Groups, space::Space};
use crate::block::Block;
use crate::kinds::Kind;
use crate::layout::check_layout;
use crate::scale::Scale;
use crate::sketch::{SHARE_PARTS, Sketch};

/// The fewest distinct rows behind a point.
pub(crate) const MIN_GROUP: usize = 5;
/// The fewest distinct rows behind a table, a column, a category value or a word.
pub(crate) const COMMON: usize = 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    pub kind: Kind,
    /// The table's column of labels, whatever the layout calls it.
    pub target: Option<&'a str>,
    /// The folder that paths of images start at.
    pub images: Option<&'a Path>,
    /// The island's scale, if it has one. It only guides which rows are grouped.
    pub scale: Option<&'a Scale>,
    pub threads: usize,
}

impl Sketch {
    /// The result depends neither on the order of the rows nor on the number of threads.
    pub fn build(table: &Table, layout: &Layout, options: &Options) -> Result<Self> {
        check_layout(layout)?;
        options.scale.map_or(Ok(()), |scale| scale.check(layout))?;
        // A small table is done sooner than threads start.
        let threads = if table.rows() < 2000 { 1 } else { options.threads };
        let rows = rows::Rows::read(table, layout, options, threads)?;
        let space = Space::new(&rows, layout, options.scale, threads);
        let (totals, mut blocks) = options.kind.summary().summarise(&space);
        if !blocks[..layout.features.len()].iter().any(Block::is_known) {
            return Err(Error::invalid(format!("every value in {} is too rare to sketch", table.name()))
                .hint(format!(
                    "a column needs {COMMON} numbers, or a value that {COMMON} different rows share"
                )));
        }
        stand_off::from_rows(&mut blocks, &rows, totals.len());
        let total: f64 = totals.iter().sum();
        let parts =
            totals.iter().map(|count| ((count / total * SHARE_PARTS).round() as u16).max(1)).collect();
        Self { kind: options.kind, rows: table.rows() as u64, parts, blocks }.checked(layout)
    }
}
