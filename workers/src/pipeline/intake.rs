//! Fills the working folders before the first step. The user's own files are only ever read.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use graven_blocks::{Entry, Tree, Writer};

use graven_client::pipeline::Execution;
use graven_domain::dataset::{Beside, MAIN};
use graven_domain::pipeline::{Intake, Keeps, branch_of};
use graven_files::{EvaluationData, Folder};
use graven_values::{Code, Hash, Name, OrFail, Result, Stored};
use walkdir::WalkDir;

use super::overtaken::taken;
use super::{News, Runner};

impl Runner<'_> {
    pub(super) fn take_in(&mut self, execution: &Execution, evaluation: Option<&Stored>) -> Result<()> {
        let (driver, client) = (self.driver, &self.driver.client);
        if let Some(base) = execution.base {
            self.folders
                .start_from(client, client.commit(&format!("{}@{base}", execution.pipeline))?.tree)?;
        }
        let new = self.copy_input(evaluation)?;
        if execution.keeps == Keeps::TrainingAndInput {
            self.keep_input(&self.pipeline.plan().input_dataset())?;
        }
        self.folders.commit(driver, &format!("{} input", execution.pipeline))?;
        let hashes: Vec<u8> = new.files().flat_map(|(_, file)| file.hash.0).collect();
        // Files that no step was handed are still new next time.
        let seen = self.pipeline.file.steps.iter().any(|step| step.names(Folder::New));
        let listed = seen && self.folders.is_versioned() && !hashes.is_empty();
        let intake = Intake {
            files: new.files().count() as u64,
            bytes: new.files().map(|(_, file)| file.size).sum(),
            list: listed.then(|| client.store_file(Intake::HASHES, &hashes)).transpose()?,
        };
        client.take_input(driver.driven(), &intake)?;
        if self.pipeline.file.input.is_some() {
            (self.pipeline.show)(News::Took(&intake));
        }
        Ok(())
    }

    /// Returns the new files as they were copied, which is what the steps will see.
    pub(super) fn copy_input(&mut self, evaluation: Option<&Stored>) -> Result<Tree> {
        let (client, file) = (&self.driver.client, &self.pipeline.file);
        let to = self.folders.path(Folder::Evaluation);
        match (&file.evaluation, evaluation) {
            (Some(EvaluationData::Folder(from)), _) => self.copy(from, &to, &HashSet::new())?,
            (_, Some(version)) => client.restore(version, &to)?,
            _ => {}
        }
        if let Some(input) = &file.input {
            let taken = if self.folders.is_versioned() { taken(client, &file.name)? } else { HashSet::new() };
            self.copy(input, &self.folders.path(Folder::New), &taken)?;
        }
        self.folders.new_data().tree(&|_| false)
    }

    /// Links are followed, so that no step can write through one to the user's files.
    fn copy(&self, from: &Path, to: &Path, taken: &HashSet<Hash>) -> Result<()> {
        let top = if from.is_dir() { from } else { from.parent().unwrap_or(from) };
        let tree = graven_client::folder::Folder::open(from, self.pipeline.home.as_deref())?.tree()?;
        for (path, entry) in tree.entries() {
            self.driver.stop.check()?;
            let (from, to) = (top.join(path), to.join(path));
            let copied = match entry {
                Entry::File { file, .. } if taken.contains(&file.hash) => Ok(()),
                Entry::File { .. } => copy_file(&from, &to),
                Entry::Link { .. } => copy_linked(&from, &to, taken),
                Entry::EmptyFolder => fs::create_dir_all(&to),
            };
            copied.or_fail(Code::InvalidInput, format_args!("cannot copy {}", from.display()))?;
        }
        Ok(())
    }

    /// Lays the raw files over those of earlier executions.
    fn keep_input(&mut self, dataset: &Name) -> Result<()> {
        let (driver, client) = (self.driver, &self.driver.client);
        client.with_usable_packs(dataset, &branch_of(driver.id), |known| {
            let earlier = match client.commit(&format!("{dataset}@{MAIN}")) {
                Err(error) if error.code == Code::NotFound => Tree::default(),
                main => client.tree(&main?.tree)?,
            };
            let mut writer = Writer::new(client, known)?;
            writer.follow(&earlier);
            let all = earlier.overlaid(&writer.add_working(self.folders.new_data(), &|_| false)?);
            let ([tree], _) = writer.finish([&all])?;
            client.commit_step(
                driver.driven(),
                dataset,
                &tree,
                &Beside::default(),
                &format!("input of {}", driver.id),
            )
        })
    }
}

fn copy_linked(link: &Path, to: &Path, taken: &HashSet<Hash>) -> io::Result<()> {
    for found in WalkDir::new(link).follow_links(true) {
        let found = found?;
        let hash = || {
            Ok::<_, io::Error>(blake3::Hasher::new().update_reader(fs::File::open(found.path())?)?.finalize())
        };
        if found.file_type().is_file() && !taken.contains(&hash()?.into()) {
            let below = found.path().strip_prefix(link).into_iter().flat_map(Path::components);
            copy_file(found.path(), &to.components().chain(below).collect::<PathBuf>())?;
        }
    }
    Ok(())
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::copy(from, to)?;
    // Steps change the copy in place, also where the original is write-protected.
    fs::set_permissions(to, Permissions::from_mode(fs::metadata(to)?.permissions().mode() | 0o600))
}
