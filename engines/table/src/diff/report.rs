//! The answer, counted from the paired rows.

use serde::{Deserialize, Serialize};

use super::Versions;
use super::grid::{Grid, Written};
use super::pairs::{Both, NEW, OLD, Pairs, RUN};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableDiff {
    pub rows: RowCounts,
    /// No row was added, removed or changed, but their order is another.
    pub reordered: bool,
    /// Whether the titles or comments above the header differ.
    pub titles_changed: bool,
    /// The columns that rows were matched by, if any.
    pub key: Vec<String>,
    pub columns: ColumnChanges,
    pub samples: Vec<SampleRow>,
}

/// Rows are compared in the columns that both versions have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowCounts {
    pub added: u32,
    pub removed: u32,
    pub changed: u32,
    pub same: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnChanges {
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub renamed: Vec<Renamed>,
    pub moved: Vec<String>,
    pub changed: Vec<ChangedColumn>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Renamed {
    pub from: String,
    pub to: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedColumn {
    pub name: String,
    pub cells: u32,
}

/// Rows count from 1 under the header. An added row has no `old_row`, and a removed one no `new_row`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SampleRow {
    pub old_row: Option<u32>,
    pub new_row: Option<u32>,
    /// Of a changed row, only the key and the cells that differ.
    pub cells: Vec<SampleCell>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SampleCell {
    pub column: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl TableDiff {
    pub fn of_added(table: &Grid) -> Self {
        let columns = ColumnChanges { added: names(&table.columns), ..ColumnChanges::default() };
        Self {
            rows: RowCounts { added: table.rows() as u32, ..RowCounts::default() },
            columns,
            ..Self::default()
        }
    }

    pub fn of_removed(table: &Grid) -> Self {
        let columns = ColumnChanges { removed: names(&table.columns), ..ColumnChanges::default() };
        Self {
            rows: RowCounts { removed: table.rows() as u32, ..RowCounts::default() },
            columns,
            ..Self::default()
        }
    }
}

fn names<'a>(columns: impl IntoIterator<Item = &'a Written>) -> Vec<String> {
    columns.into_iter().map(|column| column.name.clone()).collect()
}

impl Versions<'_> {
    pub(super) fn report(&self, pairs: &Pairs, key: &[usize], samples: usize) -> TableDiff {
        let (paired, left) = (pairs.all(), pairs.left());
        let (changed, cells) = self.changes(&paired);
        let rows = RowCounts {
            added: left[NEW].len() as u32,
            removed: left[OLD].len() as u32,
            changed: changed.len() as u32,
            same: (paired.len() - changed.len()) as u32,
        };
        let all_same = rows.added + rows.removed + rows.changed == 0;
        TableDiff {
            rows,
            reordered: all_same && paired.iter().any(|[old, new]| old != new),
            titles_changed: self.old.titles != self.new.titles,
            key: key.iter().map(|&at| self.shared[at].name().to_owned()).collect(),
            columns: self.column_changes(cells),
            samples: self.samples(&changed, &left, key, samples),
        }
    }

    /// The pairs that differ, and for each shared column how many of its cells do.
    fn changes(&self, paired: &[Both<u32>]) -> (Vec<Both<u32>>, Vec<u32>) {
        let runs = self.threads.map(paired.chunks(RUN).collect(), |run| {
            let mut differs = vec![false; run.len()];
            let counts = self.shared.iter().map(|shared| {
                let cells = run.iter().zip(&mut differs).filter(|(pair, _)| shared.differs(**pair));
                cells.fold(0, |count, (_, differs)| {
                    *differs = true;
                    count + 1
                })
            });
            let counts: Vec<u32> = counts.collect();
            (
                run.iter()
                    .zip(differs)
                    .filter_map(|(pair, differs)| differs.then_some(*pair))
                    .collect::<Vec<_>>(),
                counts,
            )
        });
        let cells =
            (0..self.shared.len()).map(|at| runs.iter().map(|(_, counts)| counts[at]).sum()).collect();
        (runs.into_iter().flat_map(|(changed, _)| changed).collect(), cells)
    }

    fn column_changes(&self, cells: Vec<u32>) -> ColumnChanges {
        let [removed, added] = self.unshared().map(names);
        let renamed = self.shared.iter().map(|shared| shared.columns.map(|column| &column.name));
        let changed = self.shared.iter().zip(cells).filter(|(_, cells)| *cells > 0);
        ColumnChanges {
            added,
            removed,
            renamed: renamed
                .filter(|[from, to]| from != to)
                .map(|[from, to]| Renamed { from: from.clone(), to: to.clone() })
                .collect(),
            moved: self.moved(),
            changed: changed
                .map(|(shared, cells)| ChangedColumn { name: shared.name().to_owned(), cells })
                .collect(),
        }
    }
}
