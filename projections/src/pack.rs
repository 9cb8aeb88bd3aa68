//! Which packs each owner has, and which were retired, for whoever deletes their files.

use graven_domain::pack::{Owner, PackEvent};
use graven_domain::{Position, Record};
use graven_values::{NewPack, PackId};

use crate::db::{Db, Result, doc_at, int, json, number_at};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE packs (id TEXT PRIMARY KEY, owner TEXT NOT NULL) WITHOUT ROWID;
    CREATE INDEX packs_by_owner ON packs (owner);
    CREATE TABLE retired_packs (position INTEGER PRIMARY KEY, id TEXT NOT NULL);";

pub(crate) fn project(db: &Db, record: &Record, id: PackId, event: PackEvent) -> Result<()> {
    let id = json(&id)?;
    match event {
        PackEvent::PackAdded { owner, .. } => {
            db.write("INSERT INTO packs VALUES (?, ?)", (id, json(&owner)?))
        }
        PackEvent::PackRetired {} => {
            db.write("DELETE FROM packs WHERE id = ?", [&id])?;
            db.write("INSERT INTO retired_packs VALUES (?, ?)", (int(record.position.0), id))
        }
    }
}

impl Db {
    pub fn packs_of(&self, owner: &Owner) -> Result<Vec<PackId>> {
        self.docs("SELECT id FROM packs WHERE owner = ? ORDER BY id", [json(owner)?])
    }

    pub fn unowned(&self, packs: &[NewPack]) -> Result<Vec<NewPack>> {
        let mut unowned = vec![];
        for pack in packs {
            if self.texts("SELECT owner FROM packs WHERE id = ?", [json(&pack.id)?])?.is_empty() {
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
