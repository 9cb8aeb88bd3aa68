//! Runs a user's own operator. Its program stays up, and is asked in JSON lines to work on CSV files.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{self, Path};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use graven_host::Coprocess;
use graven_learners::operators::{Lesson, Matrix, Program, Runner};
use graven_values::{Code, Error, OrFail, Result};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::layout::{cannot, read};

const PREDICTING: Duration = Duration::from_secs(600);
/// What it takes to end a program that is late.
const ENDING: Duration = Duration::from_millis(400);
const NO_ROOM: &str = "cannot write the operator's files";

/// One process for each call that is under way at once. Nothing starts before the first call.
pub struct Processes {
    program: Program,
    idle: Mutex<Vec<(Coprocess, TempDir)>>,
}

impl std::fmt::Debug for Processes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.program.command.fmt(f)
    }
}

impl Processes {
    pub fn open(program: &Program) -> Result<Arc<dyn Runner>> {
        let is_plain = |name: &&String| Path::new(name).file_name().is_some_and(|last| last == name.as_str());
        if let Some(name) = program.files.keys().find(|name| !is_plain(name)) {
            return Err(Error::invalid(format!("the operator's file {name:?} is not a plain name")));
        }
        Ok(Arc::new(Self { program: program.clone(), idle: Mutex::default() }))
    }

    fn start(&self) -> Result<(Coprocess, TempDir)> {
        let folder = scratch()?;
        for (name, text) in &self.program.files {
            let file =
                File::options().write(true).create_new(true).mode(0o700).open(folder.path().join(name));
            file.and_then(|mut file| file.write_all(text.as_bytes())).or_fail(Code::Unavailable, NO_ROOM)?;
        }
        Ok((Coprocess::spawn(&self.program.command, folder.path())?, folder))
    }

    fn ask(&self, request: &Value, time: Duration, cancel: &AtomicBool) -> Result<()> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let waiting = idle().pop();
        let mut running = waiting.map_or_else(|| self.start(), Ok)?;
        running.0.send(request)?;
        running.0.receive::<std::collections::BTreeMap<String, IgnoredAny>>(time, cancel)?;
        idle().push(running);
        Ok(())
    }
}

impl Runner for Processes {
    fn fit(&self, lesson: &Lesson) -> Result<Option<Vec<u8>>> {
        let (deadline, folder) = (Instant::now() + lesson.time.saturating_sub(ENDING), scratch()?);
        let [features, labels, model] =
            ["features.csv", "labels.csv", "model"].map(|name| folder.path().join(name));
        write(&features, lesson.features).or_fail(Code::Unavailable, NO_ROOM)?;
        write(&labels, Matrix { values: lesson.labels, width: 1 }).or_fail(Code::Unavailable, NO_ROOM)?;
        let time = deadline.saturating_duration_since(Instant::now());
        let request = json!({
            "call": "fit", "features": features.to_str(), "labels": labels.to_str(), "model": model.to_str(),
            "classes": lesson.classes, "params": lesson.params, "seed": lesson.seed as u32, "seconds": time.as_secs_f64(),
        });
        if time.is_zero() {
            return Ok(None);
        }
        match self.ask(&request, time, lesson.cancel) {
            Err(_) if Instant::now() >= deadline || lesson.cancel.load(Ordering::Relaxed) => Ok(None),
            asked => asked.and_then(|()| read(&model)).map(Some),
        }
    }

    fn predict(&self, learned: &[u8], rows: Matrix, classes: usize) -> Result<Vec<f32>> {
        let folder = scratch()?;
        let [features, model, output] =
            ["features.csv", "model", "output.csv"].map(|name| folder.path().join(name));
        write(&features, rows)
            .and_then(|()| fs::write(&model, learned))
            .or_fail(Code::Unavailable, NO_ROOM)?;
        let request = json!({
            "call": "predict", "features": features.to_str(), "model": model.to_str(), "output": output.to_str(),
            "classes": classes,
        });
        self.ask(&request, PREDICTING, &AtomicBool::new(false))?;
        let text = fs::read_to_string(&output).or_fail(Code::InvalidInput, cannot("read", &output))?;
        let numbers = text.split(|letter: char| letter == ',' || letter.is_whitespace());
        let number =
            |text: &str| text.parse().or_fail(Code::InvalidInput, format!("the operator predicted {text:?}"));
        numbers.filter(|text| !text.is_empty()).map(number).collect()
    }
}

fn scratch() -> Result<TempDir> {
    path::absolute(std::env::temp_dir()).and_then(tempfile::tempdir_in).or_fail(Code::Unavailable, NO_ROOM)
}

fn write(file: &Path, rows: Matrix) -> io::Result<()> {
    let mut file = BufWriter::new(File::create(file)?);
    for (at, value) in (1..).zip(rows.values) {
        write!(file, "{value}{}", if at % rows.width == 0 { '\n' } else { ',' })?;
    }
    file.flush()
}
