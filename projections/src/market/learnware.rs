//! Learnwares, and which of them a search looks at.

use graven_domain::Record;
use graven_domain::market::learnware::{LearnwareEvent, Listing};
use graven_sketches::Sketch;
use graven_values::{Hash, IslandId, LearnwareId, Name};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{codes, island, words};
use crate::db::{Db, Result, int, json, made, number_at};
use crate::page::{Page, Selection, Slice};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LearnwareView {
    pub id: LearnwareId,
    /// Of the event that published it.
    pub position: u64,
    pub listing: Listing,
    pub island: Option<IslandId>,
    /// How many had joined its island before it.
    pub ordinal: u64,
    pub version: u32,
    pub publisher: String,
    pub published: Timestamp,
    pub replaced_by: Option<LearnwareId>,
    pub withdrawn: bool,
}

/// The listed learnwares of an island, or of all, that have each of the tags or one below it.
#[derive(Clone, Default)]
pub struct Scope {
    pub island: Option<IslandId>,
    pub tags: Vec<Name>,
}

impl LearnwareView {
    fn is_listed(&self) -> bool {
        self.replaced_by.is_none() && !self.withdrawn
    }
}

pub(crate) fn project(db: &Db, record: &Record, id: LearnwareId, event: LearnwareEvent) -> Result<()> {
    let view = match event {
        LearnwareEvent::LearnwarePublished { listing, publisher, version } => LearnwareView {
            id,
            position: record.position.0,
            listing: *listing,
            island: None,
            ordinal: 0,
            version,
            publisher,
            published: record.time,
            replaced_by: None,
            withdrawn: false,
        },
        LearnwareEvent::IslandJoined { island, sketch } => {
            join(db, made(db.learnware(id)?)?, island, &sketch.0)?
        }
        LearnwareEvent::LearnwareReplaced { by } => {
            LearnwareView { replaced_by: Some(by), ..unlist(db, id)? }
        }
        LearnwareEvent::LearnwareWithdrawn { .. } => {
            let view = unlist(db, id)?;
            db.write("DELETE FROM sketches WHERE position = ?", [int(view.position)])?;
            LearnwareView { withdrawn: true, ..view }
        }
    };
    let (island, line) =
        (view.island.map(|id| id.to_string()), view.listing.line.map(|line| line.to_string()));
    let skill = view.listing.scores.get("skill").map(|skill| skill.0);
    let row = (
        int(view.position),
        id.to_string(),
        island,
        view.is_listed(),
        int(view.ordinal / codes::CHUNK),
        line,
        skill,
        json(&view)?,
    );
    db.write("INSERT OR REPLACE INTO learnwares VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
}

fn join(db: &Db, view: LearnwareView, id: IslandId, sketch: &[u8]) -> Result<LearnwareView> {
    let (mut island, position) = (made(db.island(id)?)?, int(view.position));
    let ordinal = island.joined;
    (island.members, island.joined) = (island.members + 1, ordinal + 1);
    island::update(db, &island)?;
    db.write("INSERT INTO sketches VALUES (?, ?)", (position, sketch))?;
    codes::add(
        db,
        &island,
        ordinal / codes::CHUNK,
        &[(view.position, Sketch::decode(sketch, &island.layout)?)],
    )?;
    for tag in &view.listing.tags {
        db.write("INSERT INTO learnware_tags VALUES (?, ?)", (&**tag, position))?;
    }
    for (term, weight) in words::of_learnware(&view.listing, &island.layout) {
        db.write("INSERT INTO learnware_terms VALUES (?, ?, ?)", (term, position, weight))?;
    }
    Ok(LearnwareView { island: Some(id), ordinal, ..view })
}

fn unlist(db: &Db, id: LearnwareId) -> Result<LearnwareView> {
    let view = made(db.learnware(id)?)?;
    if view.is_listed() {
        let (mut island, position) = (made(db.island(made(view.island)?)?)?, int(view.position));
        island.members -= 1;
        island::update(db, &island)?;
        codes::remove(db, &island, view.ordinal / codes::CHUNK, view.position)?;
        for tag in &view.listing.tags {
            db.write("DELETE FROM learnware_tags WHERE tag = ? AND position = ?", (&**tag, position))?;
        }
        for term in words::of_learnware(&view.listing, &island.layout).into_keys() {
            db.write("DELETE FROM learnware_terms WHERE term = ? AND position = ?", (term, position))?;
        }
    }
    Ok(view)
}

impl Db {
    pub fn learnware(&self, id: LearnwareId) -> Result<Option<LearnwareView>> {
        self.doc("SELECT doc FROM learnwares WHERE id = ?", [id.to_string()])
    }

    pub fn learnware_at(&self, position: u64) -> Result<LearnwareView> {
        made(self.doc("SELECT doc FROM learnwares WHERE position = ?", [int(position)])?)
    }

    /// The listed versions of one model.
    pub fn learnwares_of_line(&self, line: Hash) -> Result<Vec<LearnwareView>> {
        self.docs(
            "SELECT doc FROM learnwares WHERE listed AND line = ? ORDER BY position",
            [line.to_string()],
        )
    }

    pub fn learnwares(&self, scope: &Scope, slice: Slice) -> Result<Page<LearnwareView>> {
        self.select(scope)?.docs(self, slice)
    }

    pub fn positions_in(&self, scope: &Scope) -> Result<Vec<u64>> {
        let selection = self.select(scope)?;
        let sql =
            format!("SELECT position FROM learnwares WHERE {} ORDER BY position", selection.condition());
        selection.rows(self, &sql, |row| number_at(row, 0))
    }

    pub(super) fn select(&self, scope: &Scope) -> Result<Selection> {
        let (mut selection, library) =
            (Selection::of("learnwares").equal("island", scope.island), self.tag_library()?);
        selection.require("listed".to_owned());
        for tag in &scope.tags {
            let family = selection.bind(json(&library.family(tag))?);
            selection.require(format!(
                "position IN (SELECT position FROM learnware_tags WHERE tag IN (SELECT value FROM json_each({family})))"
            ));
        }
        Ok(selection)
    }
}
