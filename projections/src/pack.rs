//! Which packs each owner has, and which were retired, for whoever deletes their files.

use graven_domain::pack::{Owner, PackEvent};
use graven_domain::{Position, Record};
use graven_values::{NewPack, PackId};

use crate::db::{Db, Result, doc_at, int, json, number_at};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE packs (id TEXT PRIMARY KEY, owner TEXT NOT NULL) WITHOUT ROWID;
    CREATE INDEX packs_by_owner ON packs (owner);
    CREATE TABLE retired_packs (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, owner TEXT);
    CREATE INDEX retired_packs_by_owner ON retired_packs (owner);";

pub(crate) fn project(db: &Db, record: &Record, id: PackId, event: PackEvent) -> Result<()> {
    let id = json(&id)?;
    match event {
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

impl Db {
    pub fn packs_of(&self, owner: &Owner) -> Result<Vec<PackId>> {
        self.docs("SELECT id FROM packs WHERE owner = ? ORDER BY id", [json(owner)?])
    }

    pub(crate) fn retired_packs_of(&self, owner: &Owner) -> Result<Vec<PackId>> {
        self.docs("SELECT id FROM retired_packs WHERE owner = ?", [json(owner)?])
    }

    pub fn is_retired(&self, id: PackId) -> Result<bool> {
        Ok(!self.texts("SELECT id FROM retired_packs WHERE id = ?", [json(&id)?])?.is_empty())
    }

    /// The present packs of the repository that has retired this one, if one has.
    pub fn heirs(&self, id: PackId) -> Result<Vec<PackId>> {
        match self.doc("SELECT owner FROM retired_packs WHERE id = ? AND owner IS NOT NULL", [json(&id)?])? {
            Some(owner @ Owner::Repository { .. }) => self.packs_of(&owner),
            _ => Ok(vec![]),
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
