//! Makes predictions of a model's outputs.

use std::collections::BTreeSet;

use graven_learners::{Predictions, softmax};
use graven_values::{Error, Result};
use ort::value::{DynMapValueType, DynValue, Outlet, TensorElementType as Element, ValueType};

use super::file::File;
use crate::manifest::Manifest;
use crate::probabilities::{certain, is_distribution};

/// What skl2onnx and onnxmltools call the output of a regressor.
const QUANTITIES: &str = "variable";

/// Which outputs count, and what they mean.
pub struct Outputs {
    pub label: Option<String>,
    pub scores: Option<String>,
    /// As the model itself names them; empty if it does not.
    classes: Vec<String>,
    /// The manifest's names for them.
    renamed: Vec<String>,
    is_sigmoid: bool,
}

/// The outputs for the rows so far.
#[derive(Default)]
pub struct Gathered {
    labels: Vec<String>,
    scores: Vec<f64>,
}

impl Outputs {
    pub fn new(outlets: &[Outlet], file: &File, manifest: &Manifest) -> Result<Self> {
        let first = |suits: fn(&ValueType) -> bool| {
            outlets.iter().find(|outlet| suits(outlet.dtype())).map(|outlet| outlet.name().to_owned())
        };
        let label = first(|of| {
            matches!(
                of.tensor_type(),
                Some(Element::Int64 | Element::Int32 | Element::String | Element::Bool)
            )
        });
        let scores = first(|of| {
            of.is_sequence() || matches!(of.tensor_type(), Some(Element::Float32 | Element::Float64))
        });
        if label.is_none() && scores.is_none() {
            return Err(Error::invalid("the model has no output of labels, probabilities or numbers"));
        }
        let zipped = first(ValueType::is_sequence).is_some();
        let classes = if label.is_some() || zipped { file.classes() } else { Vec::new() };
        let is_sigmoid = scores.as_ref().is_some_and(|scores| file.is_sigmoid(scores));
        Ok(Self { label, scores, classes, renamed: manifest.classes.clone(), is_sigmoid })
    }

    /// `None` where only the width of the scores will tell.
    pub fn classifies(&self) -> Option<bool> {
        let classifies = self.label.is_some() || !self.renamed.is_empty();
        (classifies || self.scores.as_deref() == Some(QUANTITIES)).then_some(classifies)
    }

    /// Keeps the first `rows` of a batch of `padded` rows.
    pub fn gather(
        &self,
        batch: [Option<&DynValue>; 2],
        rows: usize,
        padded: usize,
        all: &mut Gathered,
    ) -> Result<()> {
        fn kept<T>(
            cells: ort::Result<Vec<T>>,
            rows: usize,
            padded: usize,
        ) -> Result<impl Iterator<Item = T>> {
            let cells =
                cells.map_err(|cause| Error::invalid(format!("cannot read the model's output: {cause}")))?;
            let count = cells.len();
            if count == 0 || count % padded != 0 {
                return Err(Error::invalid(format!("the model gives {count} values for {padded} rows")));
            }
            Ok(cells.into_iter().take(count / padded * rows))
        }
        if let Some(value) = batch[0] {
            all.labels.extend(kept(labels(value), rows, padded)?);
        }
        if let Some(value) = batch[1] {
            all.scores.extend(kept(self.scores(value), rows, padded)?);
        }
        Ok(())
    }

    fn scores(&self, value: &DynValue) -> ort::Result<Vec<f64>> {
        match value.dtype().tensor_type() {
            Some(Element::Float64) => return Ok(value.try_extract_tensor::<f64>()?.1.to_vec()),
            Some(_) => {
                return Ok(value
                    .try_extract_tensor::<f32>()?
                    .1
                    .iter()
                    .map(|score| f64::from(*score))
                    .collect());
            }
            None => {}
        }
        // A map comes sorted by its keys, which the classes need not be.
        let mut scores = Vec::new();
        for map in value.try_extract_sequence::<DynMapValueType>()? {
            let pairs = match map.dtype() {
                ValueType::Map { key: Element::String, .. } => map.try_extract_key_values::<String, f32>()?,
                _ => map
                    .try_extract_key_values::<i64, f32>()?
                    .iter()
                    .map(|(key, p)| (key.to_string(), *p))
                    .collect(),
            };
            let of =
                |class| pairs.iter().find(|(key, _)| key == class).map_or(f64::NAN, |(_, p)| f64::from(*p));
            scores.extend(self.classes.iter().map(of));
        }
        Ok(scores)
    }

