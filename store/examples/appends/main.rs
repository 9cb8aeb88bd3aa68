//! Times appends beside plain batched inserts of the same bytes, for `bench/suites/appends.py`.
//!
//! `appends sqlite|postgres waiting|pipelined ROUNDS APPENDS_PER_WRITER` prints a line of JSON for each
//! round, in events a second. The sides take turns in one database, whose tables grow alike.

mod plain;

use std::collections::VecDeque;
use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use graven_domain::{Position, aggregate};
use graven_store::{Database, Intent, Log, Pending};
use graven_testbed::Postgres;
use graven_values::RunId;
use plain::{Plain, Row, Table};
use serde::{Deserialize, Serialize};

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

const WRITERS: usize = 64;

#[derive(Default, Serialize, Deserialize)]
struct Run {
    steps: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
enum Event {
    MetricReported { key: String, step: u64, value: f64 },
}

impl Run {
    fn decide(&self, value: f64) -> graven_values::Result<Vec<Event>> {
        Ok(vec![Event::MetricReported { key: "validation/loss".into(), step: self.steps, value }])
    }

    fn evolve(&mut self, _: Event) {
        self.steps += 1;
    }
}

aggregate!(Run, stream: "run" / RunId, command: f64, event: Event);

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [back_end, writers, rounds, each] = &arguments[..] else {
        return Err("usage: appends sqlite|postgres waiting|pipelined ROUNDS APPENDS_PER_WRITER".into());
    };
    let (folder, server) = (tempfile::tempdir()?, (back_end == "postgres").then(Postgres::start));
    let file = Database::Sqlite(folder.path().join("log.db"));
    let database = server.as_ref().map_or(file, |server| Database::Postgres(server.database()));
    let (in_flight, batch) = if writers == "waiting" { (1, WRITERS) } else { (64, 1000) };
    let (log, mut plain) = (Log::open(&database)?, Plain::open(&database)?);
    let (runs, each) = ([(); WRITERS].map(|()| RunId::random()), each.parse()?);
    for _ in 0..rounds.parse()? {
        let before = log.size()?;
        let appends = append(&log, &runs, each, in_flight);
        let rows = rows_after(&log, before)?;
        assert_eq!(rows.len(), WRITERS * each);
        let mut insert = |table| -> Result<f64> {
            let start = Instant::now();
            rows.chunks(batch).try_for_each(|rows| plain.insert(table, rows))?;
            Ok(rows.len() as f64 / start.elapsed().as_secs_f64())
        };
        let (indexed, bare) = (insert(Table::Indexed)?, insert(Table::Bare)?);
        println!(
            "{}",
            serde_json::json!({ "appends": appends, "indexed": indexed, "bare": bare, "batch": batch })
        );
    }
    let start = Instant::now();
    let verdict = log.verify()?;
    eprintln!("verified {} events in {:.2?}", verdict.events, start.elapsed());
    verdict.fault.map_or(Ok(()), |fault| Err(fault.reason.into()))
}

/// Events a second, with a thread for each run that has at most `in_flight` appends unacknowledged.
fn append(log: &Log, runs: &[RunId], each: usize, in_flight: usize) -> f64 {
    let ready = Barrier::new(runs.len() + 1);
    let write = |run: RunId| {
        let mut sent = VecDeque::new();
        let acknowledge = |pending: Pending| drop(pending.wait().expect("the append succeeds"));
        ready.wait();
        for step in 0..each {
            let (intent, loss) = (Intent { actor: "bench".into(), ..Intent::default() }, (step as f64).cos());
            sent.push_back(log.submit(intent, move |decision| decision.execute::<Run>(&run, loss).map(drop)));
            if sent.len() == in_flight {
                sent.drain(..1).for_each(acknowledge);
            }
        }
        sent.into_iter().for_each(acknowledge);
    };
    let start = thread::scope(|scope| {
        for &run in runs {
            scope.spawn(move || write(run));
        }
        let start = Instant::now();
        ready.wait();
        start
    });
    (runs.len() * each) as f64 / start.elapsed().as_secs_f64()
}

fn rows_after(log: &Log, after: Position) -> Result<Vec<Row>> {
    log.read(after, usize::MAX)?.into_iter().map(Row::new).collect()
}
