//! What a model is made of, in words.

use serde::{Deserialize, Serialize};

use super::Model;
use super::graph::Operator;

/// One pipeline of an ensemble.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub pipeline: String,
    pub weight: f32,
    /// The operators that give its margins: one for each fold or seed.
    pub outputs: Vec<usize>,
}

impl Model {
    /// Each member of the ensemble as `--pipeline` takes it, with its share. The heaviest comes first.
    pub fn pipelines(&self) -> Vec<(String, f32)> {
        let total: f32 = self.members.iter().map(|member| member.weight).sum();
        let mut all: Vec<_> =
            self.members.iter().map(|one| (one.pipeline.clone(), one.weight / total)).collect();
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        all
    }

    /// For each column that is read, what any member does to it.
    pub fn treatments(&self) -> Vec<(String, Vec<String>)> {
        let readers = &self.readers.0;
        let mut done: Vec<_> =
            readers.iter().map(|reader| (reader.column.clone(), reader.treatments())).collect();
        // For each operator, the column that each of its features comes from.
        let mut origins: Vec<Vec<usize>> = Vec::new();
        for operator in self.graph.operators() {
            let mut note = |column: Option<&usize>, phrase: &str| {
                let phrases = column.map(|column| &mut done[*column].1);
                if let Some(phrases) = phrases.filter(|known| !known.iter().any(|one| one == phrase)) {
                    phrases.push(phrase.to_owned());
                }
            };
            let output = match operator {
                Operator::Features => {
                    (0..readers.len()).flat_map(|at| vec![at; readers[at].width()]).collect()
                }
                Operator::Means { input, means } => {
                    let averaged = means.features().filter_map(|feature| origins[*input].get(feature));
                    let averaged: Vec<usize> = averaged.copied().collect();
                    averaged.iter().for_each(|column| note(Some(column), "target-encoded out of fold"));
                    [origins[*input].clone(), averaged].concat()
                }
                Operator::Columns { input, columns } => {
                    columns.treatments().for_each(|(at, phrase)| note(origins[*input].get(at), phrase));
                    Vec::new()
                }
                _ => Vec::new(),
            };
            origins.push(output);
        }
        done
    }
}
