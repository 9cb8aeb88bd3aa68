//! A registered model: numbered versions under one name, each with the story of how it was made.

use std::collections::{BTreeMap, BTreeSet};

use graven_values::{Error, ExecutionId, Hash, Name, Params, Result, RunId, Stored};
use serde::{Deserialize, Serialize};

use crate::metric::Metrics;
use crate::reference::{ModelRef, Which};
use crate::run::Setup;

/// The alias that a bare name stands for, where a model has it.
pub const PRODUCTION: &str = "production";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelVersion {
    pub files: Stored,
    /// The run that left the files.
    pub run: Option<RunId>,
    pub study: Option<Name>,
    pub execution: Option<ExecutionId>,
    /// The model that the evaluation tested, where this one is a refit of it.
    pub derived_from: Option<Stored>,
    pub trained_on: Option<DataVersion>,
    /// The commit on main that took in the training data. Its files differ if main had moved.
    pub merged_as: Option<Hash>,
    pub evaluation_data: Option<Stored>,
    pub metrics: Metrics,
    pub table: Option<TableFacts>,
    /// Its trial's parameters, and whatever users add.
    pub metadata: Params,
    pub tags: BTreeSet<Name>,
    pub setup: Setup,
}

impl ModelVersion {
    /// The ids of the learnwares that it was made of.
    pub fn reuses(&self) -> Vec<String> {
        let ids = self.metadata.get("reuses").map(ToString::to_string).unwrap_or_default();
        ids.split(',').filter(|id| !id.is_empty()).map(str::to_owned).collect()
    }

    /// A model of which nothing is known yet but its files.
    pub fn of(files: Stored) -> Self {
        Self {
            files,
            run: None,
            study: None,
            execution: None,
            derived_from: None,
            trained_on: None,
            merged_as: None,
            evaluation_data: None,
            metrics: Metrics::new(),
            table: None,
            metadata: Params::new(),
            tags: BTreeSet::new(),
            setup: Setup::default(),
        }
    }
}

/// A commit, and where its files are kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DataVersion {
    pub dataset: Name,
    pub commit: Hash,
    pub tree: Stored,
}

/// What a model of a table predicts, and from what.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableFacts {
    /// Of the table's file.
    pub hash: Hash,
    pub target: String,
    pub task: String,
    /// The metric that it was tuned for.
    pub metric: String,
    pub columns: Vec<String>,
}

