//! What differs between two dataset versions: files, and the rows of tables.

use std::path::{Component, Path, PathBuf};

use graven_blocks::{Changes, Entry, File, Reader, Tree};
use graven_domain::reference::DataRef;
use graven_table::Threads;
use graven_table::diff::{self, Grid, TableDiff};
use graven_values::{Error, Result};

use crate::Session;

const MAX_SAMPLE_ROWS: usize = 100;
/// Only the first tables get sample rows, so that the answer stays small.
const SAMPLED_TABLES: usize = 20;
/// Smaller tables are compared side by side. A larger one takes all cores, and so is in memory alone.
const SMALL_BYTES: u64 = 1 << 20;

/// Each list is sorted. A change of kind or of the executable bit is a modification.
pub struct Diff {
    pub added: Vec<Change>,
    pub removed: Vec<Change>,
    pub modified: Vec<Change>,
}

pub struct Change {
    pub path: PathBuf,
    /// None where the version has no regular file.
    pub old_bytes: Option<u64>,
    pub new_bytes: Option<u64>,
    pub table: Option<TableDiff>,
    /// Why what looks like a table was not compared, or not by the key that was given.
    pub note: Option<Error>,
}

pub struct DiffOptions {
    /// Files and folders to look at; all, if there are none.
    pub paths: Vec<String>,
    pub key: Vec<String>,
    /// How many sample rows of each kind a table gets.
    pub rows: usize,
    /// Whether to read the tables among the added, the removed and the modified files.
    pub tables: [bool; 3],
}

struct Version<'a> {
    reader: Reader<'a>,
    tree: Tree,
}

impl Session {
    pub fn diff(&self, from: &DataRef, to: &DataRef, options: &DiffOptions) -> Result<Diff> {
        if options.rows > MAX_SAMPLE_ROWS {
            return Err(Error::invalid(format!("a diff shows at most {MAX_SAMPLE_ROWS} rows of each kind"))
                .hint("check out both versions to see them all"));
        }
        let datasets = [self.dataset_version(from)?.dataset, self.dataset_version(to)?.dataset];
        self.rewriting(&datasets, |_| self.compare(from, to, options).map(Some))
    }

    fn compare(&self, from: &DataRef, to: &DataRef, options: &DiffOptions) -> Result<Diff> {
        let versions = [self.version(from)?, self.version(to)?];
        let within =
            options.paths.iter().map(|path| known_path(path, &versions)).collect::<Result<Vec<_>>>()?;
        let Changes { added, removed, modified } = versions[0].tree.changes(&versions[1].tree);
        let list = |paths: Vec<PathBuf>, tables: bool| {
            let wanted =
                |path: &PathBuf| within.is_empty() || within.iter().any(|above| path.starts_with(above));
            let change = |path: PathBuf| {
                let [old_bytes, new_bytes] =
                    versions.each_ref().map(|version| Some(version.file(&path)?.size));
                Change { path, old_bytes, new_bytes, table: None, note: None }
            };
            let mut changes: Vec<_> = paths.into_iter().filter(wanted).map(change).collect();
            if tables {
                compare_tables(&mut changes, &versions, options)?;
            }
            Result::<_>::Ok(changes)
        };
        let modified = list(modified, options.tables[2])?;
        // A key that fits no table is a mistake, while one that fits some was meant for those.
        let compared = || modified.iter().filter(|change| change.table.is_some());
        if compared().all(|change| change.note.is_some())
            && let Some(fault) = compared().find_map(|change| change.note.clone())
        {
            return Err(fault);
        }
        Ok(Diff {
            added: list(added, options.tables[0])?,
            removed: list(removed, options.tables[1])?,
            modified,
        })
    }

    fn version(&self, version: &DataRef) -> Result<Version<'_>> {
        let stored = self.dataset_version(version)?.stored()?.clone();
        let reader = Reader::open(self, &stored.packs)?;
        Ok(Version { tree: self.readable(&reader, &stored)?, reader })
    }
}

/// A mistyped path must not pass for one in which nothing changed.
fn known_path(typed: &str, versions: &[Version; 2]) -> Result<PathBuf> {
    let path: PathBuf = Path::new(typed).components().filter(|part| *part != Component::CurDir).collect();
    let all = || versions.iter().flat_map(|version| version.tree.entries()).map(|(path, _)| path);
    if all().any(|known| known.starts_with(&path)) {
        return Ok(path);
    }
    Err(Error::not_found(format!("{typed:?} is in neither version"))
        .suggest(typed, all().map(Path::to_string_lossy)))
}

