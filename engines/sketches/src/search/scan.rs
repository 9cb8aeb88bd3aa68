//! One pass over an island's codes that keeps the nearest.

use std::collections::BinaryHeap;

use super::Coder;
use super::code::{Code, Probe};
use super::cost::Cost;
use crate::{Embedding, View};

const SPARE: usize = 140;

pub struct Scan {
    probe: Probe,
    cost: Cost,
    length: usize,
    /// Costs as bits, which order as floats do when none is negative. The farthest is on top.
    nearest: BinaryHeap<(u64, u64)>,
}

impl Scan {
    /// Codes are approximate, so the shortlist is longer than the `wanted` number of results.
    pub fn new(coder: &Coder, query: &Embedding, view: View, wanted: usize) -> Self {
        let frame = coder.frame(view);
        let probe = Probe::new(&frame.place(query), frame.spreads());
        let length = wanted.saturating_mul(2).saturating_add(SPARE);
        Self { probe, cost: Cost::new(query), length, nearest: BinaryHeap::new() }
    }

    /// Looks at some members: an id for each, and their codes end to end.
    pub fn offer(&mut self, ids: &[u64], codes: &[u8]) {
        for (&id, code) in ids.iter().zip(Code::all(codes)) {
            let entry = (self.cost.of(self.probe.distance(code).into(), code.rows().into()).to_bits(), id);
            if self.nearest.len() < self.length {
                self.nearest.push(entry);
            } else if let Some(mut farthest) = self.nearest.peek_mut().filter(|farthest| entry < **farthest) {
                *farthest = entry;
            }
        }
    }

    /// The ids worth ranking exactly, the likeliest first.
    pub fn shortlist(self) -> Vec<u64> {
        self.nearest.into_sorted_vec().into_iter().map(|(_, id)| id).collect()
    }
}