impl TableFacts {
    /// Why a table with these facts is no new version of one with the `earlier` facts, if it is not.
    fn departs_from(&self, earlier: &Self) -> Option<String> {
        let same = |a: &str, b: &str| a.to_lowercase() == b.to_lowercase();
        if !same(&self.target, &earlier.target) {
            return Some(format!("a table whose target is {:?}", earlier.target));
        }
        let shared =
            self.columns.iter().filter(|ours| earlier.columns.iter().any(|theirs| same(ours, theirs)));
        // The target is on both sides and says nothing more.
        let (shared, ours) = (shared.count().saturating_sub(1), self.columns.len().saturating_sub(1));
        (2 * shared < ours).then(|| "a table with mostly other columns".to_owned())
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Model {
    registered: u32,
    kept: BTreeMap<u32, Kept>,
    aliases: BTreeMap<Name, u32>,
    /// What each alias named before, oldest first, less what was rolled back from.
    #[serde(default)]
    earlier: BTreeMap<Name, Vec<u32>>,
    /// The versions that were ever deployed.
    #[serde(default)]
    deployed: BTreeSet<u32>,
    /// Of the newest version.
    table: Option<TableFacts>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Kept {
    run: Option<RunId>,
    execution: Option<ExecutionId>,
    /// Other models begin from it, or it has had an alias, so someone may want to go back to it.
    pinned: bool,
}

pub enum ModelCommand {
    Register {
        model: Box<ModelVersion>,
    },
    /// For a version that fell out of its study's top N. Does nothing if it is pinned.
    Drop {
        version: u32,
    },
    Pin {
        version: u32,
        reason: String,
    },
    /// With no version, removes the alias.
    Alias {
        alias: Name,
        version: Option<u32>,
        reason: Option<String>,
    },
    Deploy {
        alias: Name,
        version: u32,
        reason: Option<String>,
    },
    /// To one of the alias's `earlier` versions.
    RollBack {
        alias: Name,
        version: u32,
        reason: Option<String>,
    },
    Describe {
        version: u32,
        change: Description,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub add_tags: BTreeSet<Name>,
    pub remove_tags: BTreeSet<Name>,
    pub metadata: Params,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum ModelEvent {
    ModelRegistered {
        version: u32,
        model: Box<ModelVersion>,
    },
    /// `run` owns the files.
    ModelDropped {
        version: u32,
        run: Option<RunId>,
    },
    ModelPinned {
        version: u32,
        reason: String,
    },
    AliasMoved {
        alias: Name,
        from: Option<u32>,
        to: Option<u32>,
        reason: Option<String>,
    },
    /// Follows the `AliasMoved`, unless the alias was there already.
    ModelDeployed {
        alias: Name,
        version: u32,
    },
    /// Follows the `AliasMoved` that took the alias back to `version`.
    ModelRolledBack {
        alias: Name,
        version: u32,
    },
    ModelDescribed {
        version: u32,
        change: Description,
    },
}

crate::aggregate!(Model, stream: "model" / Name, command: ModelCommand, event: ModelEvent);

impl Model {
    /// The version that the bare name stands for.
    pub fn in_use(&self) -> Option<u32> {
        self.production().or(self.kept.keys().next_back().copied())
    }

    /// The execution that registered a kept version, if one did.
    pub fn execution_of(&self, version: u32) -> Option<ExecutionId> {
        self.kept.get(&version)?.execution
    }

    pub fn versions(&self) -> impl Iterator<Item = u32> {
        self.kept.keys().copied()
    }

    pub fn was_deployed(&self, version: u32) -> bool {
        self.deployed.contains(&version)
    }

    /// The versions that an alias may be rolled back to, the latest first.
    pub fn earlier(&self, alias: &Name) -> impl Iterator<Item = u32> {
        let now = self.aliases.get(alias);
        self.earlier
            .get(alias)
            .into_iter()
            .flatten()
            .rev()
            .filter(move |version| Some(*version) != now)
            .copied()
    }

    pub(crate) fn production(&self) -> Option<u32> {
        self.aliases.iter().find(|(alias, _)| ***alias == *PRODUCTION).map(|(_, version)| *version)
    }

    /// What the name holds that a new version must not displace, if anything. A version with no
    /// `table` may join a model of a table only while `production` says which one the name means.
    pub fn clash(&self, table: Option<&TableFacts>) -> Option<String> {
        match (table, &self.table) {
            (Some(new), Some(earlier)) => new.departs_from(earlier),
            (Some(_), None) => (self.registered > 0).then(|| "a model of another kind".to_owned()),
            (None, earlier) => earlier
                .as_ref()
                .filter(|_| self.production().is_none())
                .map(|_| "a model of a table".to_owned()),
        }
    }

    pub fn next_version(&self) -> u32 {
        self.registered + 1
    }

    /// The kept version that a reference to this model stands for.
    pub fn resolve(&self, wanted: &ModelRef) -> Result<u32> {
        let (name, missing) = (&wanted.name, Error::not_found(format!("there is no model {wanted}")));
        let listed = format!("`graven model list {name}` shows its versions");
        match &wanted.which {
            Which::InUse => self.in_use().ok_or_else(|| missing.hint("`graven model list` shows the models")),
            Which::Alias(alias) => self
                .aliases
                .get(alias)
                .copied()
                .ok_or_else(|| missing.hint(listed).suggest(alias, self.aliases.keys())),
            Which::Version(version) if self.kept.contains_key(version) => Ok(*version),
            Which::Version(version) if (1..=self.registered).contains(version) => Err(Error::not_found(
                format!("{wanted} fell out of its study's top N, so its files are gone"),
            )
            .hint(listed)),
            Which::Version(_) => Err(missing.hint(format!("the newest is {name}@{}", self.registered))),
        }
    }

    fn decide(&self, command: ModelCommand) -> Result<Vec<ModelEvent>> {
        let event = match command {
            ModelCommand::Register { model } => {
                Some(ModelEvent::ModelRegistered { version: self.next_version(), model })
            }
            ModelCommand::Drop { version } => self
                .kept
                .get(&version)
                .filter(|kept| !kept.pinned)
                .map(|kept| ModelEvent::ModelDropped { version, run: kept.run }),
            ModelCommand::Alias { alias, .. } if alias.parse::<u32>().is_ok() => {
                return Err(Error::invalid(format!("the alias \"{alias}\" would read as a version"))
                    .hint("use a word"));
            }
            ModelCommand::Alias { alias, version: None, .. } if !self.aliases.contains_key(&alias) => {
                return Err(Error::not_found(format!("the model has no alias \"{alias}\""))
                    .suggest(&alias, self.aliases.keys()));
            }
            ModelCommand::Alias { alias, version: to, reason } => {
                let from = self.aliases.get(&alias).copied();
                (from != to).then_some(ModelEvent::AliasMoved { alias, from, to, reason })
            }
            ModelCommand::Deploy { alias, version, reason } => {
                let mut events = self.moved(&alias, version, "deployed", reason)?;
                let is_news = !events.is_empty() || !self.was_deployed(version);
                events.extend(is_news.then_some(ModelEvent::ModelDeployed { alias, version }));
                return Ok(events);
            }
            ModelCommand::RollBack { alias, version, reason } => {
                let mut events = self.moved(&alias, version, "rolled back", reason)?;
                events.push(ModelEvent::ModelRolledBack { alias, version });
                return Ok(events);
            }
            ModelCommand::Pin { version, reason } => self
                .kept
                .get(&version)
                .filter(|kept| !kept.pinned)
                .map(|_| ModelEvent::ModelPinned { version, reason }),
            ModelCommand::Describe { version, change } => {
                Some(ModelEvent::ModelDescribed { version, change })
            }
        };
        Ok(event.into_iter().collect())
    }

    /// The alias's history says how it was moved, and why.
    fn moved(&self, alias: &Name, version: u32, how: &str, why: Option<String>) -> Result<Vec<ModelEvent>> {
        let reason = why.map_or_else(|| how.to_owned(), |why| format!("{how}: {why}"));
        self.decide(ModelCommand::Alias {
            alias: alias.clone(),
            version: Some(version),
            reason: Some(reason),
        })
    }

    fn pin(&mut self, version: u32) {
        self.kept.entry(version).and_modify(|kept| kept.pinned = true);
    }

    fn evolve(&mut self, event: ModelEvent) {
        match event {
            ModelEvent::ModelRegistered { version, model } => {
                (self.registered, self.table) = (version, model.table);
                self.kept.insert(version, Kept { run: model.run, execution: model.execution, pinned: false });
            }
            ModelEvent::ModelDropped { version, .. } => drop(self.kept.remove(&version)),
            ModelEvent::AliasMoved { alias, to, .. } => {
                let before = self.aliases.remove(&alias);
                self.earlier.entry(alias.clone()).or_default().extend(before);
                if let Some(version) = to {
                    self.pin(version);
                    self.aliases.insert(alias, version);
                }
            }
            ModelEvent::ModelDeployed { version, .. } => drop(self.deployed.insert(version)),
            ModelEvent::ModelRolledBack { alias, version } => {
                self.deployed.insert(version);
                let earlier = self.earlier.entry(alias).or_default();
                earlier.truncate(earlier.iter().rposition(|one| *one == version).unwrap_or_default());
            }
            ModelEvent::ModelPinned { version, .. } => self.pin(version),
            ModelEvent::ModelDescribed { .. } => {}
        }
    }
}
