//! The copy of a model that gets published.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use graven_learners::{Model, numbered_classes};
use graven_table::{Column, Table};
use graven_values::{Code, Error, OrFail, Result};
use walkdir::WalkDir;

use crate::layout::{Layout, cannot, has_extension, is_within, name, read};
use crate::lightgbm::Lightgbm;
use crate::manifest::Manifest;
use crate::onnx::Onnx;

/// Besides hidden files, such as `.git` and `.env`.
const LEFTOVERS: [&str; 1] = ["__pycache__"];
/// A table beside a command that shares fewer columns with the data is a lookup, not its rows.
const COLUMNS_OF_A_ROW: usize = 3;

/// For a model that does not name its inputs or its target.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints<'a> {
    /// In the model's order. Empty means every column but the target.
    pub columns: &'a [String],
    pub target: Option<&'a str>,
}

#[derive(Clone, Debug, Default)]
pub struct Exported {
    /// What the owner should know of the copy, a sentence each.
    pub notes: Vec<String>,
}

/// Writes a copy that names its columns into `to`, a new or empty folder. `from` is a model's folder
/// or its one file, and `data` is what it learned from. No command is run.
pub fn export(from: &Path, to: &Path, data: &Table, hints: Hints) -> Result<Exported> {
    let layout = Layout::of(from)?;
    fs::create_dir_all(to).or_fail(Code::Unavailable, cannot("make", to))?;
    let notes = match layout {
        Layout::Graven(file) => {
            let (copy, notes) = Model::decode(&read(&file)?)?.exported(data)?;
            let file = to.join(Model::FILE);
            fs::write(&file, copy.encode()).or_fail(Code::Unavailable, cannot("write", &file))?;
            notes
        }
        Layout::Onnx(file, manifest) => onnx(&file, manifest, to, data, hints)?,
        Layout::Lightgbm(file, manifest) => lightgbm(&file, manifest, to, data, hints)?,
        Layout::Composite => {
            return Err(Error::invalid(
                "a model made by reuse holds other owners' models, so it cannot be published",
            )
            .hint("publish a model trained on your own rows"));
        }
        Layout::Command(manifest) => command(from, manifest, to, data, hints)?,
    };
    Ok(Exported { notes })
}

fn onnx(file: &Path, mut manifest: Manifest, to: &Path, data: &Table, hints: Hints) -> Result<Vec<String>> {
    let offered = offered(&mut manifest, data, hints)?;
    let model = Onnx::open(file, manifest.clone())?;
    let mut notes =
        vec!["an ONNX model is published as it is, with any category values or rows that it stores".into()];
    let columns = model.columns(&offered, data)?;
    manifest.columns = columns.iter().map(|column| column.name().to_owned()).collect();
    if model.needs().is_empty() {
        notes.push(format!("the model does not name its inputs; it gets {}", manifest.columns.join(", ")));
    }
    copy(file, &to.join("model.onnx"))?;
    for weights in &model.external {
        copy(&file.with_file_name(weights), &to.join(weights))?;
    }
    manifest.write(to).map(|()| notes)
}

fn lightgbm(
    file: &Path,
    mut manifest: Manifest,
    to: &Path,
    data: &Table,
    hints: Hints,
) -> Result<Vec<String>> {
    let offered = offered(&mut manifest, data, hints)?;
    let columns = Lightgbm::open(file, manifest.clone())?.columns(&offered, data)?;
    manifest.columns = columns.iter().map(|column| column.name().to_owned()).collect();
    copy(file, &to.join("model.txt"))?;
    manifest.write(to)?;
    Ok(vec![
        "a LightGBM model is published as it is, with its category values and each column's range".into(),
    ])
}

fn command(
    from: &Path,
    mut manifest: Manifest,
    to: &Path,
    data: &Table,
    hints: Hints,
) -> Result<Vec<String>> {
    let offered = offered(&mut manifest, data, hints)?;
    if manifest.columns.is_empty() {
        manifest.columns = offered.iter().map(|column| column.name().to_owned()).collect();
    }
    let target = manifest.target_in(data);
    if let Some(target) = target.filter(|_| manifest.classes.is_empty()) {
        // Only small numbers, which say nothing of those who have them.
        manifest.classes = numbered_classes(target)?.unwrap_or_default();
        manifest.classes.retain(|class| class.parse::<i8>().is_ok());
    }
    let files = files(from)?;
    files.iter().try_for_each(|file| refuse_rows(&from.join(file), data))?;
    for file in files.iter().filter(|file| *file != Path::new(Manifest::FILE)) {
        copy(&from.join(file), &to.join(file))?;
    }
    manifest.write(to)?;
    Ok(vec!["the folder's files are published as they are, but for hidden ones".to_owned()])
}

/// Settles the target, and gives the columns that the model may take.
fn offered<'t>(manifest: &mut Manifest, data: &'t Table, hints: Hints) -> Result<Vec<&'t Column>> {
    manifest.target = manifest.target.take().or(hints.target.map(str::to_owned));
    let allowed = manifest.all_but_target(data);
    if hints.columns.is_empty() {
        return Ok(allowed);
    }
    let mut columns: Vec<_> = hints.columns.iter().map(|name| data.column(name)).collect::<Result<_>>()?;
    columns.retain(|column| allowed.iter().any(|other| other.name() == column.name()));
    Ok(columns)
}

/// Relative to the folder.
fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let wanted = |name: String| !name.starts_with('.') && !LEFTOVERS.contains(&name.as_str());
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| wanted(name(entry.path()))) {
        let entry = entry.or_fail(Code::InvalidInput, cannot("read", folder))?;
        let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        if !is_within(entry.path(), folder) {
            return Err(Error::invalid(format!("{} links out of the model's folder", path.display()))
                .hint("put a copy in its place, or remove it"));
        }
        files.extend(entry.file_type().is_file().then(|| path.to_owned()));
    }
    Ok(files)
}

/// People keep their training table beside the script that learned from it.
fn refuse_rows(file: &Path, data: &Table) -> Result<()> {
    if !has_extension(file, &["csv", "tsv", "gz", "parquet", "jsonl", "ndjson", "json", "xlsx", "xlsm"]) {
        return Ok(());
    }
    Table::all_in(&read(file)?, &name(file)).iter().try_for_each(|table| refuse_table(table, data))
}

fn refuse_table(table: &Table, data: &Table) -> Result<()> {
    let shared: Vec<_> =
        data.columns().iter().map(Column::name).filter(|name| table.column(name).is_ok()).collect();
    if shared.len() < COLUMNS_OF_A_ROW.min(data.columns().len()) {
        return Ok(());
    }
    let known: HashSet<u64> = data.select(&shared)?.row_hashes().into_iter().collect();
    if table.select(&shared)?.row_hashes().iter().any(|row| known.contains(row)) {
        return Err(Error::invalid(format!(
            "{} in the model's folder holds rows of {}",
            table.name(),
            data.name()
        ))
        .hint("move it out of the folder, all of which would be published"));
    }
    Ok(())
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let copied = to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::copy(from, to));
    copied.map(drop).or_fail(Code::Unavailable, cannot("copy", from))
}
