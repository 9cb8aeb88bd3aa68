//! What a dataset's history must keep, and for whom.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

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
    /// The commit whose files these are, unless they lie beside one or are a model's or a study's.
    pub commit: Option<Hash>,
    /// The packs of its open branch that it needs. The others are, or were, the repository's.
    pub own: Vec<PackId>,
    /// The hashes of the files that count as absent from it.
    pub erased: Arc<HashSet<Hash>>,
}

impl LiveTree {
    /// Equal for trees that have the same files. Of two sets of erased files, one includes the other.
    pub fn content(&self) -> (Hash, usize) {
        (self.tree.root, self.erased.len())
    }
}

#[derive(Default)]
pub struct History {
    /// Main's commits that are not pruned, oldest first.
    pub main: Vec<CommitView>,
    /// The commits that may not be pruned, each with one reason.
    pub held: BTreeMap<Hash, String>,
    /// Main's trees, oldest first, and then those of models, studies and open branches.
    pub live: Vec<LiveTree>,
    /// The repository's present packs, sorted.
    pub packs: Vec<PackId>,
    /// Those of each open branch.
    pub branches: BTreeMap<Name, Vec<PackId>>,
    /// By the erasures that make them up, since many trees share one.
    erased: HashMap<Vec<u64>, Arc<HashSet<Hash>>>,
}

impl History {
    fn live_tree(&mut self, db: &Db, name: String, tree: &Stored) -> Result<LiveTree> {
        let erased = match self.erased.entry(db.erasures_after(&tree.packs)?) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(Arc::new(db.erased_in(tree)?)).clone(),
        };
        Ok(LiveTree { name, tree: tree.clone(), commit: None, own: vec![], erased })
    }

    fn live_commit(&mut self, db: &Db, view: &CommitView) -> Result<LiveTree> {
        Ok(LiveTree { commit: Some(view.commit.id), ..self.live_tree(db, view.name(), &view.commit.tree)? })
    }
}

impl Db {
    pub fn history(&self, dataset: &Name) -> Result<History> {
        let repository = Owner::Repository { dataset: dataset.clone() };
        let (mut main, packs) = (self.commits_on(dataset, MAIN)?, self.packs_of(&repository)?);
        main.retain(|view| !view.pruned);
        let mut history = History { packs, ..History::default() };
        history.live = main.iter().map(|view| history.live_commit(self, view)).collect::<Result<_>>()?;
        history.main = main;
        // A tree is this repository's to keep if it was put there, whatever dataset its user is about.
        let ever: HashSet<_> =
            history.packs.iter().copied().chain(self.retired_packs_of(&repository)?).collect();
        let mut roots: HashSet<_> = history.live.iter().map(LiveTree::content).collect();
        for (name, tree) in self.hold_for_users(dataset, &mut history)? {
            if tree.packs.iter().all(|id| ever.contains(id)) {
                let live = history.live_tree(self, name, &tree)?;
                history.live.extend(roots.insert(live.content()).then_some(live));
            }
        }
        self.hold_for_branches(dataset, &mut history)?;
        Ok(history)
    }

    /// Returns the trees that models and studies name, in any dataset.
    fn hold_for_users(&self, dataset: &Name, history: &mut History) -> Result<Vec<(String, Stored)>> {
        let (mut trees, mut data) = (vec![], vec![]);
        for ModelView { name, version, model, .. } in self.all_models()? {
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
            let rewritten = self.rewritten_packs_of(dataset, &branch.name)?;
            let (commits, mut trees) = (self.commits_on(dataset, &branch.name)?, vec![]);
            for view in commits.iter().filter(|view| view.temporary == Some(BranchStatus::Open)) {
                trees.push(history.live_commit(self, view)?);
                for tree in view.beside.trees() {
                    trees.push(history.live_tree(self, format!("beside {}", view.name()), tree)?);
                }
            }
            for live in trees {
                let has_moved = live.tree.packs.iter().any(|id| rewritten.contains(id));
                let own =
                    own.iter().copied().filter(|id| has_moved || live.tree.packs.contains(id)).collect();
                history.live.push(LiveTree { own, ..live });
            }
            history.branches.insert(branch.name, own);
        }
        Ok(())
    }
}
