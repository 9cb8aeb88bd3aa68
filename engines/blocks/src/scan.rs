//! Finds what is in a user's folder, without reading a file or following a link.

use std::collections::HashSet;
use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use graven_values::{Code, Error, Result};

use crate::checkout::STAGE;
use crate::tree::{check_path, order};
use crate::{Entry, parallel};

/// Says of a path, which begins with the top folder's, whether to leave it out with all that is in it.
pub type Skip<'a> = &'a (dyn Fn(&Path) -> bool + Sync);

/// What was found, by path from the top folder.
#[derive(Default)]
pub(crate) struct Scan {
    /// Sorted, so that blocks lie in a pack in the order in which they are read back.
    pub files: Vec<PathBuf>,
    /// Links, and every folder as if it were empty.
    pub others: Vec<(PathBuf, Entry)>,
    pub skipped: Vec<PathBuf>,
}

impl Scan {
    /// The named paths under `top`, a folder with all that is in it. An empty path names `top` itself.
    pub fn of(top: &Path, named: &[PathBuf], skip: Skip) -> Result<Self> {
        if !fs::metadata(top).map_err(unreadable(top))?.is_dir() {
            return Err(Error::invalid(format!("{top:?} is not a folder")));
        }
        let mut named: Vec<PathBuf> = named
            .iter()
            .map(|path| path.components().filter(|part| *part != Component::CurDir).collect())
            .collect();
        named.sort();
        named.dedup_by(|path, above| path.starts_with(above) && check_path(path).is_ok());
        let (mut scan, mut real_folders, mut folders) = (Self::default(), HashSet::new(), Vec::new());
        for path in &named {
            if path.as_os_str().is_empty() {
                folders.push(path.clone());
                continue;
            }
            check_path(path)?;
            for above in path.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty()) {
                if real_folders.insert(above) && kind_of(&top.join(above))?.is_symlink() {
                    return Err(Error::invalid(format!("{path:?} lies behind the link {above:?}"))
                        .hint("links are stored, never followed: name the link, or the real path"));
                }
            }
            let kind = kind_of(&top.join(path))?;
            scan.note(top, path.clone(), kind)?;
            if kind.is_dir() {
                folders.push(path.clone());
            }
        }
        scan.walk(top, folders, skip)?;
        scan.files.sort_unstable_by(|a, b| order(a, b));
        Ok(scan)
    }

    /// Lists a whole level of folders at a time, on all cores.
    fn walk(&mut self, top: &Path, mut folders: Vec<PathBuf>, skip: Skip) -> Result<()> {
        while !folders.is_empty() {
            let level = parallel::map(folders.iter(), |folder| list(top, folder, skip))?;
            folders.clear();
            for (path, kind) in level.into_iter().flatten() {
                let Some(kind) = kind else {
                    self.skipped.push(path);
                    continue;
                };
                folders.extend(kind.is_dir().then(|| path.clone()));
                self.note(top, path, kind)?;
            }
        }
        Ok(())
    }

    fn note(&mut self, top: &Path, path: PathBuf, kind: FileType) -> Result<()> {
        if kind.is_file() {
            self.files.push(path);
        } else if kind.is_dir() {
            self.others.push((path, Entry::EmptyFolder));
        } else if kind.is_symlink() {
            let link = top.join(&path);
            let target = fs::read_link(&link).map_err(unreadable(&link))?.into_os_string();
            self.others.push((path, Entry::Link { target }));
        } else {
            return Err(Error::invalid(format!("{:?} is a socket, pipe or device", top.join(path)))
                .hint("only files, folders and symbolic links can be stored: move it away"));
        }
        Ok(())
    }
}

/// What is in a folder, with no kind for what is skipped.
fn list(top: &Path, folder: &Path, skip: Skip) -> Result<Vec<(PathBuf, Option<FileType>)>> {
    let (start, mut listed) = (top.join(folder), Vec::new());
    for found in fs::read_dir(&start).map_err(unreadable(&start))? {
        let found = found.map_err(unreadable(&start))?;
        let (name, whole) = (found.file_name(), found.path());
        let path = folder.join(&name);
        if name == STAGE || skip(&whole) {
            listed.push((path, None));
            continue;
        }
        check_path(&path)?;
        listed.push((path, Some(found.file_type().map_err(unreadable(&whole))?)));
    }
    Ok(listed)
}

fn kind_of(path: &Path) -> Result<FileType> {
    Ok(fs::symlink_metadata(path).map_err(unreadable(path))?.file_type())
}

pub(crate) fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| {
        let code = match cause.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Code::NotFound,
            ErrorKind::PermissionDenied => Code::InvalidInput,
            _ => Code::Unavailable,
        };
        Error::new(code, format!("cannot read {path:?}: {cause}"))
    }
}
