//! What a method settled on, before it is written down.

use graven_domain::metric::Metrics;
use graven_learners::adapt::Correction;

use super::{Method, Reused};

pub struct Recipe {
    pub method: Method,
    /// One for each member of the request.
    pub weights: Vec<f64>,
    pub correction: Option<Correction>,
    pub notes: Vec<String>,
}

impl Recipe {
    pub fn plain(method: Method, weights: Vec<f64>) -> Self {
        Self { method, weights, correction: None, notes: Vec::new() }
    }

    pub fn single(chosen: usize, members: usize) -> Self {
        Self::plain(Method::Single, (0..members).map(|member| f64::from(member == chosen)).collect())
    }

    pub fn summary(&self) -> Reused {
        let (weights, notes) = (self.weights.clone(), self.notes.clone());
        Reused { method: self.method, tried: Vec::new(), weights, metrics: Metrics::new(), notes }
    }
}
