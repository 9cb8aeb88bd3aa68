//! What differs between two dataset versions.

use async_graphql::{Context, Object, SimpleObject};
use graven_app::DiffOptions;
use graven_table::diff as table;
use graven_values::Result;

use super::scalar::Long;
use super::session;

#[derive(SimpleObject)]
struct Diff {
    added: Vec<Change>,
    removed: Vec<Change>,
    modified: Vec<Change>,
}

#[derive(SimpleObject)]
struct Change {
    path: String,
    /// Null where the version has no regular file.
    old_bytes: Option<Long>,
    new_bytes: Option<Long>,
    /// Null for a file that is no table. Asking for it reads the file in both versions.
    #[graphql(complexity = "100_000 + child_complexity")]
    table: Option<TableDiff>,
    /// Why what looks like a table was not compared, or not by the given key. Null unless `table` is asked for.
    note: Option<String>,
}

#[derive(SimpleObject)]
struct TableDiff {
    rows: RowCounts,
    /// No row was added, removed or changed, but their order is another.
    reordered: bool,
    /// Whether the titles or comments above the header differ.
    titles_changed: bool,
    /// The columns that rows were matched by, if any.
    key: Vec<String>,
    columns: ColumnChanges,
    samples: Vec<SampleRow>,
}

/// Rows are compared in the columns that both versions have.
#[derive(SimpleObject)]
struct RowCounts {
    added: u32,
    removed: u32,
    changed: u32,
    same: u32,
}

#[derive(SimpleObject)]
struct ColumnChanges {
    added: Vec<String>,
    removed: Vec<String>,
    renamed: Vec<RenamedColumn>,
    moved: Vec<String>,
    changed: Vec<ChangedColumn>,
}

#[derive(SimpleObject)]
struct RenamedColumn {
    from: String,
    to: String,
}

#[derive(SimpleObject)]
struct ChangedColumn {
    name: String,
    cells: u32,
}

/// Rows count from 1 under the header. An added row has no `oldRow`, and a removed one no `newRow`.
#[derive(SimpleObject)]
struct SampleRow {
    old_row: Option<u32>,
    new_row: Option<u32>,
    /// Of a changed row, only the key and the cells that differ.
    cells: Vec<SampleCell>,
}

#[derive(SimpleObject)]
struct SampleCell {
    column: String,
    old: Option<String>,
    new: Option<String>,
}

impl From<graven_app::Change> for Change {
    fn from(change: graven_app::Change) -> Self {
        Self {
            path: change.path.to_string_lossy().into_owned(),
            old_bytes: change.old_bytes.map(Long::from),
            new_bytes: change.new_bytes.map(Long::from),
            table: change.table.map(TableDiff::from),
            note: change.note.map(|note| note.message),
        }
    }
}

impl From<table::TableDiff> for TableDiff {
    fn from(
        table::TableDiff { rows, reordered, titles_changed, key, columns, samples }: table::TableDiff,
    ) -> Self {
        let table::RowCounts { added, removed, changed, same } = rows;
        let rows = RowCounts { added, removed, changed, same };
        let table::ColumnChanges { added, removed, renamed, moved, changed } = columns;
        let renamed =
            renamed.into_iter().map(|table::Renamed { from, to }| RenamedColumn { from, to }).collect();
        let changed = changed
            .into_iter()
            .map(|table::ChangedColumn { name, cells }| ChangedColumn { name, cells })
            .collect();
        let columns = ColumnChanges { added, removed, renamed, moved, changed };
        let cell = |table::SampleCell { column, old, new }| SampleCell { column, old, new };
        let row = |table::SampleRow { old_row, new_row, cells }| SampleRow {
            old_row,
            new_row,
            cells: cells.into_iter().map(cell).collect(),
        };
        Self {
            rows,
            reordered,
            titles_changed,
            key,
            columns,
            samples: samples.into_iter().map(row).collect(),
        }
    }
}

#[derive(Default)]
pub struct DiffQuery;

#[Object]
impl DiffQuery {
    /// The files that differ between two versions, and the rows of those that are tables.
    #[graphql(complexity = "50_000 + child_complexity")]
    async fn diff(
        &self,
        ctx: &Context<'_>,
        from: String,
        to: String,
        #[graphql(default, desc = "Files and folders to look at; all, if there are none.")] paths: Vec<
            String,
        >,
        #[graphql(default, desc = "The columns to match rows by.")] key: Vec<String>,
        #[graphql(default = 3, desc = "Sample rows of each kind for a table, up to 100.")] rows: u32,
    ) -> Result<Diff> {
        let tables =
            ["added", "removed", "modified"].map(|list| ctx.look_ahead().field(list).field("table").exists());
        let options = DiffOptions { paths, key, rows: rows as usize, tables };
        let diff = session(ctx).diff(&from.parse()?, &to.parse()?, &options)?;
        let [added, removed, modified] = [diff.added, diff.removed, diff.modified]
            .map(|list| list.into_iter().map(Change::from).collect());
        Ok(Diff { added, removed, modified })
    }
}
