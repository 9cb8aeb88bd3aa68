//! Finds what is in a user's folder, without reading a file or following a link.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use graven_values::{Code, Error, Result};
use walkdir::WalkDir;

use crate::Entry;
use crate::tree::check_path;

/// Says of a path, which begins with the top folder's, whether to leave it out with all that is in it.
pub type Skip<'a> = &'a dyn Fn(&Path) -> bool;

/// What was found, by path from the top folder.
#[derive(Default)]
pub(crate) struct Scan {
    pub files: Vec<PathBuf>,
    /// Links, and every folder as if it were empty.
    pub others: BTreeMap<PathBuf, Entry>,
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
        let (mut scan, mut real_folders) = (Self::default(), HashSet::new());
        for path in &named {
            if path.as_os_str().is_empty() {
                scan.walk(top, path, skip)?;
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
                scan.walk(top, path, skip)?;
            }
        }
        Ok(scan)
    }

    fn walk(&mut self, top: &Path, folder: &Path, skip: Skip) -> Result<()> {
        let start = top.join(folder);
        // Sorted, so that blocks lie in a pack in the order in which they are read back.
        for found in WalkDir::new(&start)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|found| !skip(found.path()))
        {
            let found = found.map_err(|cause| {
                let path = cause.path().unwrap_or(&start).to_owned();
                unreadable(&path)(cause.into_io_error().unwrap_or_else(|| ErrorKind::Other.into()))
            })?;
            let path = folder.join(found.path().strip_prefix(&start).expect("a walk stays under its start"));
            check_path(&path)?;
            self.note(top, path, found.file_type())?;
        }
        Ok(())
    }

    fn note(&mut self, top: &Path, path: PathBuf, kind: FileType) -> Result<()> {
        if kind.is_file() {
            self.files.push(path);
        } else if kind.is_dir() {
            self.others.insert(path, Entry::EmptyFolder);
        } else if kind.is_symlink() {
            let link = top.join(&path);
            let target = fs::read_link(&link).map_err(unreadable(&link))?.into_os_string();
            self.others.insert(path, Entry::Link { target });
        } else {
            return Err(Error::invalid(format!("{:?} is a socket, pipe or device", top.join(path)))
                .hint("only files, folders and symbolic links can be stored: move it away"));
        }
        Ok(())
    }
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
