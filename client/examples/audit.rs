//! Times verifying, rebuilding, proving and starting up on a log as it grows, for `bench/suites/audit.py`.
//!
//! `audit SIZE…` fills one log with trials of five events, and prints a line of JSON at each size.

use std::fs;
use std::path::Path;
use std::time::Instant;

use graven_app::{App, Principal, Storage};
use graven_client::Client;
use graven_domain::declaration::{Declaration, Settings, SpaceChoice};
use graven_domain::metric::{Objective, Segment};
use graven_domain::run::{Outcome, Run, RunCommand, RunStatus, Setup, Subject};
use graven_domain::study::{Study, StudyCommand};
use graven_store::{Database, Decision, Intent, Log};
use graven_values::{Direction, Name, Parameter, Params, Range, Real, RunId, Space, Value, WorkerId};
use serde_json::json;

type Result<T, E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

const PARAMETERS: usize = 5;
const TRIALS_IN_A_STUDY: u64 = 10_000;
const TRIALS_IN_AN_APPEND: usize = 500;
const REPEATS: u64 = 101;

fn open(home: &Path) -> Result<Client> {
    let app = App::open(&Storage { home: home.to_owned(), database_url: None, blobs_url: None }, "bench")?;
    Ok(Client::local(app, Principal::local("bench")))
}

fn declaration() -> Result<Declaration> {
    let range = Range::Float { min: 0.0, max: 1.0, log: false, step: None };
    let parameters: Vec<_> =
        (0..PARAMETERS).map(|at| Parameter::new(&format!("x{at}"), range.clone())).collect();
    Ok(Declaration {
        objectives: vec![Objective { metric: "loss".to_owned(), direction: Direction::Minimize }],
        space: SpaceChoice::Inline(Space::try_from(parameters)?),
        settings: Settings { samplers: vec!["random".to_owned()], ..Settings::default() },
        data: None,
        validation: None,
        from_study: None,
    })
}

/// The events that `tune` records of a trial.
fn trial(tx: &mut Decision, study: &Name, (number, run): (u64, RunId)) -> graven_values::Result<()> {
    let params: Params = (0..PARAMETERS).map(|at| (format!("x{at}"), Value::Float(rand::random()))).collect();

    let (loss, sampler) = (rand::random(), "random".to_owned());
    tx.execute::<Study>(
        study,
        StudyCommand::Sample { run, params: params.clone(), sampler: sampler.clone() },
    )?;
    let subject = Subject::Trial { study: study.clone(), number, sampler };
    tx.create::<Run>(
        &run,
        RunCommand::Start { subject, params, worker: WorkerId([1; 8]), setup: Setup::default() },
    )?;
    tx.execute::<Run>(
        &run,
        RunCommand::Report { attempt: 1, segments: vec![Segment::point("loss", 0, loss)] },
    )?;
    tx.execute::<Run>(
        &run,
        RunCommand::Finish {
            attempt: 1,
            outcome: Outcome::Completed,
            files: None,
            process: None,
            time: None,
        },
    )?;
    let finish = StudyCommand::FinishTrial {
        number,
        status: RunStatus::Completed,
        values: vec![Real(loss)],
        model: None,
    };
    tx.execute::<Study>(study, finish).map(drop)
}

fn fill(log: &Log, study: &Name) -> Result<()> {
    let submit = |trials: &[(u64, RunId)]| {
        let (study, trials) = (study.clone(), trials.to_vec());
        let intent = Intent { actor: "user:bench".to_owned(), ..Intent::default() };
        log.submit(intent, move |tx| trials.into_iter().try_for_each(|one| trial(tx, &study, one)))
    };
    let runs = std::iter::successors(Some(RunId::random()), |run| Some(run.next()));
    let trials: Vec<_> = (0..TRIALS_IN_A_STUDY).zip(runs).collect();
    let pending: Vec<_> = trials.chunks(TRIALS_IN_AN_APPEND).map(submit).collect();
    Ok(pending.into_iter().try_for_each(|one| one.wait().map(drop))?)
}

fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let began = Instant::now();
    work().map(|_| began.elapsed().as_secs_f64())
}

fn bare_scan(file: &Path) -> Result<usize> {
    let connection = rusqlite::Connection::open(file)?;
    let mut all = connection.prepare("SELECT body FROM events ORDER BY position")?;
    let sizes = all.query_map([], |row| Ok(row.get_ref(0)?.as_blob()?.len()))?;
    Ok(sizes.sum::<Result<_, _>>()?)
}

fn measure(home: &Path, events: u64) -> Result<serde_json::Value> {
    let small_query =
        || Ok(open(home)?.graphql("{ runs(first: 1, reverse: true) { nodes { key } } }", json!({}))?);
    fs::remove_dir_all(home.join("views"))?;
    let rebuild = seconds(small_query)?;
    let (client, scan) = (open(home)?, seconds(|| bare_scan(&home.join("log.sqlite")))?);
    let verify =
        seconds(|| client.verify()?.ok.then_some(()).ok_or_else(|| "the log does not verify".into()))?;
    let prove = |at| seconds(|| Ok(client.prove(&[1 + at * (events - 1) / REPEATS], events)?));
    Ok(json!({
        "events": events, "scan_seconds": scan, "verify_seconds": verify, "rebuild_seconds": rebuild,
        "proof_seconds": (0..REPEATS).map(prove).collect::<Result<Vec<_>>>()?,
        "start_seconds": (0..REPEATS).map(|_| seconds(small_query)).collect::<Result<Vec<_>>>()?,
    }))
}

fn main() -> Result<()> {
    let sizes = std::env::args().skip(1).map(|size| size.parse()).collect::<Result<Vec<u64>, _>>()?;
    let (home, events_in_a_study) = (tempfile::tempdir()?, 5 * TRIALS_IN_A_STUDY);
    let count = sizes.iter().max().map_or(0, |most| most.div_ceil(events_in_a_study));
    // Opened first, since opening one brings the views up to date.
    let (client, studies) =
        (open(home.path())?, (0..count).map(|at| Name::from_lossy(&format!("study-{at}"))));
    for study in studies.clone() {
        client.open_study(&study, &declaration()?, None)?;
    }
    drop(client);
    let (log, mut studies) = (Log::open(&Database::Sqlite(home.path().join("log.sqlite")))?, studies);
    for size in sizes {
        while log.size()?.0 < size {
            fill(&log, &studies.next().ok_or("the sizes must rise")?)?;
        }
        println!("{}", measure(home.path(), log.size()?.0)?);
    }
    Ok(())
}
