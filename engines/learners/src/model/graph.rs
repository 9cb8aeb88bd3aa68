//! The operators that lead from a row's features to its margins.

use std::sync::Arc;

use graven_values::Result;
use serde::{Deserialize, Serialize};

use super::tree::Forest;
use crate::features::Means;
use crate::frame::Frame;
use crate::learner::{Bagged, Layers, Neighbours, Taught};
use crate::prepare::Columns;

/// Far above what any table makes, and far below what would exhaust memory.
const MAX_WIDTH: usize = 1 << 22;

/// An input is the position of an earlier operator. The stored form numbers the variants, so a new
/// one goes last and raises the format's version.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Operator {
    /// What the readers make of the table.
    Features,
    Constant(Vec<f32>),
    Means {
        input: usize,
        means: Arc<Means>,
    },
    Trees {
        input: usize,
        forest: Arc<Forest>,
    },
    /// The weighted sum of inputs of one width.
    Blend(Vec<(usize, f32)>),
    Columns {
        input: usize,
        columns: Arc<Columns>,
    },
    Layers {
        input: usize,
        layers: Arc<Layers>,
    },
    Bagged {
        input: usize,
        bagged: Arc<Bagged>,
    },
    Neighbours {
        input: usize,
        neighbours: Arc<Neighbours>,
    },
    Own {
        input: usize,
        taught: Arc<Taught>,
    },
}

impl Operator {
    fn inputs(&self) -> Vec<usize> {
        match self {
            Self::Features | Self::Constant(_) => Vec::new(),
            Self::Blend(parts) => parts.iter().map(|(input, _)| *input).collect(),
            Self::Means { input, .. }
            | Self::Trees { input, .. }
            | Self::Columns { input, .. }
            | Self::Layers { input, .. }
            | Self::Bagged { input, .. }
            | Self::Own { input, .. }
            | Self::Neighbours { input, .. } => vec![*input],
        }
    }

    /// Whether single training rows could be read from it.
    pub fn holds_rows(&self) -> bool {
        matches!(self, Self::Bagged { .. } | Self::Neighbours { .. } | Self::Own { .. })
    }
}

/// The last operator gives the margins.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Graph(Vec<Operator>);

impl Graph {
    /// Adds an operator, unless the graph has it already, and returns its position.
    pub fn add(&mut self, operator: Operator) -> usize {
        let same = |known: &Operator| match (known, &operator) {
            (Operator::Features, Operator::Features) => true,
            (Operator::Means { input: a, means: x }, Operator::Means { input: b, means: y }) => {
                a == b && Arc::ptr_eq(x, y)
            }
            _ => false,
        };
        self.0.iter().position(same).unwrap_or_else(|| {
            self.0.push(operator);
            self.0.len() - 1
        })
    }

    pub fn operators(&self) -> &[Operator] {
        &self.0
    }

    /// Blanks the operators that the margins do not depend on. The others keep their positions.
    pub fn blank_unused(&mut self) {
        let mut used = vec![false; self.0.len()];
        for (at, operator) in self.0.iter_mut().enumerate().rev() {
            if used[at] || at + 1 == used.len() {
                operator.inputs().into_iter().for_each(|input| used[input] = true);
            } else {
                *operator = Operator::Constant(vec![0.0]);
            }
        }
    }

    pub fn operators_mut(&mut self) -> &mut [Operator] {
        &mut self.0
    }

    pub fn is_constant(&self) -> bool {
        !self.0.iter().any(|operator| matches!(operator, Operator::Features))
    }

    /// The width of the margins, if every operator fits its inputs. Only then may the graph run.
    pub fn width(&self, features: usize) -> Option<usize> {
        let mut widths: Vec<usize> = Vec::new();
        for operator in &self.0 {
            let width = match operator {
                Operator::Features => Some(features),
                Operator::Constant(row) => row.iter().all(|value| value.is_finite()).then_some(row.len()),
                Operator::Means { input, means } => means.width(*widths.get(*input)?),
                Operator::Trees { input, forest } => forest.width(*widths.get(*input)?),
                Operator::Columns { input, columns } => columns.width(*widths.get(*input)?),
                Operator::Layers { input, layers } => layers.width(*widths.get(*input)?),
                Operator::Bagged { input, bagged } => bagged.width(*widths.get(*input)?),
                Operator::Neighbours { input, neighbours } => neighbours.width(*widths.get(*input)?),
                Operator::Own { input, taught } => widths.get(*input).and(taught.width()),
                Operator::Blend(parts) => widths.get(parts.first()?.0).copied().filter(|width| {
                    parts
                        .iter()
                        .all(|(input, weight)| widths.get(*input) == Some(width) && weight.is_finite())
                }),
            };
            widths.push(width.filter(|width| (1..=MAX_WIDTH).contains(width))?);
        }
        widths.pop()
    }

    /// `features` is `None` only for a constant graph.
    pub fn run(&self, features: Option<&Frame>, rows: usize) -> Result<Vec<f32>> {
        let mut frames: Vec<Frame> = Vec::with_capacity(self.0.len());
        for operator in &self.0 {
            frames.push(match operator {
                Operator::Features => features.expect("a checked graph has readers for its features").clone(),
                Operator::Constant(row) => Frame::repeat(row, rows),
                Operator::Means { input, means } => means.apply(&frames[*input]),
                Operator::Trees { input, forest } => forest.apply(&frames[*input]),
                Operator::Columns { input, columns } => columns.apply(&frames[*input]),
                Operator::Layers { input, layers } => layers.apply(&frames[*input]),
                Operator::Bagged { input, bagged } => bagged.apply(&frames[*input]),
                Operator::Neighbours { input, neighbours } => neighbours.apply(&frames[*input]),
                Operator::Own { input, taught } => taught.apply(&frames[*input])?,
                Operator::Blend(parts) => {
                    let mut sum = Frame::repeat(&vec![0.0; frames[parts[0].0].width], rows);
                    parts.iter().for_each(|(input, weight)| sum.add(&frames[*input], *weight));
                    sum
                }
            });
        }
        Ok(frames.pop().map_or_else(Vec::new, |margins| margins.values))
    }
}
