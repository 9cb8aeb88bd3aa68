//! Reads the `[[step]]` tables, and refuses those that could not run in their order.

use std::fs;
use std::path::Path;

use graven_domain::gate::Condition;
use graven_values::{Error, Name, Params, Result};

use super::{Folder, Step, Work, folder, paths};
use crate::command::all_placeholders;
use crate::item::{Item, Table};
use crate::resources;
use crate::study::read_study_given;
use crate::template::{self, Fillings};

const ADD_A_STEP: &str = "begin each with a line [[step]], and give it a name and a command";

pub(super) fn read(root: &Table, base: &Path, params: &Params) -> Result<Vec<Step>> {
    let item = root.get("step").ok_or_else(|| root.place.refuse("the pipeline has no steps", ADD_A_STEP))?;
    let known = folder::placeholders(params);
    let mut steps: Vec<Step> = Vec::new();
    for member in item.one_or_more()? {
        let table = member.as_table().ok_or_else(|| member.is_not("tables", ADD_A_STEP))?;
        let name = name(&table, &steps)?;
        let item = work_item(&table)?;
        let work = if item.key == "study" { study(item, base, &known) } else { command(item, &known) }?;
        let resources = table.read("resources", resources::read)?.unwrap_or_default();
        let mut step = Step { name, work, require: None, resources };
        check_folders(&step, item, root, steps.is_empty())?;
        step.require = table.read("require", |item| gate(item, &step, &steps))?;
        steps.push(step);
    }
    let evaluates = |step: &&mut Step| matches!(step.work, Work::Command(_)) && step.names(Folder::Model);
    if steps.iter().all(|step| step.require.is_none())
        && let Some(last) = steps.iter_mut().rfind(evaluates)
    {
        last.require = Some(Vec::new());
    }
    Ok(steps)
}

fn name(table: &Table, earlier: &[Step]) -> Result<String> {
    let item = table.need("name", "\"train\"")?;
    let name = item.parsed::<Name>()?.to_string();
    if earlier.iter().any(|step| step.name == name) {
        return Err(item.place.refuse(format!("two steps are named {name:?}"), "rename one"));
    }
    Ok(name)
}

/// The step's `command` or its `study`.
fn work_item<'d>(table: &Table<'d>) -> Result<Item<'d>> {
    match (table.get("study"), table.get("command"), table.get("resources")) {
        (None, ..) => table.need("command", "[\"python\", \"train.py\"], or else study = \"study.toml\""),
        (Some(study), Some(_), _) => Err(study
            .place
            .refuse("the step has both a `command` and a `study`", "keep one, or make two steps")),
        (_, _, Some(resources)) => {
            Err(resources.place.refuse("a study step has no `resources`", "set them in the study's file"))
        }
        (Some(study), None, None) => Ok(study),
    }
}

fn command(item: Item, known: &Fillings) -> Result<Work> {
    let command = item.command()?;
    match find_typo(&command.arguments, known) {
        Some((index, error)) => Err(command.places[index].mark(error)),
        None => Ok(Work::Command(command.arguments)),
    }
}

fn study(item: Item, base: &Path, given: &Fillings) -> Result<Work> {
    let path = paths::written(item, base)?;
    let bytes = fs::read(&path).map_err(|cause| paths::unusable(item, &path, &cause))?;
    let study = read_study_given(&bytes, &path, given)?;
    if let Some(mut known) = study.inline_space().map(all_placeholders) {
        known.extend(given.clone());
        if let Some((_, error)) = study.commands().iter().find_map(|command| find_typo(command, &known)) {
            let message = format!("in {}, {}", path.display(), error.message);
            return Err(item.place.mark(Error { message, ..error }));
        }
    }
    Ok(Work::Study(Box::new(study)))
}

/// Also finds the one in `{FOLDER}/file`, which could quietly turn a pipeline's versioning off.
fn find_typo(command: &[String], known: &Fillings) -> Option<(usize, Error)> {
    let head =
        |argument: &String| argument.find("}/").map_or(&**argument, |end| &argument[..=end]).to_owned();
    template::find_typo(&command.iter().map(head).collect::<Vec<_>>(), known)
}

fn check_folders(step: &Step, work: Item, root: &Table, is_first: bool) -> Result<()> {
    let sources = [(Folder::New, "input", "incoming"), (Folder::Evaluation, "evaluation", "holdout")];
    for (folder, key, example) in sources {
        if step.names(folder) && root.get(key).is_none() {
            return Err(work.place.refuse(
                format!("the step {:?} names {{{folder}}}, but the pipeline has no `{key}`", step.name),
                format!("add {key} = \"{example}\" above the file's first [table]"),
            ));
        }
    }
    if is_first && step.names(Folder::Model) {
        let hint =
            "a step leaves its model in the folder $GRAVEN_OUTPUT, and later steps get that as {model}";
        return Err(work.place.refuse("the first step names {model}, but there is no model yet", hint));
    }
    Ok(())
}

fn gate(item: Item, step: &Step, earlier: &[Step]) -> Result<Vec<Condition>> {
    const OWN_STEP: &str = "put it on a later step, which scores {model}";
    if let Some(other) = earlier.iter().find(|step| step.require.is_some()) {
        let cause = format!("only one step can have `require`, and {:?} has it", other.name);
        return Err(item.place.refuse(cause, "list every condition on the step that evaluates"));
    }
    if earlier.is_empty() {
        return Err(item.place.refuse("the first step cannot have `require`", OWN_STEP));
    }
    if matches!(step.work, Work::Study(_)) {
        return Err(item.place.refuse("a study step cannot have `require`", OWN_STEP));
    }
    let condition = |member: Item| match member.parsed::<Condition>()? {
        // The step would score one model twice, and the comparison would say nothing.
        Condition { current: Some(_), .. } if !step.names(Folder::Model) => Err(member.place.refuse(
            format!("the step {:?} cannot score `current`, since it does not name {{model}}", step.name),
            "add {model} to its command, and load the model from that folder",
        )),
        condition => Ok(condition),
    };
    item.one_or_more()?.into_iter().map(condition).collect()
}
