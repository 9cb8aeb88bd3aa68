//! Fits an island's scale again as it grows, from a sample of its members' sketches.

use graven_domain::market::Packed;
use graven_domain::market::island::{Island, IslandCommand, Scaling};
use graven_projections::market::Scope;
use graven_sketches::search::Coder;
use graven_sketches::{Geometry, Scale, Sketch};
use graven_values::{Layout, LearnwareId, Result};

use crate::{Session, WriteOptions};

const SAMPLE: usize = 256;
/// A rescale codes every member again. Past this size it waits until the scale has really moved.
const SETTLED_MEMBERS: u64 = 1024;
const WORTHWHILE_DRIFT: f64 = 0.25;

pub(super) fn fit(layout: &Layout, sample: &[Sketch], members: u64) -> Scaling {
    let scale = Scale::fit(layout, sample);
    let coder = Coder::fit(&Geometry::new(layout, &scale), sample);
    Scaling { scale: Packed(scale.encode()), coder: Packed(coder.encode()), members }
}

impl Session {
    /// The sizes at which this happens grow geometrically, so the cost for each member stays flat.
    pub(super) fn rescale_if_due(&self, newcomer: LearnwareId) -> Result<()> {
        let newcomer = self.learnware(newcomer)?;
        let Some(island) = newcomer.island.map(|id| self.island(id)).transpose()? else { return Ok(()) };
        let is_young = island.joined <= SETTLED_MEMBERS;
        let is_due = if is_young {
            2 * island.joined >= 3 * island.scaled_at
        } else {
            newcomer.ordinal.is_power_of_two()
        };
        if !is_due {
            return Ok(());
        }
        let sample = self.read(|db| {
            let all = db.positions_in(&Scope { island: Some(island.id), tags: vec![] })?;
            let spread: Vec<_> = all.iter().copied().step_by(all.len().div_ceil(SAMPLE).max(1)).collect();
            db.sketches(&island, &spread)
        })?;
        if sample.is_empty()
            || (!is_young && island.scale()?.drift(&Scale::fit(&island.layout, &sample)) < WORTHWHILE_DRIFT)
        {
            return Ok(());
        }
        let rescale = IslandCommand::Rescale { scaling: fit(&island.layout, &sample, island.joined) };
        self.append(&WriteOptions::default(), move |tx| tx.execute::<Island>(&island.id, rescale).map(drop))
            .map(drop)
    }
}
