//! Giving up old versions of a dataset, and holding on to those that are in use.

use std::time::Duration;

use graven_domain::Event;
use graven_domain::access::Role;
use graven_domain::dataset::{Dataset, DatasetCommand, DatasetEvent};
use graven_domain::model::DataVersion;
use graven_projections::history::History;
use graven_store::Decision;
use graven_values::{Error, Hash, Name, Result};
use jiff::Timestamp;

use crate::session::find;
use crate::{Session, WriteOptions};

/// A version goes only if every rule that is given lets it.
#[derive(Clone, Copy)]
pub struct Retention {
    pub older_than: Option<Duration>,
    /// How many of the newest versions stay.
    pub keep: Option<u32>,
}

#[derive(Default)]
pub struct Pruned {
    pub commits: Vec<Hash>,
    /// The versions that the rules let go, but that are in use, each with one of its users.
    pub held: Vec<(Hash, String)>,
}

impl Session {
    /// The dataset's history, and a revision that it is no older than. Whatever comes to need a
    /// version adds an event to the dataset in the same append. So while the revision stands, which
    /// can be checked under the log's lock, nothing needs more than this history says.
    pub(crate) fn history(&self, dataset: &Name) -> Result<(u64, History)> {
        self.look_again();
        let revision = self.read(|db| db.dataset_revision(dataset))?;
        // Another process may have brought the views to the middle of that append.
        self.look_again();
        Ok((revision, self.read(|db| db.history(dataset))?))
    }

    /// Only marks the versions. Collection frees their bytes.
    pub fn prune_versions(
        &self,
        dataset: Name,
        retention: Retention,
        dry_run: bool,
        options: WriteOptions,
    ) -> Result<Pruned> {
        self.require(if dry_run { Role::Read } else { Role::Admin })?;
        retention.check()?;
        self.dataset(&dataset)?;
        loop {
            let (revision, history) = self.history(&dataset)?;
            let chosen = retention.choose(&history);
            if dry_run {
                return Ok(chosen);
            }
            let (name, commits) = (dataset.clone(), chosen.commits.clone());
            let appended = self.append(&options, move |tx| {
                if tx.state::<Dataset>(&name)?.revision == revision {
                    tx.execute::<Dataset>(&name, DatasetCommand::Prune { commits })?;
                }
                Ok(())
            })?;
            let pruned = find(&appended, |event| match event {
                Event::Dataset(_, DatasetEvent::DatasetPruned { commits }) => Some(commits),
                _ => None,
            })?;
            if pruned.is_some() || chosen.commits.is_empty() {
                return Ok(Pruned { commits: pruned.unwrap_or_default(), ..chosen });
            }
        }
    }
}

impl Retention {
    fn check(self) -> Result<()> {
        match (self.older_than, self.keep) {
            (None, None) => Err(Error::invalid("nothing says which versions to prune")
                .hint("give an age, or a number of versions to keep")),
            (_, Some(0)) => Err(Error::invalid("the newest version always stays").hint("keep 1 or more")),
            _ => Ok(()),
        }
    }

    fn choose(self, history: &History) -> Pruned {
        let now = Timestamp::now();
        let is_old = |time| {
            let age = Duration::try_from(now.duration_since(time)).unwrap_or_default();
            self.older_than.is_none_or(|limit| age >= limit)
        };
        let earlier = history.main.len().saturating_sub(self.keep.unwrap_or(1) as usize);
        let mut chosen = Pruned::default();
        for view in history.main[..earlier].iter().filter(|view| is_old(view.time)) {
            match history.held.get(&view.commit.id) {
                Some(user) => chosen.held.push((view.commit.id, user.clone())),
                None => chosen.commits.push(view.commit.id),
            }
        }
        chosen
    }
}

/// Whatever records a version as its data calls this in the same append, unless that append merges
/// into the dataset. It is refused if the version has been pruned since it was looked up.
pub(crate) fn pin(tx: &mut Decision, version: &DataVersion, reason: String) -> Result<()> {
    tx.execute::<Dataset>(&version.dataset, DatasetCommand::Pin { commit: version.commit, reason }).map(drop)
}
