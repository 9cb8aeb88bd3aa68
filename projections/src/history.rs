//! What a dataset's history must keep, and for whom.

use std::collections::{BTreeMap, HashSet};

use graven_domain::dataset::MAIN;
use graven_domain::pack::Owner;
use graven_values::{Hash, Name, PackId, Stored};

use crate::dataset::{BranchStatus, BranchView, CommitView};
use crate::db::{Db, Result};
use crate::model::ModelView;
use crate::study::StudyView;

/// A tree that must stay readable.
pub struct LiveTree {
    /// What users call it, such as `REPO@COMMIT`.
    pub name: String,
    pub tree: Stored,
    /// The packs of its open branch that it names. The others are, or were, the repository's.
    pub own: Vec<PackId>,
}

pub struct History {
    /// Main's commits that are not pruned, oldest first.
    pub main: Vec<CommitView>,
    /// The commits that may not be pruned, each with one reason.
    pub held: BTreeMap<Hash, String>,
    /// Main's trees, oldest first, and then those of models, studies and open branches.
    pub live: Vec<LiveTree>,
    /// The repository's present packs, sorted.
    pub packs: Vec<PackId>,
}

impl History {
    fn add(&mut self, name: String, tree: &Stored, own: &[PackId]) {
        let own = tree.packs.iter().copied().filter(|id| own.contains(id)).collect();
        self.live.push(LiveTree { name, tree: tree.clone(), own });
    }
}

impl Db {
    pub fn history(&self, dataset: &Name) -> Result<History> {
        let repository = Owner::Repository { dataset: dataset.clone() };
        let (mut main, packs) = (self.commits_on(dataset, MAIN)?, self.packs_of(&repository)?);
        main.retain(|view| !view.pruned);
        let mut history = History { main: vec![], held: BTreeMap::new(), live: vec![], packs };
        main.iter().for_each(|view| history.add(view.name(), &view.commit.tree, &[]));
        history.main = main;
        // A tree is this repository's to keep if it was put there, whatever dataset its user is about.
        let ever: HashSet<_> =
            history.packs.iter().copied().chain(self.retired_packs_of(&repository)?).collect();
        let mut roots: HashSet<_> = history.live.iter().map(|live| live.tree.root).collect();
        for (name, tree) in self.hold_for_users(dataset, &mut history)? {
            if tree.packs.iter().all(|id| ever.contains(id)) && roots.insert(tree.root) {
                history.add(name, &tree, &[]);
            }
        }
        self.hold_for_branches(dataset, &mut history)?;
        Ok(history)
    }

    /// Returns the trees that models and studies name, in any dataset.
    fn hold_for_users(&self, dataset: &Name, history: &mut History) -> Result<Vec<(String, Stored)>> {
        let (mut trees, mut data) = (vec![], vec![]);
        let models: Vec<ModelView> = self.docs("SELECT doc FROM models ORDER BY position", [])?;
        for ModelView { name, version, model, .. } in models {
            let user = format!("model {name}@{version}");
            let tested_on = model.evaluation_data.as_ref().map(|tree| tree.root);
            let used = history.main.iter().map(|view| &view.commit);
            let used = used
                .filter(|commit| Some(commit.id) == model.merged_as || Some(commit.tree.root) == tested_on);
            history.held.extend(used.map(|commit| (commit.id, user.clone())));
            trees.extend(model.evaluation_data.map(|tree| (format!("the evaluation data of {user}"), tree)));
            data.extend(model.trained_on.map(|version| (user, version)));
        }
        for StudyView { name, plan, .. } in self.docs("SELECT doc FROM studies ORDER BY position", [])? {
            let pinned = plan.data.into_iter().chain(plan.validation);
            data.extend(pinned.map(|pinned| (format!("study {name}"), pinned.version)));
        }
        for (user, version) in data {
            if version.dataset == *dataset {
                history.held.entry(version.commit).or_insert_with(|| user.clone());
            }
            trees.push((format!("the data of {user}"), version.tree));
        }
        Ok(trees)
    }

    fn hold_for_branches(&self, dataset: &Name, history: &mut History) -> Result<()> {
        let branches: Vec<BranchView> =
            self.docs("SELECT doc FROM branches WHERE dataset = ? ORDER BY position", [&**dataset])?;
        for branch in branches.into_iter().filter(|branch| branch.status == BranchStatus::Open) {
            history.held.extend(branch.base.map(|base| (base, format!("branch {}", branch.name))));
            let own =
                self.packs_of(&Owner::Branch { dataset: dataset.clone(), branch: branch.name.clone() })?;
            let commits = self.commits_on(dataset, &branch.name)?;
            for view in commits.iter().filter(|view| view.temporary == Some(BranchStatus::Open)) {
                history.add(view.name(), &view.commit.tree, &own);
                view.beside
                    .trees()
                    .for_each(|tree| history.add(format!("beside {}", view.name()), tree, &own));
            }
        }
        Ok(())
    }
}