fn compare_tables(changes: &mut [Change], versions: &[Version; 2], options: &DiffOptions) -> Result<()> {
    let size = |change: &Change| change.old_bytes.max(change.new_bytes).unwrap_or_default();
    let tables = changes.iter_mut().filter(|change| Look::of(&change.path) != Look::Other).enumerate();
    let (small, large): (Vec<_>, Vec<_>) = tables.partition(|(_, change)| size(change) < SMALL_BYTES);
    let compare = |(place, change): (usize, &mut Change)| {
        change.compare(versions, &options.key, if place < SAMPLED_TABLES { options.rows } else { 0 })
    };
    // Fetching a file takes about as long as reading a few kilobytes of it.
    let work: u64 = small.iter().map(|(_, change)| size(change) + (16 << 10)).sum();
    Threads::for_bytes(work as usize).map(small, compare).into_iter().collect::<Result<()>>()?;
    large.into_iter().try_for_each(compare)
}

impl Change {
    /// Fails only where the store does. What is wrong with a table becomes its note.
    fn compare(&mut self, versions: &[Version; 2], key: &[String], rows: usize) -> Result<()> {
        let files = versions.each_ref().map(|version| version.file(&self.path));
        let has_other_kind = |at: usize| {
            files[at].is_none()
                && versions[at].tree.get(&self.path).is_some_and(|entry| *entry != Entry::EmptyFolder)
        };
        if has_other_kind(0) || has_other_kind(1) {
            return Ok(());
        }
        if files[0].is_some() && files[0] == files[1] {
            self.note = Some(Error::invalid("only the executable bit changed"));
            return Ok(());
        }
        let mut grids = [None, None];
        for ((grid, version), file) in grids.iter_mut().zip(versions).zip(files) {
            let Some(file) = file else { continue };
            match (version.grid(&self.path, file)?, Look::of(&self.path)) {
                (Ok(read), look) if look == Look::Table || read.width() > 1 => *grid = Some(read),
                (read, look) => {
                    self.note = read.err().filter(|_| look != Look::Maybe);
                    return Ok(());
                }
            }
        }
        self.table = match grids {
            [Some(old), Some(new)] => Some(diff::compare(&old, &new, key, rows).or_else(|fault| {
                self.note = Some(fault);
                diff::compare(&old, &new, &[], rows)
            })?),
            [old, new] => old.as_ref().map(TableDiff::of_removed).or(new.as_ref().map(TableDiff::of_added)),
        };
        Ok(())
    }
}

impl Version<'_> {
    fn file(&self, path: &Path) -> Option<&File> {
        match self.tree.get(path)? {
            Entry::File { file, .. } => Some(file),
            Entry::Link { .. } | Entry::EmptyFolder => None,
        }
    }

    /// The outer error is the store's, and the inner one the table's.
    fn grid(&self, path: &Path, file: &File) -> Result<Result<Grid>> {
        let refusal = match path.to_str() {
            None => "its name is not UTF-8".to_owned(),
            Some(_) if Look::of(path) == Look::OtherFormat => {
                "only CSV, TSV, JSON Lines, Parquet and xlsx are compared by rows".to_owned()
            }
            Some(_) if file.size > diff::MAX_BYTES => {
                format!("it is past the limit of {} GiB for comparing rows", diff::MAX_BYTES >> 30)
            }
            Some(name) => return Ok(Grid::parse(&self.reader.read(&self.tree, name)?, name)),
        };
        Ok(Err(Error::invalid(refusal)))
    }
}

/// What a file's name says. Its bytes cannot decide, since any text reads as a table of one column.
#[derive(Clone, Copy, PartialEq)]
enum Look {
    Table,
    /// A table if it reads as one of several columns.
    Maybe,
    OtherFormat,
    Other,
}

impl Look {
    fn of(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        match name.trim_end_matches(".gz").rsplit_once('.').unwrap_or_default().1 {
            "csv" | "tsv" | "tab" | "psv" | "parquet" | "jsonl" | "ndjson" | "xlsx" | "xlsm" => Self::Table,
            "txt" | "dat" | "data" | "json" => Self::Maybe,
            "xls" | "xlsb" | "ods" | "arrow" | "feather" => Self::OtherFormat,
            _ => Self::Other,
        }
    }
}
