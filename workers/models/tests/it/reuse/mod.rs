//! Reuse of small models of made-up tables.

mod adapting;
mod composites;
mod selecting;

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use graven_learners::{Model, Options, Predictions, Problem, Proposal, Search};
use graven_models::reuse::{Member, Method, Request, Reused, reuse};
use graven_models::{Predictor, Trust, score};
use graven_table::Table;
use graven_values::Result;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

/// Columns `a`, `b` and `c` between 0 and 1, and the `y` that the rule makes of them and some noise.
fn rows<T: ToString>(count: usize, seed: u64, rule: impl Fn([f64; 4]) -> T) -> Table {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let line = |_| {
        let cells @ [a, b, c, _]: [f64; 4] = random.random();
        format!("{a:.5},{b:.5},{c:.5},{}\n", rule(cells).to_string())
    };
    Table::parse(format!("a,b,c,y\n{}", (0..count).map(line).collect::<String>()).as_bytes(), "rows.csv")
        .unwrap()
}

/// Too bumpy to learn from a hundred rows.
fn waves([a, b, _, noise]: [f64; 4]) -> f64 {
    (14.0 * a).sin() + (11.0 * b).cos() + 0.2 * noise
}

/// One of three classes, by the height of the waves.
fn tide(cells: [f64; 4], names: [&'static str; 3]) -> &'static str {
    names[usize::from(waves(cells) > -0.4) + usize::from(waves(cells) > 0.5)]
}

fn trained(table: &Table) -> TempDir {
    let options = Options { target: "y".into(), ..Options::default() };
    let problem = Problem::new(table, None, &options).unwrap();
    let mut search =
        Search::new(&problem, Instant::now() + Duration::from_secs(3_600), Some(2), Arc::default());
    while let Some(Proposal::Fixed(params)) = search.next() {
        search.run(&params).unwrap();
    }
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(Model::FILE), search.finish().unwrap().encode()).unwrap();
    folder
}

fn owner<T: ToString>(rule: impl Fn([f64; 4]) -> T) -> TempDir {
    trained(&rows(1_000, 1, rule))
}

fn request<'a>(owners: &[&TempDir], labels: Option<&'a Table>, method: Option<Method>) -> Request<'a> {
    let member = |(at, folder): (usize, &&TempDir)| Member {
        name: format!("model-{at}"),
        folder: folder.path().into(),
        weight: None,
        sketch: None,
    };
    let members = owners.iter().enumerate().map(member).collect();
    let labelled = labels.map(|table| (table, "y"));
    Request { members, island: None, labelled, method, trust: Trust::default(), threads: 2, seed: 0 }
}

fn run(request: &Request) -> Result<(TempDir, Reused)> {
    let folder = TempDir::new().unwrap();
    reuse(request, folder.path()).map(|reused| (folder, reused))
}

fn refusal(request: &Request) -> String {
    run(request).unwrap_err().message
}

fn predict(model: &TempDir, table: &Table) -> Predictions {
    Predictor::open(model.path(), Trust::default()).unwrap().predict(table, 2).unwrap()
}

fn values(model: &TempDir, table: &Table) -> Vec<f64> {
    let (Predictions::Values(values) | Predictions::Classes { probabilities: values, .. }) =
        predict(model, table);
    values
}

fn measure(model: &TempDir, table: &Table, metric: &str) -> f64 {
    score(&predict(model, table), table, "y").unwrap()[metric].0
}
