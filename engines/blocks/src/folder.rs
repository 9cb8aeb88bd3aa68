//! Turns a folder into a tree.

use std::path::{Path, PathBuf};

use graven_values::Result;

use crate::scan::{Scan, Skip};
use crate::writer::changed;
use crate::{Tree, Working, Writer};

impl Writer<'_> {
    pub fn add_folder(&mut self, dir: &Path) -> Result<Tree> {
        self.add_paths(dir, &[PathBuf::new()])
    }

    /// Reads only the files that the cache cannot vouch for, or whose blocks this writer lacks.
    pub fn add_working(&mut self, working: &mut Working, skip: Skip) -> Result<Tree> {
        let look = working.look(skip, |file| self.has(file))?;
        let read = self.add_files(working.path(), &look.unknown)?;
        working.learn(look, read)
    }

    /// Stores only the named paths under `dir`. A folder among them brings all that is in it.
    pub fn add_paths(&mut self, dir: &Path, relative: &[PathBuf]) -> Result<Tree> {
        let Scan { files, others: mut entries, .. } = Scan::of(dir, relative, &|_| false)?;
        let added = self.add_files(dir, &files)?;
        entries.extend(files.into_iter().zip(added));
        Tree::from_valid_paths(entries).map_err(|_| changed(dir))
    }
}
