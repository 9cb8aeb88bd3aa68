//! Joins the predictions of several models, whose classes match by name.

use std::collections::HashMap;

use graven_table::Categories;
use graven_values::{Error, Result};

use crate::Predictions;
use crate::frame::gather;

/// The weighted sum of predictions for the same rows. A class that a model lacks gets nothing from it.
pub fn mix(parts: &[Predictions], weights: &[f64]) -> Result<Predictions> {
    let rows: Vec<u32> = (0..parts.first().map_or(0, Predictions::rows) as u32).collect();
    let parts = parts.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
    sum(&parts.map(|(part, weight)| (part, rows.as_slice(), *weight)).collect::<Vec<_>>(), rows.len())
}

/// Puts each part at its rows. Together, the parts have each row from 0 up once.
pub fn splice(parts: &[(Vec<u32>, Predictions)]) -> Result<Predictions> {
    let placed: Vec<_> = parts.iter().map(|(rows, part)| (part, rows.as_slice(), 1.0)).collect();
    sum(&placed, parts.iter().map(|(rows, _)| rows.len()).sum())
}

pub fn rows_of(predictions: &Predictions, rows: &[u32]) -> Predictions {
    match predictions {
        Predictions::Values(values) => Predictions::Values(gather(values, rows)),
        Predictions::Classes { classes, probabilities } => {
            let row = |row: &u32| &probabilities[*row as usize * classes.len()..][..classes.len()];
            let probabilities = rows.iter().flat_map(row).copied().collect();
            Predictions::Classes { classes: classes.clone(), probabilities }
        }
    }
}

fn sum(parts: &[(&Predictions, &[u32], f64)], rows: usize) -> Result<Predictions> {
    let classes = union(parts.iter().map(|(part, ..)| classes_of(part)));
    let width = classes.len().max(1);
    let mut sums = vec![0.0; rows * width];
    for (part, rows, weight) in parts {
        if classes_of(part).is_empty() != classes.is_empty() {
            return Err(Error::invalid("a classifier and a regressor cannot be averaged")
                .hint("reuse models of one kind, or give labels and use the method augment"));
        }
        for (row, outputs) in rows.iter().zip(aligned(part, &classes).chunks_exact(width)) {
            let sums = &mut sums[*row as usize * width..];
            sums.iter_mut().zip(outputs).for_each(|(sum, output)| *sum += weight * output);
        }
    }
    Ok(if classes.is_empty() {
        Predictions::Values(sums)
    } else {
        Predictions::Classes { classes, probabilities: sums }
    })
}

/// Empty for a regression.
pub(super) fn classes_of(predictions: &Predictions) -> &[String] {
    match predictions {
        Predictions::Values(_) => &[],
        Predictions::Classes { classes, .. } => classes,
    }
}

/// For each row its value, or the probability of each of these classes.
pub(super) fn aligned(predictions: &Predictions, among: &[String]) -> Vec<f64> {
    match predictions {
        Predictions::Values(values) => values.clone(),
        Predictions::Classes { classes, probabilities } => {
            let places = places(classes, among);
            let mut aligned = vec![0.0; predictions.rows() * among.len()];
            for (row, given) in probabilities.chunks_exact(classes.len()).enumerate() {
                for (place, probability) in places.iter().zip(given) {
                    if let Some(place) = place {
                        aligned[row * among.len() + place] += probability;
                    }
                }
            }
            aligned
        }
    }
}

/// Where each class stands in another list, as written or in another spelling.
pub(super) fn places(classes: &[String], among: &[String]) -> Vec<Option<usize>> {
    let written: HashMap<&String, usize> = among.iter().zip(0..).collect();
    let keyed: HashMap<String, usize> = among.iter().map(|class| Categories::key(class)).zip(0..).collect();
    let place = |class: &String| written.get(class).or_else(|| keyed.get(&Categories::key(class))).copied();
    classes.iter().map(place).collect()
}

/// Each class in its first spelling: numbers in order of value, texts in order of their bytes.
pub(super) fn union<'a>(lists: impl IntoIterator<Item = &'a [String]>) -> Vec<String> {
    let mut all = Vec::new();
    for list in lists {
        let new = list.iter().zip(places(list, &all)).filter(|(_, place)| place.is_none());
        all.extend(new.map(|(class, _)| class.clone()));
    }
    let value = |class: &str| class.parse().unwrap_or(f64::INFINITY);
    all.sort_by(|a, b| value(a).total_cmp(&value(b)).then_with(|| a.cmp(b)));
    all
}
