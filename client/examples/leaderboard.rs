//! Times a top-10 query on studies of several sizes, for `bench/suites/leaderboard.py`.
//!
//! `leaderboard SIZE…` fills a home for each size through the API, and prints a line of JSON for each.

use std::thread;
use std::time::Instant;

use graven_app::{App, Principal, Storage};
use graven_client::Client;
use graven_client::run::RunEnd;
use graven_client::trial::{Next, TrialRequest};
use graven_domain::declaration::{Declaration, Settings, SpaceChoice, StopRules};
use graven_domain::metric::{Objective, Segment};
use graven_domain::run::Outcome;
use graven_values::{Direction, Name, Parameter, Range, Space, Value};

type Result<T, E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

const WORKERS: usize = 4;
const QUERIES: usize = 500;

fn main() -> Result<()> {
    let study: Name = "bench".parse()?;
    let mut homes = vec![];
    for size in std::env::args().skip(1) {
        let (size, home) = (size.parse()?, tempfile::tempdir()?);
        let app = App::open(
            &Storage { home: home.path().to_owned(), database_url: None, blobs_url: None },
            "bench",
        )?;
        let (client, began) = (Client::local(app, Principal::local("bench")), Instant::now());
        client.open_study(&study, &declaration(size)?, None)?;
        thread::scope(|scope| {
            let workers = [(); WORKERS].map(|()| scope.spawn(|| work(&client, &study)));
            workers.into_iter().try_for_each(|worker| worker.join().expect("a worker does not panic"))
        })?;
        assert_eq!(client.study(&study)?.completed, size);
        homes.push((size, size as f64 / began.elapsed().as_secs_f64(), client, vec![], home));
    }
    // The sizes take turns, so that a busy moment falls on them alike.
    for _ in 0..QUERIES {
        for (_, _, client, times, _) in &mut homes {
            let began = Instant::now();
            assert_eq!(client.top(&study, Some(10), None)?.len(), 10);
            times.push(began.elapsed().as_secs_f64());
        }
    }
    for (size, rate, _, times, _) in homes {
        println!("{}", serde_json::json!({"trials": size, "trials_per_second": rate, "seconds": times}));
    }
    Ok(())
}

fn declaration(trials: u64) -> Result<Declaration> {
    let range = Range::Float { min: 0.0, max: 1.0, log: false, step: None };
    let parameters =
        (0..10).map(|index| Parameter::new(&format!("x{index}"), range.clone())).collect::<Vec<_>>();
    let stop = StopRules { trials: Some(trials), ..StopRules::default() };
    Ok(Declaration {
        objectives: vec![Objective { metric: "score".to_owned(), direction: Direction::Maximize }],
        space: SpaceChoice::Inline(Space::try_from(parameters)?),
        settings: Settings { samplers: vec!["random".to_owned()], stop, ..Settings::default() },
        data: None,
        validation: None,
        from_study: None,
    })
}

fn work(client: &Client, study: &Name) -> Result<()> {
    let lease = client.lease()?;
    while let Next::Run(trial) = client.start_trial(study, lease.worker(), &TrialRequest::default())? {
        let score = Segment::point("score", 0, trial.params.values().filter_map(Value::number).sum());
        client.finish_run(trial.attempt, &RunEnd { segments: vec![score], ..Outcome::Completed.into() })?;
    }
    Ok(())
}
