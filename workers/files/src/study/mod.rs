//! Study files, and the space files that are a part of one.

mod candidates;
mod code;
mod job;
mod keys;
mod search;
mod settings;

use std::path::Path;

use graven_domain::declaration::{DEFAULT_TOP, Declaration, Settings};
use graven_domain::reference::DataRef;
use graven_values::{Name, Result, Space};

use self::search::Search;
use crate::document::{name, read_file};
use crate::item::{Item, Table};
use crate::space::{assemble, parameters};
use crate::template::Fillings;

#[derive(Clone, Debug, PartialEq)]
pub struct StudyFile {
    pub name: Name,
    pub declaration: Declaration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SpaceFile {
    pub name: Option<Name>,
    pub space: Space,
}

/// `path` names the file in messages. Its folder is the default code, and other paths start there.
pub fn read_study(bytes: &[u8], path: &Path) -> Result<StudyFile> {
    read_study_given(bytes, path, &Fillings::new())
}

/// Its commands may also name what is `given`, which is left for the caller to fill in.
pub(crate) fn read_study_given(bytes: &[u8], path: &Path, given: &Fillings) -> Result<StudyFile> {
    read_file(bytes, path, |root| {
        keys::check(root)?;
        Ok(StudyFile { name: name(root, path, "study.toml")?, declaration: declaration(root, path, given)? })
    })
}

/// A file with a `[space]` table, such as a study file, or with parameters at its top level. In both,
/// a `name` that is text names the space.
pub fn read_space(bytes: &[u8], path: &Path) -> Result<SpaceFile> {
    read_file(bytes, path, |root| {
        if !keys::are_of_a_study(root) {
            let name = root.get("name").filter(|name| name.as_text().is_some());
            let mut written = parameters(root)?;
            written.retain(|one| name.is_none() || one.parameter.name != "name");
            return Ok(SpaceFile {
                name: name.map(Item::parsed).transpose()?,
                space: assemble(&written, root.place)?,
            });
        }
        keys::check(root)?;
        let search = Search::read(root)?;
        let space = search.inline().cloned().ok_or_else(|| {
            search.place.refuse("this names a space, but does not define one", "write a [space] table")
        })?;
        Ok(SpaceFile { name: root.read("name", Item::parsed)?, space })
    })
}

fn declaration(root: &Table, path: &Path, given: &Fillings) -> Result<Declaration> {
    let search = Search::read(root)?;
    let objectives = settings::objectives(root)?;
    let (samplers, own_sampler) = settings::samplers(root)?;
    let job = job::read(root, path, &search, own_sampler, given)?;
    let stop = settings::stop(root, &search)?;
    let settings = Settings {
        samplers,
        seed: root.read("seed", |seed| seed.at_least(0))?,
        pruner: root.read("pruner", |pruner| settings::pruner(pruner, &objectives))?.flatten(),
        stop,
        top: root.read("top", |top| top.between(1, 1000))?.unwrap_or(DEFAULT_TOP),
        pick_after: settings::pick_after(root, &search, stop)?,
        job: Some(job),
    };
    let version = |item: Item| item.parsed::<DataRef>().and_then(|_| item.text().map(str::to_owned));
    Ok(Declaration {
        objectives,
        space: search.space,
        settings,
        data: root.read("data", version)?,
        validation: root.read("validation", version)?,
        from_study: root.read("from_study", Item::parsed)?,
    })
}
