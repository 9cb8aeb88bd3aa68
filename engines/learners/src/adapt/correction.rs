//! A small model on top of the members' outputs, learned from a user's labels.

use graven_table::Table;
use graven_values::{Code, Error, OrFail, Result};
use serde::{Deserialize, Serialize};

use super::Evidence;
use super::folds::sample;
use super::join::{classes_of, mix, rows_of, union};
use super::margins::{link, margins, side_by_side, width};
use super::residual::{Lesson, Residual};
use super::translation::Translation;
use crate::features::Readers;
use crate::frame::Frame;
use crate::loss::Loss;
use crate::model::tree::MAX_SET;
use crate::problem::columns;
use crate::target::{Link, Target};
use crate::{Metric, Options, Predictions, parallel};

/// The work grows with the square of the classes.
const MAX_CLASSES: usize = 100;
const MAX_TRANSLATED_ROWS: usize = 10_000;
const BATCH: usize = 1_024;

/// What a correction starts from.
#[derive(Clone, Copy, Debug)]
pub enum Start<'a> {
    /// The members' mixture, with these weights or fitted ones.
    Mixture(Option<&'a [f64]>),
    /// Nothing: the members' outputs are features like any other.
    Scratch,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Correction {
    target: Target,
    readers: Readers,
    /// The classes of the members and the labels.
    known: Vec<String>,
    inputs: Inputs,
    residual: Residual,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Inputs {
    Mixture {
        translations: Vec<Translation>,
        weights: Vec<f64>,
    },
    /// How each member's output becomes features, and the margins of the best constant.
    Scratch {
        links: Vec<Link>,
        constant: Vec<f32>,
    },
}

impl Evidence<'_> {
    /// Refuses labels that no correction can be learned from.
    pub fn check_learnable(&self) -> Result<()> {
        let classes = self.known().len();
        if classes > MAX_CLASSES {
            let name = &self.name;
            return Err(Error::invalid(format!(
                "{name:?} and the models have {classes} classes, and at most {MAX_CLASSES} can be learned on top of them"
            ))
            .hint("check that it is the right column, or use the method ensemble"));
        }
        self.target(self.rows()).map(drop)
    }

    /// Learns from these rows alone. The notes say which columns were left out.
    pub fn correct(
        &self,
        start: Start,
        rows: &[u32],
        seed: u64,
        threads: usize,
    ) -> Result<(Correction, Vec<String>)> {
        let (target, known, mut notes) = (self.target(rows)?, self.known(), Vec::new());
        let options = Options { target: self.name.clone(), threads, ..Options::default() };
        let readers = columns::readers(self.table, rows, &options, &mut notes)?;
        let loss = Loss::new(target.task(), Metric::Rmse, self.classes.len());
        let labels: Vec<f32> = rows.iter().map(|row| target.label(self.truth[*row as usize])).collect();
        let outputs: Vec<_> = self.outputs.iter().map(|output| rows_of(output, rows)).collect();
        let inputs = match start {
            Start::Mixture(weights) => self.mixture(weights, &known, rows, seed),
            Start::Scratch => Inputs::Scratch {
                links: outputs.iter().map(link).collect(),
                constant: loss.constant(&labels),
            },
        };
        let (first_output, weighs_outputs) = (readers.width(), matches!(start, Start::Scratch));
        let sets = readers.categories().iter().map(|category| category.feature).collect();
        let mut correction = Correction { target, readers, known, inputs, residual: Residual::default() };
        let (features, start) = correction.read(self.table, rows, &outputs, threads)?;
        let lesson =
            Lesson { features, sets, first_output, weighs_outputs, start, labels, loss, seed, threads };
        correction.residual = Residual::fit(&lesson)?;
        Ok((correction, notes))
    }

    fn known(&self) -> Vec<String> {
        union([self.classes.as_slice()].into_iter().chain(self.outputs.iter().map(classes_of)))
    }

    fn mixture(&self, weights: Option<&[f64]>, known: &[String], rows: &[u32], seed: u64) -> Inputs {
        let rows = sample(rows, MAX_TRANSLATED_ROWS, seed);
        let translations: Vec<_> =
            self.outputs.iter().map(|output| Translation::fit(self, output, known, &rows)).collect();
        let fitted =
            || self.bagged(&translate(&translations, self.outputs, known, &self.classes), &rows, seed);
        Inputs::Mixture { weights: weights.map_or_else(fitted, <[f64]>::to_vec), translations }
    }
}

impl Correction {
    /// The columns that it reads besides those that the members do.
    pub fn features(&self) -> Vec<&str> {
        self.readers.columns()
    }

    pub fn classifies(&self) -> bool {
        !self.target.classes().is_empty()
    }

    /// The members' shares in the mixture that it starts from, if it starts from one.
    pub fn weights(&self) -> Option<&[f64]> {
        if let Inputs::Mixture { weights, .. } = &self.inputs { Some(weights) } else { None }
    }

    /// Forgets the members of no weight, whose outputs are then not to be passed.
    pub fn prune(&mut self) {
        if let Inputs::Mixture { translations, weights } = &mut self.inputs {
            let mut kept = weights.iter().map(|weight| *weight > 0.0);
            translations.retain(|_| kept.next() == Some(true));
            weights.retain(|weight| *weight > 0.0);
        }
    }

    /// `outputs` are the members' predictions for the table.
    pub fn predict(&self, table: &Table, outputs: &[Predictions], threads: usize) -> Result<Predictions> {
        let rows = table.rows();
        let (features, start) = self.read(table, &(0..rows as u32).collect::<Vec<_>>(), outputs, threads)?;
        let margins = parallel::map(threads, rows.div_ceil(BATCH), |batch| {
            let batch = batch * BATCH..rows.min((batch + 1) * BATCH);
            self.residual.apply(&features.slice(batch.clone()), start.slice(batch)).values
        });
        Ok(self.target.predictions(&margins.concat()))
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = postcard::to_stdvec(self).expect("every part of a correction has a known length");
        bytes.extend(*blake3::hash(&bytes).as_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        const DAMAGED: &str = "the correction is damaged";
        let checked = bytes.split_last_chunk::<{ blake3::OUT_LEN }>();
        let Some((body, _)) = checked.filter(|(body, sum)| blake3::hash(body) == **sum) else {
            return Err(
                Error::corrupt(format!("{DAMAGED}: its checksum does not match")).hint("fetch it again")
            );
        };
        let correction: Self = postcard::from_bytes(body).or_fail(Code::Corrupt, DAMAGED)?;
        let sound = correction.is_sound().then_some(correction);
        sound.ok_or_else(|| Error::corrupt(format!("{DAMAGED}: its parts do not fit together")))
    }

    fn is_sound(&self) -> bool {
        let margins = self.target.outputs();
        let (fits, outputs) = match &self.inputs {
            Inputs::Mixture { translations, weights } => {
                let map = translations.iter().all(|each| each.maps(&self.known, self.target.classes()));
                let weighed =
                    weights.len() == translations.len() && weights.iter().any(|weight| *weight > 0.0);
                (map && weighed, margins)
            }
            Inputs::Scratch { links, constant } => (
                constant.len() == margins && !links.is_empty() && links.iter().all(|link| width(link) > 0),
                links.iter().map(width).sum(),
            ),
        };
        fits && margins > 0 && self.residual.maps(self.readers.width() + outputs, margins)
    }

    /// The features of these rows, and the margins to start from. `outputs` have these rows alone.
    fn read(
        &self,
        table: &Table,
        rows: &[u32],
        outputs: &[Predictions],
        threads: usize,
    ) -> Result<(Frame, Frame)> {
        self.check(outputs)?;
        let mut frames = Vec::from_iter(self.readers.read(table, rows, threads)?);
        for category in self.readers.categories() {
            let Frame { width, values } = &mut frames[0];
            // The rarest levels share a code, since a split tells only so many apart.
            let codes = values.iter_mut().skip(category.feature).step_by(*width);
            codes.for_each(|code| *code = code.min((MAX_SET - 1) as f32));
        }
        let start = match &self.inputs {
            Inputs::Mixture { translations, weights } => {
                let translated = translate(translations, outputs, &self.known, self.target.classes());
                let start = margins(&self.target.link, &mix(&translated, weights)?);
                frames.push(start.clone());
                start
            }
            Inputs::Scratch { links, constant } => {
                frames.extend(links.iter().zip(outputs).map(|(link, output)| margins(link, output)));
                Frame::repeat(constant, rows.len())
            }
        };
        Ok((side_by_side(&frames), start))
    }

    fn check(&self, outputs: &[Predictions]) -> Result<()> {
        let regresses = |link: &Link| matches!(link, Link::Linear { .. });
        let expected: Vec<bool> = match &self.inputs {
            Inputs::Mixture { weights, .. } => vec![regresses(&self.target.link); weights.len()],
            Inputs::Scratch { links, .. } => links.iter().map(regresses).collect(),
        };
        if outputs.iter().map(|output| classes_of(output).is_empty()).eq(expected) {
            return Ok(());
        }
        Err(Error::invalid("the members do not predict what they did when the correction was learned"))
    }
}

fn translate(
    translations: &[Translation],
    outputs: &[Predictions],
    known: &[String],
    classes: &[String],
) -> Vec<Predictions> {
    translations.iter().zip(outputs).map(|(each, output)| each.apply(output, known, classes)).collect()
}
