//! The first few rows of each kind, cut to a size that can be read.

use super::Versions;
use super::grid::Grid;
use super::pairs::{Both, NEW, OLD};
use super::report::{SampleCell, SampleRow};

const CELLS: usize = 30;
const CELL_CHARS: usize = 80;
/// What a long cell keeps before its first difference.
const LEAD_CHARS: usize = 20;

impl Versions<'_> {
    pub(super) fn samples(
        &self,
        changed: &[Both<u32>],
        left: &Both<Vec<u32>>,
        key: &[usize],
        most: usize,
    ) -> Vec<SampleRow> {
        let changed = changed.iter().take(most).map(|&pair| self.changed_row(pair, key));
        let removed = left[OLD].iter().take(most).map(|&row| SampleRow {
            old_row: Some(row + 1),
            new_row: None,
            cells: whole(self.old, row).map(|(column, old)| SampleCell { column, old, new: None }).collect(),
        });
        let added = left[NEW].iter().take(most).map(|&row| SampleRow {
            old_row: None,
            new_row: Some(row + 1),
            cells: whole(self.new, row).map(|(column, new)| SampleCell { column, old: None, new }).collect(),
        });
        changed.chain(removed).chain(added).collect()
    }

    fn changed_row(&self, pair: Both<u32>, key: &[usize]) -> SampleRow {
        let key = key.iter().map(|&at| &self.shared[at]);
        let shown = key.chain(self.shared.iter().filter(|shared| shared.differs(pair)).take(CELLS));
        let cells = shown.map(|shared| {
            let [old, new] = [OLD, NEW].map(|side| shared.columns[side].text(pair[side]));
            let agreeing = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
            let skipped = if old == new || agreeing < CELL_CHARS { 0 } else { agreeing - LEAD_CHARS };
            SampleCell {
                column: cut(shared.name(), 0),
                old: Some(cut(old, skipped)),
                new: Some(cut(new, skipped)),
            }
        });
        SampleRow { old_row: Some(pair[OLD] + 1), new_row: Some(pair[NEW] + 1), cells: cells.collect() }
    }
}

fn whole(table: &Grid, row: u32) -> impl Iterator<Item = (String, Option<String>)> {
    table.columns.iter().take(CELLS).map(move |column| (cut(&column.name, 0), Some(cut(column.text(row), 0))))
}

fn cut(cell: &str, skipped: usize) -> String {
    let mut rest = cell.chars().skip(skipped);
    let kept: String = rest.by_ref().take(CELL_CHARS).collect();
    let dots = |more: bool| if more { "…" } else { "" };
    format!("{}{kept}{}", dots(skipped > 0), dots(rest.next().is_some()))
}
