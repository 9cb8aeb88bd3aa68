//! Made-up tables, and a driver like the one behind `graven fit`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use graven_learners::{Model, Options, Predictions, Problem, Proposal, Score, Search};
use graven_table::Table;
use graven_values::{Params, Range, Space, Value};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub type Random = Xoshiro256PlusPlus;

pub fn parse(text: &str) -> Table {
    Table::parse(text.as_bytes(), "table.csv").unwrap()
}

/// A table whose lines `line` makes from their numbers and a seeded generator.
pub fn table(header: &str, rows: usize, seed: u64, line: impl Fn(usize, &mut Random) -> String) -> Table {
    let mut random = Random::seed_from_u64(seed);
    let lines: Vec<_> = (0..rows).map(|row| line(row, &mut random)).collect();
    parse(&format!("{header}\n{}\n", lines.join("\n")))
}

/// `y` is `3 * x` plus the colour's effect, with noise of deviation 0.03.
pub fn sums(rows: usize, seed: u64) -> Table {
    table("x,colour,y", rows, seed, |_, random| {
        let (x, noise): (f64, f64) = random.random();
        let (colour, effect) =
            [("red", 0.0), ("green", 2.0), ("blue", 1.0), ("grey", 3.0)][random.random_range(0..4)];
        format!("{x:.4},{colour},{:.4}", 3.0 * x + effect + 0.1 * noise)
    })
}

pub fn options() -> Options {
    Options { target: "y".into(), threads: 2, ..Options::default() }
}

pub fn problem(table: &Table) -> Problem {
    Problem::new(table, None, &options()).unwrap()
}

pub fn ample() -> Instant {
    Instant::now() + Duration::from_secs(3_600)
}

pub struct Fit {
    pub scores: Vec<Option<Score>>,
    pub tested: Model,
    pub refitted: Option<Model>,
}

pub fn drive(problem: &Problem, mut search: Search) -> Fit {
    let mut random = Random::seed_from_u64(1);
    let mut scores = Vec::new();
    while let Some(proposal) = search.next() {
        let params = match proposal {
            Proposal::Fixed(params) => params,
            Proposal::Sampled => sample(&problem.space(), &mut random),
        };
        scores.push(search.run(&params).unwrap());
    }
    Fit { scores, tested: search.finish().unwrap(), refitted: search.refit().unwrap() }
}

pub fn fit(problem: &Problem, trials: usize) -> Fit {
    drive(problem, Search::new(problem, ample(), Some(trials), Arc::default()))
}

/// The model that a user gets after a few trials.
pub fn model(table: &Table) -> Model {
    fit(&problem(table), 4).refitted.unwrap()
}

pub fn written(pipeline: &str) -> Options {
    Options { pipeline: Some(pipeline.to_owned()), ..options() }
}

/// The model of one trial of a pipeline.
pub fn piped(table: &Table, pipeline: &str) -> Model {
    fit(&Problem::new(table, None, &written(pipeline)).unwrap(), 1).refitted.unwrap()
}

/// Boosted trees alone, after a few trials.
pub fn boosted(table: &Table) -> Model {
    fit(&Problem::new(table, None, &written("boosting")).unwrap(), 4).refitted.unwrap()
}

pub fn score(model: &Model, table: &Table, metric: &str) -> f64 {
    model.evaluate(table, 2).unwrap().metrics[metric]
}

pub fn values(model: &Model, table: &Table) -> Vec<f64> {
    match model.predict(table, 2).unwrap() {
        Predictions::Values(values) | Predictions::Classes { probabilities: values, .. } => values,
    }
}

fn sample(space: &Space, random: &mut Random) -> Params {
    let mut params = Params::new();
    for parameter in space.parameters() {
        let value = match &parameter.range {
            _ if !parameter.applies(&params) => continue,
            Range::Float { min, max, .. } => Value::Float(random.random_range(*min..=*max)),
            Range::Int { min, max, .. } => Value::Int(random.random_range(*min..=*max)),
            Range::Choice { choices, .. } => choices[random.random_range(0..choices.len())].clone(),
        };
        params.insert(parameter.name.clone(), value);
    }
    params
}
