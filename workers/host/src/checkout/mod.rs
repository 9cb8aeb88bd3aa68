//! The code that trials run, and which of its files are worth storing.

mod clone;
mod git;
mod walk;

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use graven_domain::job::Code;
use graven_values::{Code::InvalidInput, Error, OrFail, Result};
use tempfile::TempDir;

pub use git::state as git_state;

pub struct Checkout {
    folder: PathBuf,
    /// Relative to the folder.
    left_out: HashSet<PathBuf>,
    /// The files of the first survey, as the last one saw them.
    source: Option<Vec<(PathBuf, Option<Stamp>)>>,
    _clone: Option<TempDir>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Survey {
    /// Relative to the folder, and sorted.
    pub files: Vec<PathBuf>,
    pub commit: Option<String>,
    /// Whether the files differ from the commit. False without one.
    pub edited: bool,
}

/// Size, inode, and the times of the last write and the last change of any kind.
#[derive(PartialEq)]
struct Stamp(u64, u64, [i64; 4]);

impl Stamp {
    fn of(file: &Metadata) -> Self {
        Self(file.len(), file.ino(), [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()])
    }
}

impl Checkout {
    /// A folder is used in place. A repository is cloned into a folder that goes with the checkout.
    pub fn open(code: &Code) -> Result<Self> {
        let (folder, clone) = match code {
            Code::Folder { path } => (PathBuf::from(path), None),
            Code::Git { url, reference } => {
                let (folder, clone) = clone::clone(url, reference.as_deref())?;
                (folder, Some(clone))
            }
        };
        if !folder.is_dir() {
            return Err(Error::invalid(format!(
                "there is no folder {} to run the code in",
                folder.display()
            )));
        }
        Ok(Self { folder, left_out: HashSet::new(), source: None, _clone: clone })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Keeps a file or folder, such as graven's own home, out of the first survey and so of all.
    pub fn leave_out(&mut self, path: &Path) {
        if let (Ok(path), Ok(folder)) = (path.canonicalize(), self.folder.canonicalize()) {
            self.left_out.extend(path.strip_prefix(folder).map(Path::to_owned));
        }
    }

    /// The source to store: on the first call, and later only if one of the files found then has
    /// changed. Files that appear later are taken for the work of trials.
    pub fn survey(&mut self) -> Result<Option<Survey>> {
        let first = self.source.is_none();
        if first {
            let found = walk::source_files(&self.folder, &self.left_out)
                .or_fail(InvalidInput, format_args!("cannot read {}", self.folder.display()))?;
            self.source = Some(found.into_iter().map(|path| (path, None)).collect());
        }
        let source = self.source.get_or_insert_default();
        let mut changed = first;
        for (path, seen) in source.iter_mut() {
            let file = fs::symlink_metadata(self.folder.join(path)).ok();
            let stamp = file.filter(walk::can_be_source).as_ref().map(Stamp::of);
            changed |= stamp != *seen;
            *seen = stamp;
        }
        if !changed {
            return Ok(None);
        }
        let present = source.iter().filter(|(_, stamp)| stamp.is_some()).map(|(path, _)| path.clone());
        let files: Vec<_> = present.filter(|path| walk::is_readable(&self.folder.join(path))).collect();
        let commit = git::commit(&self.folder);
        let edited = commit.is_some() && git::is_edited(&self.folder, &files);
        Ok(Some(Survey { files, commit, edited }))
    }
}
