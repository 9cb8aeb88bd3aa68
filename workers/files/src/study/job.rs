//! The keys of a study file that say how its trials are run.

use std::path::Path;

use graven_domain::job::{Commands, Job, WarmStart};
use graven_domain::reference::ModelRef;
use graven_values::{Result, Space};

use super::candidates::Candidate;
use super::code;
use super::search::Search;
use crate::command::{all_placeholders, placeholders, unhidden};
use crate::item::{Item, Table};
use crate::resources;
use crate::template::{self, Fillings};

const EXAMPLE: &str = "[\"python\", \"train.py\"]";

pub(super) fn read(
    root: &Table,
    path: &Path,
    search: &Search,
    sampler: Option<Vec<String>>,
    given: &Fillings,
) -> Result<Job> {
    Ok(Job {
        commands: commands(root, search, given)?,
        code: code::read(root, path)?,
        concurrency: root.read("concurrency", |item| item.between(1, 1024))?.unwrap_or(1),
        resources: root.read("resources", resources::read)?.unwrap_or_default(),
        warm_start: root.read("warm_start", warm_start)?.flatten(),
        sampler,
    })
}

fn commands(root: &Table, search: &Search, given: &Fillings) -> Result<Commands> {
    let Some(space) = search.inline() else {
        return Ok(Commands::One(root.need("command", EXAMPLE)?.command()?.arguments));
    };
    let given = unhidden(given, space);
    let shared = |item| checked(item, all_placeholders(space), &given);
    if search.candidates.is_empty() {
        return shared(root.need("command", EXAMPLE)?).map(Commands::One);
    }
    let shared = root.read("command", shared)?;
    let entry = |candidate: &Candidate| {
        Ok((candidate.name.to_string(), command_of(candidate, shared.as_deref(), space, &given)?))
    };
    search.candidates.iter().map(entry).collect::<Result<_>>().map(Commands::ByCandidate)
}

/// The shared command loses its placeholders for other candidates' parameters here, so that it still
/// holds once those candidates have left the space.
fn command_of(
    candidate: &Candidate,
    shared: Option<&[String]>,
    space: &Space,
    given: &Fillings,
) -> Result<Vec<String>> {
    let own = placeholders(Some(&candidate.name), space);
    match (candidate.command, shared) {
        (Some(item), _) => checked(item, own, given),
        (None, Some(shared)) => {
            let mut foreign = all_placeholders(space);
            foreign.retain(|name, _| !own.contains_key(name));
            Ok(template::fill(shared, &foreign))
        }
        (None, None) => Err(candidate.place.refuse(
            format!("the candidate \"{}\" has no `command`", candidate.name),
            format!("add one here or at the top of the file, such as command = {EXAMPLE}"),
        )),
    }
}

fn checked<'a>(item: Item, mut known: Fillings<'a>, given: &Fillings<'a>) -> Result<Vec<String>> {
    known.extend(given.clone());
    let command = item.command()?;
    match template::find_typo(&command.arguments, &known) {
        Some((index, error)) => Err(command.places[index].mark(error)),
        None => Ok(command.arguments),
    }
}

fn warm_start(item: Item) -> Result<Option<WarmStart>> {
    if let Some(wanted) = item.as_flag() {
        return Ok(wanted.then_some(WarmStart::Best));
    }
    Ok(Some(match item.text()? {
        "best" => WarmStart::Best,
        _ => WarmStart::Model(item.parsed::<ModelRef>()?.to_string()),
    }))
}
