mod candidates;
mod commands;
mod manual;
mod pipeline;
mod pipeline_refusals;
mod refusals;
mod space;
mod study;

use std::path::Path;

use graven_domain::declaration::{Declaration, SpaceChoice};
use graven_domain::job::Job;
use graven_files::{StudyFile, read_space, read_study};
use graven_values::{Params, Result, Space, Value};

/// Two lines that a study needs, and the tables that it needs.
const HEAD: &str = "command = [\"train\"]\nminimize = \"loss\"\n";
const TAIL: &str = "[stop]\ntrials = 9\n[space]\nx = { min = 0.0, max = 1.0 }\n";

fn read(text: &str) -> Result<StudyFile> {
    read_study(text.as_bytes(), Path::new("study.toml"))
}

/// A study with these lines from its third on.
fn study_with(lines: &str) -> String {
    format!("{HEAD}{lines}\n{TAIL}")
}

fn declared(text: &str) -> Declaration {
    read(text).unwrap().declaration
}

fn job(text: &str) -> Job {
    declared(text).settings.job.unwrap()
}

fn inline_space(text: &str) -> Space {
    let SpaceChoice::Inline(space) = declared(text).space else { panic!("the space is named") };
    space
}

fn space(text: &str) -> Space {
    read_space(text.as_bytes(), Path::new("space.toml")).unwrap().space
}

fn params<const N: usize>(values: [(&str, Value); N]) -> Params {
    values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn texts(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}
