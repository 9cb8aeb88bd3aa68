//! Sketches every column of a CSV file of numbers, and prints the time and the result as JSON.
//!
//! Usage: `sketch FILE [GAMMA]`. The weights are for the kernel exp(-GAMMA |a-b|²) on the columns'
//! own units, and GAMMA is 0.1 by default. The time includes fitting them.

use std::time::Instant;

use graven_sketches::{Options, Sketch};
use graven_table::Table;
use graven_values::{Feature, FeatureMap, Layout};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: sketch FILE [GAMMA]")?;
    let gamma: f64 = arguments.next().map_or(Ok(0.1), |gamma| gamma.parse())?;
    let table = Table::parse(&std::fs::read(&path)?, &path)?;
    let mut columns: Vec<&str> = table.columns().iter().map(|column| column.name()).collect();
    columns.sort_unstable();
    let number = |name: &&str| Feature { name: (*name).to_owned(), map: FeatureMap::Number };
    let layout = Layout { features: columns.iter().map(number).collect(), target: number(&"(none)") };
    let options = Options { threads: std::thread::available_parallelism()?.get(), ..Options::default() };

    let start = Instant::now();
    let sketch = Sketch::build(&table, &layout, &options)?;
    let (points, weights) = sketch.unscaled(gamma);
    let seconds = start.elapsed().as_secs_f64();

    let bytes = sketch.encode().len();
    let report = serde_json::json!({
        "seconds": seconds, "bytes": bytes, "gamma": gamma, "columns": columns, "points": points, "weights": weights
    });
    println!("{report}");
    Ok(())
}
