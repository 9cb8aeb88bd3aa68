//! Datasets: finding a version, committing to main, and how any branch is merged or discarded.

use std::iter;
use std::path::PathBuf;

use graven_blocks::{Packs, Reader, Tree, Writer};
use graven_domain::dataset::{Dataset, DatasetCommand, DatasetEvent, MAIN, id_of};
use graven_domain::model::DataVersion;
use graven_domain::pack::Owner;
use graven_domain::reference::DataRef;
use graven_projections::dataset::{BranchStatus, CommitView, DatasetView};
use graven_projections::{Db, Fault, Page, Slice};
use graven_store::{Appended, Decision};
use graven_values::{Error, Hash, Name, NewPack, PackId, Result, Stored};

use crate::{Committed, Session, WriteOptions, pack};

const SHORTEST_PREFIX: usize = 4;
const CLASH_HINT: &str = "discard this branch or execution, and make the change again from the new main";
const CLASHES_NAMED: usize = 20;

/// A branch made ready to merge: all that it needs has been copied into kept history.
#[derive(Clone)]
pub(crate) struct Merge {
    dataset: Name,
    branch: Name,
    /// Where main and the branch stood when it was prepared.
    seen: [Option<Hash>; 2],
    /// The repository's packs at that time.
    kept: Vec<PackId>,
    /// How many erasures the dataset had had.
    erasures: u64,
    merged: Stored,
    /// The branch's own files, which differ from the merged ones if main moved.
    pub trained_on: DataVersion,
    pub evaluation: Option<Stored>,
    packs: Vec<NewPack>,
}

impl Session {
    pub fn dataset(&self, name: &Name) -> Result<DatasetView> {
        self.tidy()?;
        self.read(|db| match db.dataset(name)? {
            Some(dataset) => Ok(dataset),
            None => Err(Error::not_found(format!("there is no dataset \"{name}\""))
                .suggest(name, db.dataset_names()?)
                .into()),
        })
    }

    pub fn datasets(&self, slice: Slice) -> Result<Page<DatasetView>> {
        self.tidy()?;
        self.read(|db| db.datasets(slice))
    }

    pub fn dataset_version(&self, wanted: &DataRef) -> Result<CommitView> {
        match wanted {
            DataRef::Dataset { name, at } => {
                self.dataset(name)?;
                self.read(|db| resolve(db, name, at.as_deref().unwrap_or(MAIN)))
            }
            DataRef::TrainedOn(model) => {
                let data = self.model(model)?.model.trained_on;
                let data =
                    data.ok_or_else(|| Error::not_found(format!("model {model} records no training data")))?;
                let mut view = self.read(|db| resolve(db, &data.dataset, &data.commit.to_string()))?;
                // The model pins these files, wherever the commit first put them.
                (view.commit.tree, view.temporary) = (data.tree, None);
                Ok(view)
            }
        }
    }

    /// The packs that a commit to this branch may rest on: kept history's and its own.
    pub fn usable_packs(&self, dataset: &Name, branch: &Name) -> Result<Vec<PackId>> {
        let own = Owner::Branch { dataset: dataset.clone(), branch: branch.clone() };
        self.read(|db| Ok([db.packs_of(&repository(dataset))?, db.packs_of(&own)?].concat()))
    }

    /// Makes no version if main has these files already.
    pub fn commit_to_main(
        &self,
        dataset: Name,
        tree: Stored,
        message: String,
        options: WriteOptions,
    ) -> Result<Committed> {
        let packs = self.uploaded([&tree], &self.usable_packs(&dataset, &MAIN.parse()?)?)?;
        let (name, added) = (dataset.clone(), packs.clone());
        let appended = self.append(&options, move |tx| {
            let commit = DatasetCommand::Commit { tree, packs: added.clone(), message };
            let made = !tx.execute::<Dataset>(&name, commit)?.is_empty();
            if made { pack::add(tx, &repository(&name), &added) } else { pack::abandon(tx, &added) }
        });
        self.committed(&self.abandon_if_failed(&packs, appended)?, &dataset, MAIN)
    }

    /// Prepares the merge of each dataset's branch of this name, and lets `decide` append them all at
    /// once: again and again while a main or a branch moves. The merges are in the datasets' order.
    /// `trained_on` is a commit of the first one's branch that is to be kept, if it is not the last.
    pub(crate) fn merge(
        &self,
        datasets: &[Name],
        branch: &Name,
        trained_on: Option<Hash>,
        options: &WriteOptions,
        decide: impl Fn(&mut Decision, Vec<Merge>) -> Result<()> + Clone + Send + 'static,
    ) -> Result<Appended> {
        self.rewriting(datasets, |store| {
            let trained_on = iter::once(trained_on).chain(iter::repeat(None));
            let prepared = datasets
                .iter()
                .zip(trained_on)
                .map(|(dataset, kept)| self.prepare_merge(store, dataset, branch, kept));
            let (merges, decide) = (prepared.collect::<Result<Vec<_>>>()?, decide.clone());
            let appended = self.append(options, move |tx| {
                for merge in &merges {
                    if !merge.is_current(tx)? {
                        return Ok(());
                    }
                }
                decide(tx, merges)
            })?;
            Ok((!appended.records.is_empty()).then_some(appended))
        })
    }

