//! Spaces, and a study that runs one trial after another.

use graven_samplers::{Next, Outcome, Suggestion, Tuner};
use graven_values::{Direction, Parameter, Params, Range, Space, Value};

pub fn float(name: &str, min: f64, max: f64) -> Parameter {
    Parameter::new(name, Range::Float { min, max, log: false, step: None })
}

pub fn int(name: &str, min: i64, max: i64) -> Parameter {
    Parameter::new(name, Range::Int { min, max, log: false, step: 1 })
}

pub fn choice(name: &str, choices: &str) -> Parameter {
    Parameter::new(
        name,
        Range::Choice { choices: choices.split(' ').map(Value::from).collect(), ordered: false },
    )
}

pub fn when(parent: &str, value: impl Into<Value>, mut parameter: Parameter) -> Parameter {
    parameter.when.insert(parent.into(), vec![value.into()]);
    parameter
}

pub fn space(parameters: impl Into<Vec<Parameter>>) -> Space {
    Space::new(parameters.into()).unwrap()
}

pub fn number(params: &Params, name: &str) -> f64 {
    params[name].number().unwrap()
}

pub fn loss(value: f64) -> Outcome {
    Outcome::Completed(vec![value])
}

pub struct Study {
    pub tuner: Tuner,
    pub trials: Vec<Params>,
    /// For each trial, who chose it.
    pub choosers: Vec<String>,
    suggested: Option<Suggestion>,
}

impl Study {
    /// Minimises one objective.
    pub fn new(space: &Space, sampler: &str, seed: u64) -> Self {
        Self::towards(&[Direction::Minimize], space, sampler, seed)
    }

    /// `sampler` may be several, joined by `+`.
    pub fn towards(directions: &[Direction], space: &Space, sampler: &str, seed: u64) -> Self {
        let samplers: Vec<_> = sampler.split('+').map(String::from).collect();
        let tuner = Tuner::new(space, directions, &samplers, seed).unwrap();
        Self { tuner, trials: Vec::new(), choosers: Vec::new(), suggested: None }
    }

    pub fn begin(&mut self, params: Params) -> usize {
        let suggested = self.suggested.take().filter(|suggestion| suggestion.params == params);
        let chooser = suggested.map_or("given".into(), |suggestion| suggestion.sampler);
        self.tuner.begin(&params, &chooser);
        self.trials.push(params);
        self.choosers.push(chooser);
        self.trials.len() - 1
    }

    pub fn record(&mut self, params: Params, outcome: Outcome) {
        let number = self.begin(params);
        self.tuner.end(number, outcome);
    }

    pub fn next(&mut self) -> Option<Params> {
        let Next::Try(suggestion) = self.tuner.suggest(None).unwrap() else { return None };
        Some(self.suggested.insert(suggestion).params.clone())
    }

    /// Stops early if the space is exhausted.
    pub fn run(mut self, trials: usize, objective: impl Fn(&Params) -> Outcome) -> Self {
        for _ in 0..trials {
            let Some(params) = self.next() else { break };
            let outcome = objective(&params);
            self.record(params, outcome);
        }
        self
    }

    pub fn distinct(&self) -> usize {
        self.trials.iter().map(|params| format!("{params:?}")).collect::<std::collections::HashSet<_>>().len()
    }
}
