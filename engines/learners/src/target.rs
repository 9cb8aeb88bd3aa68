//! The column to predict: how its cells become labels, and margins become predictions.

use graven_table::{Categories, Table};
use graven_values::Result;
use serde::{Deserialize, Serialize};

use crate::Predictions;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Task {
    Binary,
    Multiclass,
    Regression,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Target {
    pub name: String,
    pub link: Link,
}

/// How margins relate to the target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Link {
    /// A value is `center + scale * margin`, so that `f32` margins lose nothing of a large target.
    Linear {
        center: f64,
        scale: f64,
    },
    /// One margin, the log odds of the second class.
    Logistic([String; 2]),
    Softmax(Vec<String>),
}

impl Target {
    pub fn task(&self) -> Task {
        match self.link {
            Link::Linear { .. } => Task::Regression,
            Link::Logistic(_) => Task::Binary,
            Link::Softmax(_) => Task::Multiclass,
        }
    }

    pub fn classes(&self) -> &[String] {
        match &self.link {
            Link::Linear { .. } => &[],
            Link::Logistic(classes) => classes,
            Link::Softmax(classes) => classes,
        }
    }

    /// Margins in a row.
    pub fn outputs(&self) -> usize {
        if let Link::Softmax(classes) = &self.link { classes.len() } else { 1 }
    }

    /// Each row's value or class number, NaN where it has none. Unknown classes follow the known.
    pub fn truth(&self, table: &Table) -> Result<Vec<f64>> {
        let column = table.column(&self.name)?;
        if self.task() == Task::Regression {
            let usable = |value: &f64| if value.is_finite() { *value } else { f64::NAN };
            return Ok(column.numbers()?.iter().map(usable).collect());
        }
        let number = |(row, code)| match code {
            Categories::GAP => f64::NAN,
            Categories::UNSEEN if is_unbounded(column.text(row).trim()) => f64::NAN,
            Categories::UNSEEN => self.classes().len() as f64,
            class => f64::from(class),
        };
        Ok(column.codes_among(self.classes()).into_iter().enumerate().map(number).collect())
    }

    /// What a learner trains on.
    pub fn label(&self, truth: f64) -> f32 {
        match self.link {
            Link::Linear { center, scale } => ((truth - center) / scale) as f32,
            Link::Logistic(_) | Link::Softmax(_) => truth as f32,
        }
    }

    pub fn predictions(&self, margins: &[f32]) -> Predictions {
        let margins = margins.iter().map(|margin| f64::from(*margin));
        let mut probabilities: Vec<f64> = match self.link {
            Link::Linear { center, scale } => {
                return Predictions::Values(margins.map(|margin| center + scale * margin).collect());
            }
            Link::Logistic(_) => margins.flat_map(|margin| [0.0, margin]).collect(),
            Link::Softmax(_) => margins.collect(),
        };
        probabilities.chunks_exact_mut(self.classes().len()).for_each(softmax);
        Predictions::Classes { classes: self.classes().to_vec(), probabilities }
    }
}

/// Whether the text is an infinity or NaN.
pub(crate) fn is_unbounded(text: &str) -> bool {
    text.parse::<f64>().is_ok_and(|number| !number.is_finite())
}

/// Turns log odds into probabilities.
pub fn softmax(row: &mut [f64]) {
    let top = row.iter().copied().fold(f64::MIN, f64::max);
    row.iter_mut().for_each(|value| *value = (*value - top).exp());
    let sum: f64 = row.iter().sum();
    row.iter_mut().for_each(|value| *value /= sum);
}

/// The rows that have a target.
pub(crate) fn usable_rows(truth: &[f64]) -> Vec<u32> {
    (0..).zip(truth).filter(|(_, truth)| !truth.is_nan()).map(|(row, _)| row).collect()
}