    /// The slow half of a merge, done outside the log's lock.
    fn prepare_merge(
        &self,
        store: &dyn Packs,
        dataset: &Name,
        branch: &Name,
        trained_on: Option<Hash>,
    ) -> Result<Merge> {
        let erasures = self.read(|db| db.erasure_count(dataset))?;
        let (base, head, trained_on, main, kept) = self.read(|db| {
            let open = db.branch(dataset, branch)?.filter(|found| found.status == BranchStatus::Open);
            let open =
                open.ok_or_else(|| Error::not_found(format!("{dataset} has no open branch \"{branch}\"")))?;
            let commit = |id: Option<Hash>| id.map(|id| resolve(db, dataset, &id.to_string())).transpose();
            Ok((
                commit(open.base)?,
                commit(open.head)?,
                commit(trained_on)?,
                db.main(dataset)?,
                db.packs_of(&repository(dataset))?,
            ))
        })?;
        let seen = [&main, &head].map(|view| view.as_ref().map(|view| view.commit.id));
        let head = head
            .or_else(|| main.clone())
            .ok_or_else(|| Error::conflict(format!("{dataset}@{branch} has no commit to merge")))?;
        let source = Reader::open(self, &self.usable_packs(dataset, branch)?)?;
        let load = |stored: Option<&Stored>| {
            stored.map_or_else(|| Ok(Tree::default()), |stored| self.readable(&source, stored))
        };
        let tree_of = |commit: &Option<CommitView>| load(commit.as_ref().map(|view| &view.commit.tree));
        let (ours, evaluation) = (load(Some(&head.commit.tree))?, load(head.beside.evaluation.as_ref())?);
        let theirs = tree_of(&main)?;
        let merged =
            Tree::merge(&tree_of(&base)?, &ours, &theirs).map_err(|paths| clash(dataset, branch, &paths))?;
        let earlier = trained_on.filter(|view| view.commit.id != head.commit.id);
        let trained = if earlier.is_some() { tree_of(&earlier)? } else { ours };
        let mut trees = vec![&merged, &trained];
        trees.extend(head.beside.evaluation.is_some().then_some(&evaluation));
        let mut writer = Writer::new(store, &kept)?;
        writer.follow(&theirs);
        trees.iter().try_for_each(|tree| writer.copy(tree, &source))?;
        let (stored, packs) = writer.finish_all(&trees)?;
        Ok(Merge {
            dataset: dataset.clone(),
            branch: branch.clone(),
            seen,
            kept,
            erasures,
            merged: stored[0].clone(),
            trained_on: DataVersion {
                dataset: dataset.clone(),
                commit: earlier.unwrap_or(head).commit.id,
                tree: stored[1].clone(),
            },
            evaluation: stored.get(2).cloned(),
            packs,
        })
    }
}

impl Merge {
    /// False if main or the branch moved, a collection retired packs, or files were erased since `prepare_merge`.
    fn is_current(&self, tx: &mut Decision) -> Result<bool> {
        let dataset = tx.state::<Dataset>(&self.dataset)?;
        Ok([&dataset.main, &dataset.branch(&self.branch)?.head].map(id_of) == self.seen
            && dataset.erasures == self.erasures
            && dataset.keeps(&self.kept))
    }

    /// Returns main's commit afterwards.
    pub fn commit(&self, tx: &mut Decision) -> Result<Hash> {
        let Self { dataset, branch, merged, packs, .. } = self.clone();
        let merge = DatasetCommand::Merge { branch, tree: merged, packs };
        if let Some(DatasetEvent::DatasetMerged { added, retired, .. }) =
            tx.execute::<Dataset>(&dataset, merge)?.pop()
        {
            pack::add(tx, &repository(&dataset), &added)?;
            pack::retire(tx, &retired)?;
        }
        id_of(&tx.state::<Dataset>(&dataset)?.main).ok_or_else(|| Error::internal("a merge left main empty"))
    }
}

pub(crate) fn discard(tx: &mut Decision, dataset: &Name, branch: Name, reason: &str) -> Result<()> {
    match tx.execute::<Dataset>(dataset, DatasetCommand::Discard { branch, reason: reason.to_owned() })?.pop()
    {
        Some(DatasetEvent::DatasetDiscarded { retired, .. }) => pack::retire(tx, &retired),
        _ => Ok(()),
    }
}

pub(crate) fn repository(dataset: &Name) -> Owner {
    Owner::Repository { dataset: dataset.clone() }
}

pub(crate) fn resolve(db: &Db, dataset: &Name, at: &str) -> Result<CommitView, Fault> {
    let missing = || {
        Error::not_found(format!("there is no dataset version {dataset}@{at}"))
            .hint(format!("`graven data log {dataset} --all` lists its commits"))
    };
    if at == MAIN {
        return Ok(db.main(dataset)?.ok_or_else(missing)?);
    }
    let prefix = match db.branch(dataset, &at.parse()?)? {
        Some(branch) => branch.head.ok_or_else(missing)?.to_string(),
        None if at.len() >= SHORTEST_PREFIX => at.to_ascii_lowercase(),
        None => return Err(missing().into()),
    };
    let mut found = db.commits_beginning(dataset, &prefix)?;
    if found.len() > 1 {
        return Err(Error::invalid(format!("several commits of {dataset} begin with {at}"))
            .hint("give more digits")
            .into());
    }
    Ok(found.pop().ok_or_else(missing)?)
}

fn clash(dataset: &Name, branch: &Name, paths: &[PathBuf]) -> Error {
    let mut named: Vec<_> = paths.iter().take(CLASHES_NAMED).map(|path| path.display().to_string()).collect();
    named.extend((paths.len() > CLASHES_NAMED).then(|| format!("and {} more", paths.len() - CLASHES_NAMED)));
    Error::conflict(format!("{dataset}@{branch} and main have both changed {}", named.join(", ")))
        .hint(CLASH_HINT)
}
