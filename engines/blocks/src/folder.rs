//! Turns a folder into a tree.

use std::path::{Path, PathBuf};

use graven_values::Result;

use crate::scan::{Scan, Skip};
use crate::writer::changed;
use crate::{Tree, Writer};

impl Writer<'_> {
    pub fn add_folder(&mut self, dir: &Path) -> Result<Tree> {
        self.add_folder_except(dir, &|_| false)
    }

    pub fn add_folder_except(&mut self, dir: &Path, skip: Skip) -> Result<Tree> {
        self.add_scan(dir, Scan::of(dir, &[PathBuf::new()], skip)?)
    }

    /// Stores only the named paths under `dir`. A folder among them brings all that is in it.
    pub fn add_paths(&mut self, dir: &Path, relative: &[PathBuf]) -> Result<Tree> {
        self.add_scan(dir, Scan::of(dir, relative, &|_| false)?)
    }

    fn add_scan(&mut self, dir: &Path, Scan { files, others: mut entries }: Scan) -> Result<Tree> {
        let added = self.add_files(dir, &files)?;
        entries.extend(files.into_iter().zip(added));
        Tree::from_valid_paths(entries).map_err(|_| changed(dir))
    }
}
