//! Where a pipeline's input and its evaluation data are.

use std::io;
use std::path::{Path, PathBuf};

use graven_domain::reference::DataRef;
use graven_values::{Error, Result};

use crate::item::Item;

#[derive(Clone, Debug, PartialEq)]
pub enum EvaluationData {
    /// A folder, or one file.
    Folder(PathBuf),
    /// A valid [`DataRef`], as written.
    Version(String),
}

pub(super) fn input(item: Item, base: &Path) -> Result<PathBuf> {
    let path = written(item, base)?;
    let found = path.canonicalize().map_err(|cause| unusable(item, &path, &cause))?;
    if !found.is_dir() {
        let cause = format!("the input {} is not a folder", path.display());
        return Err(item.place.refuse(cause, "name the folder in which new files arrive"));
    }
    Ok(found)
}

pub(super) fn evaluation(item: Item, base: &Path, input: Option<&Path>) -> Result<EvaluationData> {
    let (text, path) = (item.text()?, written(item, base)?);
    let may_be_version = !["/", "./", "../"].iter().any(|start| text.starts_with(start));
    let found = match path.canonicalize() {
        Ok(found) => found,
        Err(_) if may_be_version && path.symlink_metadata().is_err() => {
            return item.parsed::<DataRef>().map(|_| EvaluationData::Version(text.to_owned()));
        }
        Err(cause) => return Err(unusable(item, &path, &cause)),
    };
    if input.is_some_and(|input| input.starts_with(&found) || found.starts_with(input)) {
        return Err(item.place.refuse(
            "`evaluation` and `input` overlap, so evaluation rows would be merged as training data",
            "keep them in two folders, with neither inside the other",
        ));
    }
    Ok(EvaluationData::Folder(found))
}

pub(super) fn written(item: Item, base: &Path) -> Result<PathBuf> {
    match item.text()? {
        "" => Err(item.place.refuse(format!("`{}` is empty", item.key), "give a path, or leave the key out")),
        text => Ok(base.join(text)),
    }
}

pub(super) fn unusable(item: Item, path: &Path, cause: &io::Error) -> Error {
    let cause = format!("cannot use {} as the {}: {cause}", path.display(), item.key);
    item.place.refuse(cause, "create it, or correct the path, which is relative to this file")
}
