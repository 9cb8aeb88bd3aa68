//! Lets the benchmarks drive a `Tuner`: a JSON request on each line of the input, and a line of
//! output for each suggestion.

use std::error::Error;
use std::io::stdin;
use std::time::{Duration, Instant};

use graven_samplers::{Next, Outcome, Tuner};
use graven_values::{Direction, Params, Space};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Start { space: Space, sampler: String, seed: u64 },
    Record { params: Params, loss: f64 },
    Suggest,
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut tuner, mut trials, mut recording) = (None, 0, Duration::ZERO);
    for line in stdin().lines() {
        let request = serde_json::from_str(&line?)?;
        let start = Instant::now();
        match (request, &mut tuner) {
            (Request::Start { space, sampler, seed }, _) => {
                tuner = Some(Tuner::new(&space, &[Direction::Minimize], &[sampler], seed)?);
                (trials, recording) = (0, Duration::ZERO);
            }
            (Request::Record { params, loss }, Some(tuner)) => {
                tuner.begin(&params, "");
                tuner.end(trials, Outcome::Completed(vec![loss]));
                (trials, recording) = (trials + 1, start.elapsed());
            }
            (Request::Suggest, Some(tuner)) => {
                let Next::Try(suggestion) = tuner.suggest(None)? else { Err("the space is exhausted")? };
                // Work that a sampler does as the last result comes in counts towards this suggestion.
                let seconds = (start.elapsed() + recording).as_secs_f64();
                println!("{}", json!({ "params": suggestion.params, "seconds": seconds }));
            }
            (_, None) => Err("the first request must be `start`")?,
        }
    }
    Ok(())
}
