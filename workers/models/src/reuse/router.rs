//! Sends each row to the member whose sketch is densest there.

use graven_learners::Predictions;
use graven_learners::adapt::{rows_of, splice};
use graven_sketches::{Embedding, Geometry, Scale, Sketch, View, check_layout};
use graven_table::Table;
use graven_values::{Error, Layout, Result};

use super::{Member, Request, blame};

pub struct Router {
    geometry: Geometry,
    embeddings: Vec<Embedding>,
}

impl Router {
    /// `sketches` are the members' names and encoded sketches.
    pub fn new(layout: &Layout, scale: &[u8], sketches: &[(&str, Vec<u8>)]) -> Result<Self> {
        check_layout(layout)?;
        let geometry = Geometry::new(layout, &Scale::decode(scale, layout)?);
        let embed = |(name, bytes): &(&str, Vec<u8>)| {
            Ok(geometry.embed(&Sketch::decode(bytes, layout).map_err(blame(name))?, View::Inputs))
        };
        Ok(Self { embeddings: sketches.iter().map(embed).collect::<Result<_>>()?, geometry })
    }

    pub fn of(request: &Request) -> Result<Self> {
        let other = "use the method ensemble";
        let Some((layout, scale)) = &request.island else {
            return Err(Error::invalid("the method selector needs models of one island").hint(other));
        };
        let mut sketches = Vec::new();
        for Member { name, sketch, .. } in &request.members {
            let missing =
                || Error::invalid(format!("the method selector needs a sketch of {name}")).hint(other);
            sketches.push((name.as_str(), sketch.clone().ok_or_else(missing)?));
        }
        Self::new(layout, scale, &sketches)
    }

    /// Each row's member.
    pub fn route(&self, table: &Table) -> Result<Vec<usize>> {
        let densities = self.geometry.locate(table, None, &self.embeddings)?;
        let densest =
            |row: &[f32]| (0..row.len()).fold(0, |best, at| if row[at] > row[best] { at } else { best });
        Ok(densities.chunks_exact(self.embeddings.len()).map(densest).collect())
    }

    /// Asks each member about its own rows alone.
    pub fn follow(
        routes: &[usize],
        members: usize,
        ask: impl Fn(usize, &[u32]) -> Result<Predictions>,
    ) -> Result<Predictions> {
        let mut rows = vec![Vec::new(); members];
        routes.iter().zip(0..).for_each(|(member, row)| rows[*member].push(row));
        let parts = rows.into_iter().enumerate().map(|(member, rows)| {
            // A member without rows still names its classes, so that every table gets the same ones.
            let answer =
                if rows.is_empty() { rows_of(&ask(member, &[0])?, &[]) } else { ask(member, &rows)? };
            Ok((rows, answer))
        });
        splice(&parts.collect::<Result<Vec<_>>>()?)
    }
}
