//! A model with a user's own operator predicts only once it has been given a way to run it.

use std::sync::Arc;

use graven_values::Result;

use super::Model;
use super::graph::Operator;
use crate::operators::{Own, Program, Runner};

impl Model {
    pub fn runs_commands(&self) -> bool {
        self.graph.operators().iter().any(|operator| matches!(operator, Operator::Own { .. }))
    }

    /// `open` is asked once for each different program in the model, and may refuse.
    pub fn allowing(mut self, open: impl Fn(&Program) -> Result<Arc<dyn Runner>>) -> Result<Self> {
        let mut opened: Vec<Own> = Vec::new();
        for operator in self.graph.operators_mut() {
            let Operator::Own { taught, .. } = operator else { continue };
            let known = opened.iter().find(|own| own.program == taught.program);
            let runner = known.map_or_else(|| open(&taught.program), |own| Ok(own.runner.clone()))?;
            opened.push(Own { program: taught.program.clone(), runner: runner.clone() });
            Arc::make_mut(taught).runner = Some(runner);
        }
        Ok(self)
    }
}
