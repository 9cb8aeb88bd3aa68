//! Turns `[[candidate]]` tables into the parameters of one conditional space.

use std::collections::BTreeSet;
use std::mem::take;

use graven_domain::job::CANDIDATE;
use graven_values::{Name, Parameter, Range, Result, Value};

use crate::document::Place;
use crate::item::Item;
use crate::space::{Written, parameters};

pub(super) struct Candidate<'d> {
    pub name: Name,
    pub place: Place<'d>,
    pub command: Option<Item<'d>>,
    space: Option<Item<'d>>,
}

pub(super) fn read(item: Item<'_>) -> Result<Vec<Candidate<'_>>> {
    let no_tables = || item.is_not("a list of tables", "begin each with a line [[candidate]]");
    let mut candidates: Vec<Candidate> = Vec::new();
    for member in item.as_list().ok_or_else(no_tables)? {
        let table = member.as_table().ok_or_else(no_tables)?;
        let written = table.need("name", "\"forest\"")?;
        let (name, place): (Name, _) = (written.parsed()?, written.place);
        if name.contains('.') {
            return Err(place.refuse(format!("the candidate \"{name}\" has a dot in its name"), "use - or _"));
        }
        if candidates.iter().any(|earlier| earlier.name == name) {
            return Err(place.refuse(format!("two candidates are named \"{name}\""), "rename one"));
        }
        candidates.push(Candidate { name, place, command: table.get("command"), space: table.get("space") });
    }
    Ok(candidates)
}

/// Those of a `space` key, at the top level or in a candidate.
pub(super) fn parameters_in(space: Option<Item<'_>>) -> Result<Vec<Written<'_>>> {
    let Some(space) = space else { return Ok(Vec::new()) };
    let hint = "list the parameters in a table; only a study with no candidates can use a space by name";
    parameters(&space.as_table().ok_or_else(|| space.is_not("a table", hint))?)
}

/// The choice of a candidate, then the shared parameters, then each candidate's own.
pub(super) fn join<'d>(shared: Vec<Written<'d>>, candidates: &[Candidate<'d>]) -> Result<Vec<Written<'d>>> {
    let Some(first) = candidates.first() else { return Ok(shared) };
    let choices = candidates.iter().map(|candidate| Value::from(&*candidate.name)).collect();
    let parameter = Parameter::new(CANDIDATE, Range::Choice { choices, ordered: false });
    let mut all = vec![Written { parameter, place: first.place }];
    for Written { parameter, place } in &shared {
        let owner = parameter.name.split_once('.').map(|(owner, _)| owner);
        if parameter.name == CANDIDATE || candidates.iter().any(|candidate| owner == Some(&candidate.name)) {
            let cause = format!("the name {:?} is kept for the candidates", parameter.name);
            return Err(place.refuse(cause, "rename the parameter"));
        }
    }
    all.extend(shared);
    for candidate in candidates {
        all.extend(candidate.parameters()?);
    }
    Ok(all)
}

impl<'d> Candidate<'d> {
    /// Under their names in the whole space, and applying only to this candidate.
    fn parameters(&self) -> Result<Vec<Written<'d>>> {
        let mut written = parameters_in(self.space)?;
        let own: BTreeSet<_> = written.iter().map(|one| one.parameter.name.clone()).collect();
        let full = |name: String| if own.contains(&name) { format!("{}.{name}", self.name) } else { name };
        for Written { parameter, place } in &mut written {
            if parameter.name == CANDIDATE || parameter.when.contains_key(CANDIDATE) {
                let cause = format!("a candidate's own parameter cannot be or depend on {CANDIDATE:?}");
                return Err(place.refuse(cause, "move a parameter that several candidates have to [space]"));
            }
            parameter.name = full(take(&mut parameter.name));
            let when = take(&mut parameter.when).into_iter();
            parameter.when = when.map(|(parent, wanted)| (full(parent), wanted)).collect();
            parameter.when.insert(CANDIDATE.to_owned(), vec![Value::from(&*self.name)]);
        }
        Ok(written)
    }
}
