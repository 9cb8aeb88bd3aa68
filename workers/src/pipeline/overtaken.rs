//! Notices that another execution has merged the same input, so that no rows are added twice.

use std::collections::{HashMap, HashSet};

use graven_blocks::{Reader, Tree};
use graven_client::Client;
use graven_client::pipeline::Execution;
use graven_domain::pipeline::Intake;
use graven_values::{Error, Hash, Name, Result, Stored};

/// The content of every file that a merged execution took in.
pub fn taken(client: &Client, pipeline: &Name) -> Result<HashSet<Hash>> {
    hashes(client, &client.taken_input(pipeline)?)
}

fn hashes(client: &Client, lists: &[Stored]) -> Result<HashSet<Hash>> {
    let packs: Vec<_> = lists.iter().flat_map(|list| &list.packs).copied().collect();
    let (reader, mut all) = (Reader::open(client, &packs)?, HashSet::new());
    for list in lists {
        let hashes = reader.read(&reader.tree(list.root)?, Intake::HASHES)?;
        all.extend(hashes.as_chunks().0.iter().copied().map(Hash));
    }
    Ok(all)
}

fn shares_input(client: &Client, execution: &Execution) -> Result<bool> {
    let Some(list) = execution.intake.as_ref().and_then(|intake| intake.list.clone()) else {
        return Ok(false);
    };
    Ok(!hashes(client, &[list])?.is_disjoint(&taken(client, &execution.pipeline)?))
}

fn refusal(execution: &Execution, more: &str) -> Error {
    Error::conflict(format!("another execution has merged input that this one took in{more}"))
        .hint(format!("run `graven pipeline discard {}`, and then the pipeline again", execution.execution))
}

/// An execution that has completed no step takes its input afresh.
pub fn check_before_resuming(client: &Client, execution: &Execution) -> Result<()> {
    let is_stale = execution.resumable && execution.completed_steps() > 0 && shares_input(client, execution)?;
    if is_stale { Err(refusal(execution, "")) } else { Ok(()) }
}

/// Executions that ran side by side may merge, unless both made the same file under two names.
pub fn check_before_merging(client: &Client, execution: &Execution) -> Result<()> {
    if !shares_input(client, execution)? {
        return Ok(());
    }
    let name = &execution.pipeline;
    let tree = |version: String| client.tree(&client.commit(&version)?.tree);
    let at =
        |commit: Option<Hash>| commit.map_or_else(|| Ok(Tree::default()), |id| tree(format!("{name}@{id}")));
    let (base, ours, theirs) = (at(execution.base)?, at(execution.data)?, tree(name.to_string())?);
    let gained = theirs
        .files()
        .filter(|(path, file)| file.size > 0 && base.get(path).is_none() && ours.get(path).is_none());
    let gained: HashMap<_, _> = gained.map(|(path, file)| (file.hash, path)).collect();
    let mut added = ours.files().filter(|(path, _)| base.get(path).is_none() && theirs.get(path).is_none());
    added.find_map(|(path, file)| Some((path, gained.get(&file.hash)?))).map_or(Ok(()), |(ours, theirs)| {
        Err(refusal(execution, &format!(", and {} repeats its {}", ours.display(), theirs.display())))
    })
}
