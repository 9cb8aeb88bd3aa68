//! The tag library, and how often each tag is used.

use std::collections::BTreeMap;

use cqrs_es::Aggregate;
use graven_domain::market::tags::{TagEvent, TagLibrary};
use graven_values::Name;

use crate::db::{Db, Result, json, number_at};

pub(crate) fn project(db: &Db, event: TagEvent) -> Result<()> {
    let mut library = db.tag_library()?;
    library.apply(event);
    db.write("INSERT OR REPLACE INTO tag_library VALUES (1, ?)", [json(&library)?])
}

impl Db {
    pub fn tag_library(&self) -> Result<TagLibrary> {
        Ok(self.doc("SELECT doc FROM tag_library", [])?.unwrap_or_default())
    }

    pub fn tag_counts(&self) -> Result<BTreeMap<Name, u64>> {
        let count = |row: &rusqlite::Row| Ok((row.get::<_, String>(0)?.parse()?, number_at(row, 1)?));
        Ok(self
            .rows("SELECT tag, count(*) FROM learnware_tags GROUP BY tag", [], count)?
            .into_iter()
            .collect())
    }
}
