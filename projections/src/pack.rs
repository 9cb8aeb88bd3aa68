//! Which packs each owner has, and which were retired, for whoever deletes their files.

use graven_domain::pack::{Owner, PackEvent};
use graven_domain::{Position, Record};
use graven_values::{Name, NewPack, PackId};

use crate::db::{Db, Result, doc_at, int, json, number_at};
use crate::erasure;

pub(crate) const SCHEMA: &str = "
    CREATE TABLE packs (id TEXT PRIMARY KEY, owner TEXT NOT NULL) WITHOUT ROWID;
    CREATE INDEX packs_by_owner ON packs (owner);
    CREATE TABLE retired_packs (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, owner TEXT);
    CREATE INDEX retired_packs_by_owner ON retired_packs (owner);
    CREATE TABLE dataset_packs (id TEXT PRIMARY KEY, dataset TEXT NOT NULL, position INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE rewritten_packs (id TEXT PRIMARY KEY, dataset TEXT NOT NULL, branch TEXT NOT NULL) WITHOUT ROWID;";

pub(crate) fn project(db: &Db, record: &Record, id: PackId, event: PackEvent) -> Result<()> {
    if let PackEvent::PackAdded {
        owner: Owner::Repository { dataset } | Owner::Branch { dataset, .. }, ..
    } = &event
    {
        let row = (id.to_string(), &**dataset, int(record.position.0));
        db.write("INSERT INTO dataset_packs VALUES (?, ?, ?)", row)?;
    }
    let (pack, id) = (id, json(&id)?);
    match event {
        PackEvent::PackReplaced { heirs, files, reason } => {
            erasure::project_replacement(db, record, (pack, &heirs), reason, files)
        }
        PackEvent::PackAdded { owner, .. } => {
            db.write("INSERT INTO packs VALUES (?, ?)", (id, json(&owner)?))
        }
        PackEvent::PackRetired {} => {
            let sql = "INSERT INTO retired_packs VALUES (?1, ?2, (SELECT owner FROM packs WHERE id = ?2))";
            db.write(sql, (int(record.position.0), &id))?;
            db.write("DELETE FROM packs WHERE id = ?", [&id])
        }
    }
}

/// Until the branch is closed, readers of these packs are sent to its present ones.
pub(crate) fn rewritten(db: &Db, dataset: &Name, branch: &Name, packs: &[PackId]) -> Result<()> {
    let sql = "INSERT INTO rewritten_packs VALUES (?, ?, ?)";
    packs.iter().try_for_each(|id| db.write(sql, (json(id)?, &**dataset, &**branch)))
}

pub(crate) fn close_branch(db: &Db, dataset: &Name, branch: &Name) -> Result<()> {
    db.write("DELETE FROM rewritten_packs WHERE dataset = ? AND branch = ?", (&**dataset, &**branch))
}

impl Db {
    pub(crate) fn rewritten_packs_of(&self, dataset: &Name, branch: &Name) -> Result<Vec<PackId>> {
        self.docs("SELECT id FROM rewritten_packs WHERE dataset = ? AND branch = ?", (&**dataset, &**branch))
    }

    pub fn packs_of(&self, owner: &Owner) -> Result<Vec<PackId>> {
        self.docs("SELECT id FROM packs WHERE owner = ? ORDER BY id", [json(owner)?])
    }

    pub(crate) fn retired_packs_of(&self, owner: &Owner) -> Result<Vec<PackId>> {
        self.docs("SELECT id FROM retired_packs WHERE owner = ?", [json(owner)?])
    }

    pub fn is_retired(&self, id: PackId) -> Result<bool> {
        Ok(!self.texts("SELECT id FROM retired_packs WHERE id = ?", [json(&id)?])?.is_empty())
    }

    /// The packs of source code, runs and models, each with its owner.
    pub fn packs_outside_datasets(&self) -> Result<Vec<(PackId, Owner)>> {
        let sql =
            "SELECT id, owner FROM packs WHERE owner ->> 'kind' IN ('study', 'pipeline', 'run', 'model')
            ORDER BY owner";
        self.rows(sql, [], |row| Ok((doc_at(row, 0)?, doc_at(row, 1)?)))
    }

    /// The present packs of the repository or the open branch that has rewritten this one, or those
    /// that an erasure put in its place.
    pub fn heirs(&self, id: PackId) -> Result<Vec<PackId>> {
        match self.doc("SELECT owner FROM retired_packs WHERE id = ? AND owner IS NOT NULL", [json(&id)?])? {
            Some(owner @ Owner::Repository { .. }) => self.packs_of(&owner),
            Some(Owner::Branch { dataset, branch })
                if self.rewritten_packs_of(&dataset, &branch)?.contains(&id) =>
            {
                let own = self.packs_of(&Owner::Branch { dataset: dataset.clone(), branch })?;
                Ok([own, self.packs_of(&Owner::Repository { dataset })?].concat())
            }
            _ => self.replacements_of(id),
        }
    }

    pub fn owner(&self, pack: PackId) -> Result<Option<Owner>> {
        self.doc("SELECT owner FROM packs WHERE id = ?", [json(&pack)?])
    }

    pub fn unowned(&self, packs: &[NewPack]) -> Result<Vec<NewPack>> {
        let mut unowned = vec![];
        for pack in packs {
            if self.owner(pack.id)?.is_none() {
                unowned.push(*pack);
            }
        }
        Ok(unowned)
    }

    pub fn retired_packs(&self, after: Position) -> Result<Vec<(Position, PackId)>> {
        let sql = "SELECT position, id FROM retired_packs WHERE position > ? ORDER BY position";
        self.rows(sql, [int(after.0)], |row| Ok((Position(number_at(row, 0)?), doc_at(row, 1)?)))
    }
}
