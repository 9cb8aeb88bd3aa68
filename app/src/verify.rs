//! Reads every version that a dataset keeps, and says what is damaged.

use std::collections::BTreeMap;
use std::path::PathBuf;

use graven_blocks::Survey;
use graven_values::{Name, PackId, Result};

use crate::Session;

#[derive(Default)]
pub struct Verified {
    /// How many trees were read.
    pub versions: u64,
    /// Each damaged or missing pack, with what is wrong with it.
    pub packs: BTreeMap<PackId, String>,
    /// The versions that cannot be checked out, with the files that are known to be lost.
    pub affected: Vec<(String, Vec<PathBuf>)>,
}

impl Session {
    pub fn verify_data(&self, dataset: Option<Name>) -> Result<Verified> {
        let mut all = Verified::default();
        for dataset in self.one_or_all(dataset)? {
            let found = self.verify_dataset(&dataset)?;
            all.versions += found.versions;
            all.packs.extend(found.packs);
            all.affected.extend(found.affected);
        }
        Ok(all)
    }

    fn verify_dataset(&self, dataset: &Name) -> Result<Verified> {
        self.rewriting(std::slice::from_ref(dataset), |store| {
            let ((revision, history), mut survey) = (self.history(dataset)?, Survey::new(store));
            let mut affected = vec![];
            for live in &history.live {
                // As a checkout does, a tree that names a retired pack is looked for in all the present ones.
                let is_present = |id| history.packs.binary_search(id).is_ok() || live.own.contains(id);
                let packs = match live.tree.packs.iter().all(is_present) {
                    true => live.tree.packs.clone(),
                    false => [&history.packs[..], &live.own].concat(),
                };
                affected.extend(
                    survey.tree(live.tree.root, &packs, &live.erased)?.map(|lost| (live.name.clone(), lost)),
                );
            }
            // A pack that a collection or a discard took meanwhile is not missing.
            self.look_again();
            let stands = affected.is_empty() || self.read(|db| db.dataset_revision(dataset))? == revision;
            Ok(stands.then_some(Verified {
                versions: history.live.len() as u64,
                packs: survey.damaged,
                affected,
            }))
        })
    }
}
