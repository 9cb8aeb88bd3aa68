//! An island's index: a short code for each sketch, in chunks, so that a search reads few rows and
//! a new member rewrites one.

use graven_sketches::search::Coder;
use graven_sketches::{Geometry, Sketch, View};

use super::IslandView;
use crate::db::{Db, Result, int, made, number_at};

pub(super) const CHUNK: u64 = 128;
const VIEWS: [View; 2] = [View::Inputs, View::Joint];

#[derive(Default)]
struct Chunk {
    ids: Vec<u64>,
    codes: Vec<u8>,
}

fn is_joint(view: View) -> bool {
    matches!(view, View::Joint)
}

fn ids_of(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
}

fn edit(db: &Db, island: &IslandView, view: View, chunk: u64, change: impl FnOnce(&mut Chunk)) -> Result<()> {
    let key = (island.id.to_string(), is_joint(view), int(chunk));
    let sql = "SELECT ids, codes FROM island_codes WHERE island = ? AND joint = ? AND chunk = ?";
    let read =
        |row: &rusqlite::Row| Ok(Chunk { ids: ids_of(&row.get::<_, Vec<u8>>(0)?), codes: row.get(1)? });
    let mut found = db.rows(sql, key.clone(), read)?.pop().unwrap_or_default();
    change(&mut found);
    let ids: Vec<u8> = found.ids.iter().flat_map(|id| id.to_le_bytes()).collect();
    db.write(
        "INSERT OR REPLACE INTO island_codes VALUES (?, ?, ?, ?, ?)",
        (key.0, key.1, key.2, ids, found.codes),
    )
}

pub(super) fn add(db: &Db, island: &IslandView, chunk: u64, members: &[(u64, Sketch)]) -> Result<()> {
    let geometry = island.geometry()?;
    let coder = db.coder(island, &geometry)?;
    VIEWS.into_iter().try_for_each(|view| {
        edit(db, island, view, chunk, |found| {
            for (position, sketch) in members {
                found.ids.push(*position);
                found.codes.extend(coder.code(&geometry.embed(sketch, view), view));
            }
        })
    })
}

pub(super) fn remove(db: &Db, island: &IslandView, chunk: u64, position: u64) -> Result<()> {
    VIEWS.into_iter().try_for_each(|view| {
        edit(db, island, view, chunk, |Chunk { ids, codes }| {
            if let Some(at) = ids.iter().position(|id| *id == position) {
                let width = codes.len() / ids.len();
                ids.remove(at);
                codes.drain(at * width..(at + 1) * width);
            }
        })
    })
}

pub(super) fn recode(db: &Db, island: &IslandView) -> Result<()> {
    let id = island.id.to_string();
    db.write("DELETE FROM island_codes WHERE island = ?", [&id])?;
    (0..island.joined.div_ceil(CHUNK)).try_for_each(|chunk| {
        let sql =
            "SELECT position FROM learnwares WHERE listed AND island = ? AND chunk = ? ORDER BY position";
        let positions = db.rows(sql, (&id, int(chunk)), |row| number_at(row, 0))?;
        let members: Vec<_> = positions.iter().copied().zip(db.sketches(island, &positions)?).collect();
        add(db, island, chunk, &members)
    })
}

impl Db {
    pub fn coder(&self, island: &IslandView, geometry: &Geometry) -> Result<Coder> {
        let read = |row: &rusqlite::Row| Ok(row.get::<_, Vec<u8>>(0)?);
        let bytes =
            self.rows("SELECT coder FROM island_coders WHERE id = ?", [island.id.to_string()], read)?.pop();
        Ok(Coder::decode(&made(bytes)?, geometry)?)
    }

    /// Hands over the members' positions and their codes, a chunk at a time.
    pub fn scan_codes(
        &self,
        island: &IslandView,
        view: View,
        mut visit: impl FnMut(&[u64], &[u8]),
    ) -> Result<()> {
        let sql = "SELECT ids, codes FROM island_codes WHERE island = ? AND joint = ? ORDER BY chunk";
        let mut statement = self.0.prepare_cached(sql)?;
        let mut rows = statement.query((island.id.to_string(), is_joint(view)))?;
        while let Some(row) = rows.next()? {
            let blob = |column| row.get_ref(column)?.as_blob().map_err(rusqlite::Error::from);
            visit(&ids_of(blob(0)?), blob(1)?);
        }
        Ok(())
    }

    pub fn packed_sketch(&self, position: u64) -> Result<Option<Vec<u8>>> {
        Ok(self
            .rows("SELECT sketch FROM sketches WHERE position = ?", [int(position)], |row| Ok(row.get(0)?))?
            .pop())
    }

    pub fn sketches(&self, island: &IslandView, positions: &[u64]) -> Result<Vec<Sketch>> {
        let sketch =
            |position: &u64| Ok(Sketch::decode(&made(self.packed_sketch(*position)?)?, &island.layout)?);
        positions.iter().map(sketch).collect()
    }
}
