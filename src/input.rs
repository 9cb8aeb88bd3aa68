//! Reads what the user hands to a command: files, durations and values.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;
use std::{env, fs, thread};

use graven_client::folder::Folder;
use graven_values::{Error, Name, Params, Real, Result, Space, Value};
use graven_workers::fit::TableFile;
use strum::VariantNames;

use crate::context::{Context, nearest_home};

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| unreadable(path, &cause))
}

pub fn open(path: &Path) -> Result<fs::File> {
    let opened = if path.is_dir() { Err(ErrorKind::IsADirectory.into()) } else { fs::File::open(path) };
    opened.map_err(|cause| unreadable(path, &cause))
}

fn unreadable(path: &Path, cause: &std::io::Error) -> Error {
    let error = Error::invalid(format!("cannot read {}: {cause}", path.display()))
        .hint("give the path of a readable file");
    if cause.kind() != ErrorKind::NotFound {
        return error;
    }
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let beside = fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
    Error::not_found(format!("there is no file {}", path.display()))
        .hint("check the path; it is relative to the working folder")
        .suggest(&file_name(path), beside.map(|entry| entry.file_name().to_string_lossy().into_owned()))
}

pub fn table_file(path: &Path) -> Result<TableFile> {
    Ok(TableFile { bytes: read(path)?, name: file_name(path) })
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// `data/houses.csv.gz` gives `houses`.
pub fn name_of(path: &Path) -> Name {
    let gzipped = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let path = if gzipped { path.with_extension("") } else { path.to_owned() };
    Name::from_lossy(&path.file_stem().unwrap_or_default().to_string_lossy())
}

/// A user's file or folder, but for any home in it and its own git repository.
pub fn folder(context: &Context, path: &Path) -> Result<Folder> {
    Folder::open(path, home(context).as_deref())
}

/// The home that is named or nearest. A command that works against a server may have none.
pub fn home(context: &Context) -> Option<PathBuf> {
    context.named_home().or_else(|| nearest_home(&env::current_dir().ok()?))
}

/// For clap, which prints no hint of its own.
pub fn duration(text: &str) -> Result<Duration, String> {
    graven_files::duration(text)
        .map_err(|error| format!("{error}; {}", error.hint.as_deref().unwrap_or_default()))
}

pub fn assignments(texts: &[String], space: &Space) -> Result<Params> {
    texts.iter().map(|text| graven_files::read_assignment(text, space)).collect()
}

/// `KEY=VALUE`. The value is a number or a boolean if JSON reads it as one, and else a text.
pub fn metadata(text: &str) -> Result<(String, Value), String> {
    let (key, value) =
        text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("write it as KEY=VALUE")?;
    Ok((key.trim().to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}

pub fn metric(text: &str) -> Result<(String, Real), String> {
    let (key, value) = metadata(text)?;
    Ok((key, Real(value.to_string().trim().parse().map_err(|_| format!("{value} is not a number"))?)))
}

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// One of an enum's names, in any letter case.
pub fn choice<T: FromStr + VariantNames>(text: &str, what: &str) -> Result<T> {
    let unknown = |_| Error::invalid(format!("{text:?} is not a {what}")).suggest(text, T::VARIANTS);
    text.to_lowercase().parse().map_err(unknown)
}
