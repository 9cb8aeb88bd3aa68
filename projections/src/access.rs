//! The tokens that are in force.

use graven_domain::Record;
use graven_domain::access::{Role, TokenEvent};
use graven_values::{Hash, Name};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json};
use crate::page::{Page, Selection, Slice};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE tokens (position INTEGER PRIMARY KEY, name TEXT UNIQUE, digest TEXT UNIQUE, doc TEXT NOT NULL);";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TokenView {
    pub name: Name,
    pub role: Role,
    pub created: Timestamp,
}

pub(crate) fn project(db: &Db, record: &Record, name: Name, event: TokenEvent) -> Result<()> {
    match event {
        TokenEvent::TokenCreated { role, digest } => {
            let token = TokenView { name, role, created: record.time };
            let row = (int(record.position.0), &*token.name, digest.to_string(), json(&token)?);
            db.write("INSERT INTO tokens VALUES (?, ?, ?, ?)", row)
        }
        TokenEvent::TokenRevoked {} => db.write("DELETE FROM tokens WHERE name = ?", [&*name]),
    }
}

impl Db {
    pub fn token(&self, digest: Hash) -> Result<Option<TokenView>> {
        self.doc("SELECT doc FROM tokens WHERE digest = ?", [digest.to_string()])
    }

    pub fn tokens(&self, slice: Slice) -> Result<Page<TokenView>> {
        Selection::of("tokens").docs(self, slice)
    }
}
