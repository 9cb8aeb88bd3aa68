//! The working folders that steps change in place, and their temporary commits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use graven_blocks::{Entry, Tree, Working};
use graven_client::Client;
use graven_client::folder::is_not_data;
use graven_client::pipeline::Execution;
use graven_domain::dataset::Beside;
use graven_domain::pipeline::{Keeps, PipelinePlan, branch_of};
use graven_files::Folder;
use graven_values::{Error, ExecutionId, Name, Result, Stored};

use crate::execution::Driver;
use crate::scratch::{self, Scratch};

const VERSIONED: [Folder; 3] = [Folder::Training, Folder::Evaluation, Folder::New];

pub struct Folders {
    scratch: Scratch,
    /// The dataset, unless the pipeline versions nothing.
    dataset: Option<Name>,
    /// In the order of `VERSIONED`, each with its files as they were last stored.
    data: [(Working, Option<Stored>); 3],
}

fn prefix(id: ExecutionId) -> String {
    format!("graven-{id}-")
}

/// Removes the working folders that a killed process has left on this machine.
pub fn remove_leftovers(id: ExecutionId) {
    let found = fs::read_dir(env::temp_dir()).into_iter().flatten().flatten();
    for left in found.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix(id).as_bytes()))
    {
        scratch::remove_or_warn(&left.path());
    }
}

impl Folders {
    pub fn new(id: ExecutionId, plan: &PipelinePlan) -> Result<Self> {
        let scratch = Scratch::inside(&env::temp_dir(), &prefix(id))?;
        let data = VERSIONED.map(|folder| (Working::new(&scratch.path().join(folder.placeholder())), None));
        data.iter().try_for_each(|(working, _)| scratch::make(working.path()))?;
        Ok(Self { scratch, dataset: (plan.keeps != Keeps::Nothing).then(|| plan.name.clone()), data })
    }

    pub fn is_versioned(&self) -> bool {
        self.dataset.is_some()
    }

    pub fn path(&self, folder: Folder) -> PathBuf {
        self.scratch(folder.placeholder())
    }

    pub fn scratch(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn paths(&self) -> BTreeMap<Folder, PathBuf> {
        Folder::ALL.into_iter().map(|folder| (folder, self.path(folder))).collect()
    }

    /// An empty folder of this name, whatever an earlier step left in it.
    pub fn fresh(&self, name: &str) -> Result<PathBuf> {
        let path = self.scratch(name);
        scratch::renew(&path).map(|()| path)
    }

    /// Written anew for each step, so that what it tests is what was stored.
    pub fn lay_out_model(&self, client: &Client, files: &Stored) -> Result<()> {
        client.restore(files, &self.fresh(Folder::Model.placeholder())?)
    }

    pub fn new_data(&mut self) -> &mut Working {
        &mut self.data[2].0
    }

    pub fn start_from(&mut self, client: &Client, main: Stored) -> Result<()> {
        self.data[0].1 = Some(main);
        self.roll_back(client)
    }

    /// Makes the folders as the execution's last good step left them.
    pub fn restore(&mut self, client: &Client, execution: &Execution) -> Result<()> {
        let id = execution.data.ok_or_else(|| Error::internal("the execution has steps but no commit"))?;
        let commit = client.commit(&format!("{}@{id}", execution.pipeline))?;
        let trees = [Some(commit.tree), commit.beside.evaluation, commit.beside.incoming];
        self.data.iter_mut().zip(trees).for_each(|((_, stored), tree)| *stored = tree);
        self.roll_back(client)
    }

    /// Undoes what has happened to the folders since they were last stored.
    pub fn roll_back(&mut self, client: &Client) -> Result<()> {
        self.data.iter_mut().try_for_each(|(working, stored)| match stored {
            Some(stored) => client.checkout(stored, working).map(drop),
            None => Ok(()),
        })
    }

    /// Makes a temporary commit of all three, unless nothing changed.
    pub fn commit(&mut self, driver: &Driver, message: &str) -> Result<()> {
        let (Some(dataset), client) = (&self.dataset, &driver.client) else { return Ok(()) };
        // A step that removes a folder has emptied it.
        self.data.iter().try_for_each(|(working, _)| scratch::make(working.path()))?;
        let trees = client.with_usable_packs(dataset, &branch_of(driver.id), |known| {
            let (mut known, mut trees) = (known.to_vec(), vec![]);
            for (working, parent) in &mut self.data {
                let top = working.path().to_owned();
                let tree = client.store_working(
                    working,
                    &|path| is_not_data(&top, path),
                    &known,
                    parent.as_ref(),
                )?;
                known.extend(&tree.packs);
                trees.push(tree);
            }
            check_links(&client.tree(&trees[0])?, self.scratch.path())?;
            let beside = Beside { evaluation: Some(trees[1].clone()), incoming: Some(trees[2].clone()) };
            client.commit_step(driver.driven(), dataset, &trees[0], &beside, message).map(|()| trees)
        })?;
        self.data.iter_mut().zip(trees).for_each(|((_, stored), tree)| *stored = Some(tree));
        Ok(())
    }
}

/// Such a link would be merged without what it points at.
fn check_links(training: &Tree, scratch: &Path) -> Result<()> {
    let top = scratch.join(Folder::Training.placeholder());
    let is_temporary = |(path, entry): &(&Path, &Entry)| {
        let Entry::Link { target } = entry else { return false };
        let beside = |found: PathBuf| {
            [Folder::New, Folder::Evaluation].iter().any(|folder| {
                scratch.join(folder.placeholder()).canonicalize().is_ok_and(|other| found.starts_with(other))
            })
        };
        Path::new(target).starts_with(scratch) || top.join(path).canonicalize().is_ok_and(beside)
    };
    training.entries().find(is_temporary).map_or(Ok(()), |(path, _)| {
        Err(Error::conflict(format!(
            "the training data's {} links to a working folder, which is temporary",
            path.display()
        ))
        .hint("let the step copy or move the file"))
    })
}