    pub fn predictions(&self, Gathered { labels, scores }: Gathered, rows: usize) -> Result<Predictions> {
        let width = scores.len() / rows.max(1);
        let several = labels.len() > rows || (width > 1 && self.scores.as_deref() == Some(QUANTITIES));
        if several || scores.len() != width * rows {
            return Err(
                Error::invalid("the model predicts several targets at once").hint("export a model of one")
            );
        }
        if self.label.is_none() && width <= 1 && self.renamed.is_empty() {
            return Ok(Predictions::Values(scores));
        }
        let known = self.known_classes(&labels, width);
        // Without the order of the classes, the scores mean nothing.
        let scored = known.as_ref().is_some_and(|known| known.len() == width);
        let own = known.unwrap_or_else(|| BTreeSet::from_iter(labels.clone()).into_iter().collect());
        let classes = if self.renamed.is_empty() { own.clone() } else { self.renamed.clone() };
        if classes.len() != own.len() {
            let (has, listed) = (own.len(), classes.len());
            return Err(Error::invalid(format!(
                "the model has {has} classes, but {} lists {listed}",
                Manifest::FILE
            )));
        }
        let mut probabilities = Vec::with_capacity(rows * own.len());
        for row in 0..rows {
            match (&scores[row * width..][..width], labels.get(row)) {
                (scores, _) if scored && is_distribution(scores) => {
                    probabilities.extend(scores.iter().map(|share| share.clamp(0.0, 1.0)));
                }
                (scores, _) if scores.iter().any(|score| score.is_nan()) => {
                    probabilities.extend(own.iter().map(|_| f64::NAN))
                }
                // The margins of a support vector machine are no log odds.
                (_, Some(label)) => {
                    probabilities.extend(certain(own.iter().position(|class| class == label), own.len()))
                }
                (&[share], None) if self.is_sigmoid => probabilities.extend([1.0 - share, share]),
                (&[logit], None) => probabilities.extend(of_logits(&[0.0, logit])),
                (logits, None) => probabilities.extend(of_logits(logits)),
            }
        }
        Ok(Predictions::Classes { classes, probabilities })
    }

    /// Those that the file lists, or else the places of the scores, if the labels are among them.
    fn known_classes(&self, labels: &[String], width: usize) -> Option<Vec<String>> {
        let count = if width == 0 { self.renamed.len() } else { width }.max(2);
        let places = (0..count).map(|place| place.to_string()).collect();
        let fits =
            |classes: &Vec<String>| !classes.is_empty() && labels.iter().all(|label| classes.contains(label));
        [self.classes.clone(), places].into_iter().find(fits)
    }
}

fn of_logits(logits: &[f64]) -> Vec<f64> {
    let mut row = logits.to_vec();
    softmax(&mut row);
    row
}

fn labels(value: &DynValue) -> ort::Result<Vec<String>> {
    fn texts<T: ToString>(labels: &[T]) -> Vec<String> {
        labels.iter().map(T::to_string).collect()
    }
    Ok(match value.dtype().tensor_type() {
        Some(Element::String) => value.try_extract_strings()?.1,
        Some(Element::Int32) => texts(value.try_extract_tensor::<i32>()?.1),
        Some(Element::Bool) => {
            value.try_extract_tensor::<bool>()?.1.iter().map(|is| u8::from(*is).to_string()).collect()
        }
        _ => texts(value.try_extract_tensor::<i64>()?.1),
    })
}
