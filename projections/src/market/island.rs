//! Islands.

use std::collections::BTreeSet;

use graven_domain::Record;
use graven_domain::gate::Condition;
use graven_domain::market::Packed;
use graven_domain::market::island::{IslandEvent, Scaling};
use graven_sketches::{Geometry, Scale};
use graven_values::{Error, IslandId, Layout, Name};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json, made};
use crate::page::{Page, Selection, Slice};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IslandView {
    pub id: IslandId,
    pub layout: Layout,
    pub topics: BTreeSet<Name>,
    pub require: Vec<Condition>,
    pub scale: Packed,
    /// How many members it had when the scale was fitted.
    pub scaled_at: u64,
    /// Those that searches find.
    pub members: u64,
    /// All that it has ever had.
    pub joined: u64,
    pub founded: Timestamp,
}

impl IslandView {
    pub fn scale(&self) -> Result<Scale, Error> {
        Scale::decode(&self.scale.0, &self.layout)
    }

    pub fn geometry(&self) -> Result<Geometry, Error> {
        Ok(Geometry::new(&self.layout, &self.scale()?))
    }
}

pub(crate) fn project(db: &Db, record: &Record, id: IslandId, event: IslandEvent) -> Result<()> {
    match event {
        IslandEvent::IslandFounded { layout, topics, scaling, require } => {
            let (scale, founded) = (Packed::default(), record.time);
            let island = IslandView {
                id,
                layout,
                topics,
                require,
                scale,
                scaled_at: 0,
                members: 0,
                joined: 0,
                founded,
            };
            db.write("INSERT INTO islands VALUES (?, ?, '')", (int(record.position.0), id.to_string()))?;
            rescale(db, island, scaling)
        }
        IslandEvent::IslandRescaled { scaling } => rescale(db, made(db.island(id)?)?, scaling),
        IslandEvent::IslandThresholdSet { require } => {
            update(db, &IslandView { require, ..made(db.island(id)?)? })
        }
    }
}

fn rescale(db: &Db, island: IslandView, Scaling { scale, coder, members }: Scaling) -> Result<()> {
    let island = IslandView { scale, scaled_at: members, ..island };
    update(db, &island)?;
    db.write("INSERT OR REPLACE INTO island_coders VALUES (?, ?)", (island.id.to_string(), coder.0))?;
    super::codes::recode(db, &island)
}

pub(super) fn update(db: &Db, island: &IslandView) -> Result<()> {
    db.write("UPDATE islands SET doc = ? WHERE id = ?", (json(island)?, island.id.to_string()))
}

impl Db {
    pub fn island(&self, id: IslandId) -> Result<Option<IslandView>> {
        self.doc("SELECT doc FROM islands WHERE id = ?", [id.to_string()])
    }

    pub fn islands(&self, slice: Slice) -> Result<Page<IslandView>> {
        Selection::of("islands").docs(self, slice)
    }
}
