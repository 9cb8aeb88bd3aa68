//! Erases a dataset's files from what else holds them: source code, runs' files and models.

use std::collections::HashSet;

use graven_blocks::{Erased, Excision, packs_holding};
use graven_domain::pack::{Owner, Pack, PackCommand};
use graven_values::{Hash, Result};

use crate::{Session, WriteOptions, pack};

/// The files that are to go.
#[derive(Default, PartialEq)]
pub(super) struct Content {
    pub files: Erased,
    pub blocks: HashSet<Hash>,
}

impl Session {
    /// Returns what held any of it. With no reason it only looks.
    pub(super) fn erase_from_holders(&self, content: &Content, reason: Option<&str>) -> Result<Vec<String>> {
        self.look_again();
        let packs = self.read(|db| db.packs_outside_datasets())?;
        let holding = packs_holding(self, &Vec::from_iter(packs.iter().map(|(id, _)| *id)), &content.blocks)?;
        let mut holders = vec![];
        for owned in packs.chunk_by(|(_, first), (_, second)| first == second) {
            let owner = &owned[0].1;
            if owned.iter().any(|(id, _)| holding.contains(id))
                && self.excise(owner, &content.files, reason)?
            {
                holders.push(describe(owner));
            }
        }
        Ok(holders)
    }

    /// Whether the owner held any of the files. It starts again if the owner's packs change under it.
    fn excise(&self, owner: &Owner, files: &Erased, reason: Option<&str>) -> Result<bool> {
        let present = || self.read_latest(|db| db.packs_of(owner));
        self.rewriting(&[], |store| {
            let packs = present()?;
            let done = Excision::plan(store, &packs, files).and_then(|excision| {
                let holds = !excision.packs.is_empty();
                reason.filter(|_| holds).map_or(Ok(()), |reason| self.replace(owner, &excision, reason))?;
                Ok(holds)
            });
            if done.is_err() && present()? != packs { Ok(None) } else { done.map(Some) }
        })
    }

    /// In one append, so that no block is left without its base.
    fn replace(&self, owner: &Owner, excision: &Excision, reason: &str) -> Result<()> {
        let rewritten = excision.packs.iter().map(|id| Ok((*id, excision.rewrite(*id)?)));
        let (owner, rewritten) = (owner.clone(), rewritten.collect::<Result<Vec<_>>>()?);
        let (files, reason) = (Vec::from_iter(excision.files.iter().copied()), reason.to_owned());
        let appended = self.append(&WriteOptions::default(), move |tx| {
            rewritten.iter().try_for_each(|(id, added)| {
                let heirs = added.iter().map(|pack| pack.id).collect();
                let command = PackCommand::Replace { heirs, files: files.clone(), reason: reason.clone() };
                pack::add(tx, &owner, added)?;
                tx.execute::<Pack>(id, command).map(drop)
            })
        });
        appended.map(drop)
    }
}

fn describe(owner: &Owner) -> String {
    match owner {
        Owner::Study { study } => format!("the code of study {study}"),
        Owner::Pipeline { pipeline } => format!("the code of pipeline {pipeline}"),
        Owner::Run { run } => format!("the files of run {run}"),
        Owner::Model { model } => format!("the files of model {model}"),
        Owner::Learnware { learnware } => format!("learnware {learnware}"),
        Owner::Repository { dataset } | Owner::Branch { dataset, .. } => format!("dataset {dataset}"),
    }
}
