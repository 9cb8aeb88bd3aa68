//! Tells a model's format from its files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use graven_domain::market::learnware::Format;
use graven_learners::Model;
use graven_values::{Code, Error, OrFail, Result};

use crate::lightgbm;
use crate::manifest::Manifest;
use crate::reuse::Composite;

/// A script that needs no manifest, and what runs it unless it can run itself.
const SCRIPTS: [(&str, Option<&str>); 3] =
    [("predict", None), ("predict.py", Some("python3")), ("predict.sh", Some("sh"))];

pub enum Layout {
    Graven(PathBuf),
    Onnx(PathBuf, Manifest),
    /// The manifest has a command.
    Command(Manifest),
    Composite,
    Lightgbm(PathBuf, Manifest),
}

/// Loads and runs nothing.
pub fn format_of(folder: &Path) -> Result<Format> {
    Ok(match Layout::of(folder)? {
        Layout::Graven(_) => Format::Graven,
        Layout::Onnx(..) => Format::Onnx,
        Layout::Lightgbm(..) => Format::Lightgbm,
        Layout::Command(_) => Format::Command,
        Layout::Composite => Composite::format_of(folder)?,
    })
}

impl Layout {
    /// `path` is a model's folder, or its one file.
    pub fn of(path: &Path) -> Result<Self> {
        if path.is_file() {
            let files = vec![path.to_owned()];
            let named = Self::of_files(files.clone(), Manifest::default())?;
            return named.map_or_else(|| Self::of_contents(files, Manifest::default()), Ok);
        }
        if path.join(Composite::FILE).is_file() {
            return Ok(Self::Composite);
        }
        let entries = fs::read_dir(path).or_fail(Code::InvalidInput, cannot("read", path))?;
        let files: Vec<_> =
            entries.flatten().map(|entry| entry.path()).filter(|file| file.is_file()).collect();
        let manifest = Manifest::read(path)?;
        if !manifest.command.is_empty() {
            return Ok(Self::Command(manifest));
        }
        match (Self::of_files(files.clone(), manifest.clone())?, script(path)) {
            (Some(layout), _) => Ok(layout),
            (None, Some(command)) => Ok(Self::Command(Manifest { command, ..manifest })),
            (None, None) => Self::of_contents(files, manifest),
        }
    }

    /// LightGBM's files have no name of their own. A script beside one may prepare its rows, and so comes first.
    fn of_contents(mut files: Vec<PathBuf>, manifest: Manifest) -> Result<Self> {
        files.retain(|file| lightgbm::is_model(file));
        Ok(Self::Lightgbm(only(files, "LightGBM")?.ok_or_else(unknown)?, manifest))
    }

    fn of_files(mut files: Vec<PathBuf>, manifest: Manifest) -> Result<Option<Self>> {
        if let Some(own) = files.iter().find(|file| file.ends_with(Model::FILE)) {
            return Ok(Some(Self::Graven(own.clone())));
        }
        // macOS leaves a hidden `._model.onnx` beside a file that it copies.
        files.retain(|file| has_extension(file, &["onnx"]) && !name(file).starts_with("._"));
        Ok(only(files, "ONNX")?.map(|file| Self::Onnx(file, manifest)))
    }
}

fn only(mut files: Vec<PathBuf>, format: &str) -> Result<Option<PathBuf>> {
    files.sort();
    if let [first, second, ..] = &files[..] {
        let (first, second) = (name(first), name(second));
        return Err(Error::invalid(format!("the model has several {format} files: {first} and {second}"))
            .hint(format!("keep one, or give {} a command that uses them", Manifest::FILE)));
    }
    Ok(files.pop())
}

fn script(folder: &Path) -> Option<Vec<String>> {
    let (script, interpreter) = SCRIPTS.into_iter().find(|(script, _)| folder.join(script).is_file())?;
    let file = folder.join(script);
    let runs_itself = file.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0)
        && fs::read(&file).is_ok_and(|text| text.starts_with(b"#!"));
    Some(match interpreter {
        Some(interpreter) if !runs_itself => vec![interpreter.to_owned(), script.to_owned()],
        _ => vec![format!("./{script}")],
    })
}

fn unknown() -> Error {
    Error::invalid(format!(
        "the model has no {}, no LightGBM text file, no .onnx file and no predict command",
        Model::FILE
    ))
    .hint(format!("export it to ONNX, or put a {} with a `command` in its folder", Manifest::FILE))
}

pub fn name(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn has_extension(file: &Path, among: &[&str]) -> bool {
    file.extension().is_some_and(|extension| among.iter().any(|other| extension.eq_ignore_ascii_case(other)))
}

pub fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", path.display())
}

pub fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file).or_fail(Code::InvalidInput, cannot("read", file))
}

/// Whether the file exists, and lies in the folder once every link is followed.
pub fn is_within(file: &Path, folder: &Path) -> bool {
    matches!((file.canonicalize(), folder.canonicalize()), (Ok(file), Ok(folder)) if file.starts_with(&folder))
}
