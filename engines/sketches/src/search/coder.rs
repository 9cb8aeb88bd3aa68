//! What an island keeps in order to give each member a short code.

use std::sync::OnceLock;

use graven_values::{Error, Result};
use serde::{Deserialize, Serialize};

use super::basis::Basis;
use super::code::{self, Code, Place};
use super::landmarks::Landmarks;
use super::spaced;
use crate::sketch::{pack, unpack};
use crate::{Embedding, Geometry, Sketch, View};

const SAMPLE: usize = 256;

/// Codes compare only with those of the same coder and view.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Coder {
    inputs: Frame,
    joint: Frame,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Frame {
    landmarks: Landmarks,
    /// Codes hold the difference from this, so their precision follows how much the members differ.
    centre: Vec<f32>,
    /// Made on first use, since a request needs only one view.
    #[serde(skip)]
    basis: OnceLock<Basis>,
}

impl Coder {
    /// Fits to some of the island's members.
    pub fn fit(geometry: &Geometry, sample: &[Sketch]) -> Self {
        let frame = |view| {
            let members = spaced(sample.len(), SAMPLE).map(|index| geometry.embed(&sample[index], view));
            Frame::fit(&members.collect::<Vec<_>>(), geometry.width(view))
        };
        Self { inputs: frame(View::Inputs), joint: frame(View::Joint) }
    }

    pub fn encode(&self) -> Vec<u8> {
        pack(self)
    }

    pub fn decode(bytes: &[u8], geometry: &Geometry) -> Result<Self> {
        let coder: Self = unpack(bytes, "coder")?;
        match [View::Inputs, View::Joint]
            .into_iter()
            .all(|view| coder.frame(view).suits(geometry.width(view)))
        {
            true => Ok(coder),
            false => Err(Error::invalid("the coder is for other columns than the island's")),
        }
    }

    /// The bytes in a code.
    pub fn width(&self) -> usize {
        code::WIDTH
    }

    pub fn code(&self, embedding: &Embedding, view: View) -> Vec<u8> {
        let frame = self.frame(view);
        Code::write(&frame.place(embedding), frame.spreads(), embedding.rows as f32)
    }

    pub(super) fn frame(&self, view: View) -> &Frame {
        match view {
            View::Inputs => &self.inputs,
            View::Joint => &self.joint,
        }
    }
}

impl Frame {
    fn fit(sample: &[Embedding], width: usize) -> Self {
        let landmarks = Landmarks::choose(sample, width);
        let basis = Basis::new(landmarks.points());
        let mut centre = vec![0.0; landmarks.count()];
        for vector in sample.iter().map(|member| basis.place(member).spanned) {
            centre.iter_mut().zip(vector).for_each(|(mean, value)| *mean += value / sample.len() as f32);
        }
        Self { landmarks, centre, basis: basis.into() }
    }

    fn suits(&self, width: usize) -> bool {
        self.landmarks.suit(width)
            && self.centre.len() == self.landmarks.count()
            && self.centre.iter().all(|mean| mean.is_finite())
    }

    fn basis(&self) -> &Basis {
        self.basis.get_or_init(|| Basis::new(self.landmarks.points()))
    }

    pub fn spreads(&self) -> &[f32] {
        &self.basis().spreads
    }

    pub fn place(&self, embedding: &Embedding) -> Place {
        let mut place = self.basis().place(embedding);
        place.spanned.iter_mut().zip(&self.centre).for_each(|(value, mean)| *value -= mean);
        place
    }
}
