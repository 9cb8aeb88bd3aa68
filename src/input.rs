//! Reads what the user hands to a command: files and durations.

use std::io::ErrorKind;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;
use std::{fs, thread};

use graven_values::{Error, Result};
use graven_workers::fit::TableFile;
use strum::VariantNames;

const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| {
        let error = Error::invalid(format!("cannot read {}: {cause}", path.display()))
            .hint("give the path of a readable file");
        if cause.kind() != ErrorKind::NotFound {
            return error;
        }
        let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let beside =
            fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
        Error::not_found(format!("there is no file {}", path.display()))
            .hint("check the path; it is relative to the working folder")
            .suggest(&file_name(path), beside.map(|entry| entry.file_name().to_string_lossy().into_owned()))
    })
}

pub fn table_file(path: &Path) -> Result<TableFile> {
    Ok(TableFile { bytes: read(path)?, name: file_name(path) })
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// `10s`, `1.5m` or `2h 30m`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration =
        seconds.or_else(|| humantime::parse_duration(text).ok()).filter(|duration| *duration <= LONGEST);
    duration.ok_or_else(|| "write a duration of up to a year, such as 500ms, 10s or 2h".to_owned())
}

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// One of an enum's names, in any letter case.
pub fn choice<T: FromStr + VariantNames>(text: &str, what: &str) -> Result<T> {
    let unknown = |_| Error::invalid(format!("{text:?} is not a {what}")).suggest(text, T::VARIANTS);
    text.to_lowercase().parse().map_err(unknown)
}
