//! Erases files from every version of a dataset. Trees keep their roots and their listings.

use std::collections::{BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};

use graven_blocks::{Reader, Tree};
use graven_domain::dataset::{Dataset, DatasetCommand};
use graven_projections::history::History;
use graven_values::{Error, Hash, Name, Result};

use super::holders::Content;
use super::{Erased, Order, name_of};
use crate::{Session, WriteOptions};

#[derive(Default)]
struct Found {
    /// The dataset's, when it was searched.
    revision: u64,
    content: Content,
    paths: BTreeSet<PathBuf>,
    versions: Vec<String>,
    roots: HashSet<Hash>,
    commits: Vec<Hash>,
    /// Whether a version still has one of the files, which is not so once the event is in the log.
    is_readable: bool,
}

impl Session {
    /// Looks again after each round, since a commit that was under way may have brought the files back.
    pub(super) fn erase_files(&self, dataset: &Name, typed: &str, order: Order) -> Result<Erased> {
        if typed.is_empty() {
            return Err(Error::invalid("the path to erase is empty").hint("write . to erase every file"));
        }
        self.dataset(dataset)?;
        let path: PathBuf = Path::new(typed).components().filter(|part| *part != Component::CurDir).collect();
        let find = || self.rewriting(std::slice::from_ref(dataset), |_| self.find(dataset, &path).map(Some));
        let mut found = find()?;
        // These come first, since collection could not finish their part after a crash. A fault in
        // one of them must not keep the file in the dataset, so it is reported last.
        let mut holders = self.erase_from_holders(&found.content, order.as_ref().map(|(reason, _)| *reason));
        if let Some((reason, mut options)) = order {
            loop {
                if self.record_erasure(dataset, typed, reason, &found, &options)? {
                    options = WriteOptions::default();
                    self.repack(dataset).map_err(unfinished)?;
                }
                let before = std::mem::replace(&mut found, find()?);
                if found.content != before.content {
                    let more = self.erase_from_holders(&found.content, Some(reason));
                    holders = holders.and_then(|known| Ok([known, more?].concat()));
                }
                if !found.is_readable {
                    break;
                }
            }
            // Someone else may have recorded it, and still be repacking.
            self.repack(dataset).map_err(unfinished)?;
            holders = holders.map_err(unfinished);
        }
        Ok(Erased { holders: holders?, ..self.report(&path, found)? })
    }

    /// False if there is nothing to record, or the dataset has changed since it was searched.
    fn record_erasure(
        &self,
        dataset: &Name,
        path: &str,
        reason: &str,
        found: &Found,
        options: &WriteOptions,
    ) -> Result<bool> {
        if !found.is_readable {
            return Ok(false);
        }
        let command = DatasetCommand::Erase {
            path: path.to_owned(),
            reason: reason.to_owned(),
            files: sorted(&found.content),
            commits: found.commits.clone(),
        };
        let (name, revision) = (dataset.clone(), found.revision);
        let appended = self.append(options, move |tx| {
            if tx.state::<Dataset>(&name)?.revision == revision {
                tx.execute::<Dataset>(&name, command)?;
            }
            Ok(())
        })?;
        Ok(!appended.records.is_empty())
    }

    /// Reads each listing twice, so that only one is in memory at a time.
    fn find(&self, dataset: &Name, path: &Path) -> Result<Found> {
        let (revision, History { live, packs, branches, .. }) = self.history(dataset)?;
        let packs: Vec<_> = packs.into_iter().chain(branches.into_values().flatten()).collect();
        let (reader, mut found) = (Reader::open(self, &packs)?, Found { revision, ..Found::default() });
        for version in &live {
            let tree = reader.tree(version.tree.root)?;
            // An empty file has no bytes to erase, and would take every other empty file with it.
            for (_, file) in tree.files().filter(|(at, file)| at.starts_with(path) && file.size > 0) {
                if found.content.files.insert(file.hash) {
                    found.content.blocks.extend(&file.blocks);
                }
            }
        }
        if found.content.files.is_empty() {
            let main = self.read(|db| db.main(dataset))?.map(|main| reader.tree(main.commit.tree.root));
            return Err(missing(dataset, path, &main.transpose()?.unwrap_or_default()));
        }
        for version in live {
            let tree = reader.tree(version.tree.root)?;
            let files: Vec<_> =
                tree.files().filter(|(_, file)| found.content.files.contains(&file.hash)).collect();
            if !files.is_empty() {
                found.is_readable |= files.iter().any(|(_, file)| !version.erased.contains(&file.hash));
                found.paths.extend(files.iter().map(|(at, _)| at.to_path_buf()));
                found.roots.insert(version.tree.root);
                found.commits.extend(version.commit);
                found.versions.push(version.name);
            }
        }
        Ok(found)
    }

    fn report(&self, path: &Path, Found { content, paths, versions, roots, .. }: Found) -> Result<Erased> {
        let mut models = self.read(|db| db.all_models())?;
        models.retain(|view| {
            let mut data =
                view.model.trained_on.iter().map(|data| &data.tree).chain(&view.model.evaluation_data);
            data.any(|tree| roots.contains(&tree.root))
        });
        let models: Vec<_> = models.iter().map(name_of).collect();
        let named = |inside: bool| {
            paths
                .iter()
                .filter(|at| at.starts_with(path) == inside)
                .map(|at| at.display().to_string())
                .collect()
        };
        Ok(Erased {
            hashes: sorted(&content),
            paths: named(true),
            equal_paths: named(false),
            versions,
            learnwares: self.read(|db| db.learnwares_called(&models))?,
            models,
            ..Erased::default()
        })
    }
}

fn sorted(content: &Content) -> Vec<Hash> {
    BTreeSet::from_iter(content.files.iter().copied()).into_iter().collect()
}

fn missing(dataset: &Name, path: &Path, main: &Tree) -> Error {
    let path = path.to_string_lossy();
    let others = main.files().map(|(at, _)| at.to_string_lossy()).filter(|at| *at != path);
    Error::not_found(format!("no kept version of {dataset} has any bytes at {path:?}"))
        .hint(format!("if only pruned versions had it, `graven data gc {dataset}` deletes it"))
        .suggest(&path, others)
}

fn unfinished(error: Error) -> Error {
    Error { message: format!("the erasure is recorded, but its bytes are not deleted yet: {error}"), ..error }
        .hint("mend the cause, and run it again")
}
