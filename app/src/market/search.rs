//! Finding learnwares. No search appends, so nothing that a user sends is stored.

use std::collections::{HashMap, HashSet};

use graven_domain::market::Packed;
use graven_projections::market::{IslandView, LearnwareView, Scope};
use graven_projections::{Db, Fault};
use graven_sketches::search::{Scan, next_anchors, rank};
use graven_sketches::{Sketch, View};
use graven_values::{IslandId, LearnwareId, Name, Result};

use super::island;
use crate::Session;

pub struct Found {
    /// With their scores.
    pub results: Vec<(LearnwareView, f64)>,
    /// With their weights.
    pub mixture: Vec<(LearnwareView, f64)>,
    pub good_fit: bool,
}

impl Session {
    pub fn search_by_words(&self, scope: &Scope, text: &str, n: usize) -> Result<Vec<(LearnwareView, f64)>> {
        scope.island.map(|id| self.island(id)).transpose()?;
        self.read_market(|db| {
            let found = db.search_words(scope, text, n)?.into_iter();
            found.map(|(position, score)| Ok((db.learnware_at(position)?, score))).collect()
        })
    }

    pub fn search_by_sketch(&self, id: IslandId, tags: &[Name], sketch: &Packed, n: usize) -> Result<Found> {
        self.read_market(|db| {
            let island = island(db, id)?;
            let (geometry, query) = (island.geometry()?, Sketch::decode(&sketch.0, &island.layout)?);
            let view = if query.is_labelled() { View::Joint } else { View::Inputs };
            let mut scan = Scan::new(&db.coder(&island, &geometry)?, &geometry.embed(&query, view), view, n);
            scan_tagged(db, &island, tags, view, |ids, codes| scan.offer(ids, codes))?;
            let shortlist = scan.shortlist();
            let ranking = rank(&geometry, &query, view, &db.sketches(&island, &shortlist)?, n);
            let named = |(at, figure): (usize, f64)| Ok((db.learnware_at(shortlist[at])?, figure));
            Ok(Found {
                results: ranking.results.into_iter().map(named).collect::<Result<_, Fault>>()?,
                mixture: ranking.mixture.into_iter().map(named).collect::<Result<_, Fault>>()?,
                good_fit: ranking.good_fit,
            })
        })
    }

    /// `tested` has each anchor's error on the user's rows, if it could be run.
    pub fn anchors(
        &self,
        id: IslandId,
        tags: &[Name],
        tested: &[(LearnwareId, Option<f64>)],
        n: usize,
    ) -> Result<Vec<LearnwareView>> {
        self.read_market(|db| {
            let (island, mut positions, mut codes) = (island(db, id)?, vec![], vec![]);
            scan_tagged(db, &island, tags, View::Joint, |ids, more| {
                positions.extend_from_slice(ids);
                codes.extend_from_slice(more);
            })?;
            let mut errors = HashMap::new();
            for (id, error) in tested {
                errors.extend(
                    db.learnware(*id)?.map(|view| (view.position, error.filter(|error| error.is_finite()))),
                );
            }
            let tested: Vec<_> = positions
                .iter()
                .enumerate()
                .filter_map(|(at, position)| Some((at, *errors.get(position)?)))
                .collect();
            let next = next_anchors(&db.coder(&island, &island.geometry()?)?, &codes, &tested, n);
            next.into_iter().map(|at| db.learnware_at(positions[at])).collect()
        })
    }
}

fn scan_tagged(
    db: &Db,
    island: &IslandView,
    tags: &[Name],
    view: View,
    mut visit: impl FnMut(&[u64], &[u8]),
) -> Result<(), Fault> {
    if tags.is_empty() {
        return db.scan_codes(island, view, visit);
    }
    let tagged: HashSet<_> =
        db.positions_in(&Scope { island: Some(island.id), tags: tags.to_vec() })?.into_iter().collect();
    db.scan_codes(island, view, |ids, codes| {
        let members = ids.iter().zip(codes.chunks((codes.len() / ids.len().max(1)).max(1)));
        let (ids, codes): (Vec<u64>, Vec<&[u8]>) = members.filter(|(id, _)| tagged.contains(id)).unzip();
        visit(&ids, &codes.concat());
    })
}
