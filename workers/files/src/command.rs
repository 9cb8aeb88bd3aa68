//! The command that runs a trial, and which parameters it is given under which names.

use std::collections::BTreeMap;

use graven_domain::job::{CANDIDATE, Commands};
use graven_values::{Error, Params, Range, Result, Space, Value};

use crate::template::{self, Fillings};

/// A trial's argument list, and its parameters as that command sees them.
pub fn command_for(commands: &Commands, params: &Params, space: &Space) -> Result<(Vec<String>, Params)> {
    let candidate = params.get(CANDIDATE).map(Value::to_string);
    let template = template_of(commands, candidate.as_deref())?;
    let seen: Params = names_for(candidate.as_deref(), space)
        .into_iter()
        .filter_map(|(short, full)| Some((short.to_owned(), params.get(full)?.clone())))
        .collect();
    let mut fillings = match commands {
        Commands::One(_) => all_placeholders(space),
        Commands::ByCandidate(_) => placeholders(candidate.as_deref(), space),
    };
    fillings.extend(seen.iter().map(|(name, value)| (name.as_str(), Some(value.to_string()))));
    check(template, &fillings)?;
    Ok((template::fill(template, &fillings), seen))
}

/// Checks that each candidate has a command, and that every placeholder is a parameter.
pub fn check_commands(commands: &Commands, space: &Space) -> Result<()> {
    let candidates = candidates(space);
    if matches!(commands, Commands::One(_)) || candidates.is_empty() {
        return check(template_of(commands, None)?, &all_placeholders(space));
    }
    let mut candidates = candidates.iter().map(|name| Some(name.as_str()));
    candidates.try_for_each(|name| check(template_of(commands, name)?, &placeholders(name, space)))
}

fn check(template: &[String], fillings: &Fillings) -> Result<()> {
    template::find_typo(template, fillings).map_or(Ok(()), |(_, error)| Err(error))
}

fn template_of<'a>(commands: &'a Commands, candidate: Option<&str>) -> Result<&'a Vec<String>> {
    match (commands, candidate) {
        (Commands::One(template), _) => Ok(template),
        (Commands::ByCandidate(templates), Some(name)) => templates.get(name).ok_or_else(|| {
            Error::invalid(format!("the candidate {name:?} has no command")).suggest(name, templates.keys())
        }),
        (Commands::ByCandidate(_), None) => {
            Err(Error::invalid(format!("each candidate has its own command, but there is no {CANDIDATE:?}"))
                .hint("keep that parameter, with the candidates as its choices"))
        }
    }
}

/// What a candidate's own command may name, with no values yet.
pub(crate) fn placeholders<'a>(candidate: Option<&str>, space: &'a Space) -> Fillings<'a> {
    names_for(candidate, space).into_keys().map(|name| (name, None)).collect()
}

/// What a command that serves every candidate may name, with no values yet.
pub(crate) fn all_placeholders(space: &Space) -> Fillings<'_> {
    let candidates = candidates(space);
    space.parameters().iter().map(|parameter| (split(&parameter.name, &candidates).1, None)).collect()
}

/// Of what a pipeline gives a study's commands, that which no parameter of the space hides.
pub(crate) fn unhidden<'a>(given: &Fillings<'a>, space: &Space) -> Fillings<'a> {
    let own = all_placeholders(space);
    given.clone().into_iter().filter(|(name, _)| !own.contains_key(name)).collect()
}

/// From the name that a candidate's command uses to the name in the space. A parameter of its own
/// hides a shared one.
fn names_for<'a>(candidate: Option<&str>, space: &'a Space) -> BTreeMap<&'a str, &'a str> {
    let candidates = candidates(space);
    let mut names = BTreeMap::new();
    for full in space.parameters().iter().map(|parameter| parameter.name.as_str()) {
        let (owner, short) = split(full, &candidates);
        if owner.map_or(!names.contains_key(short), |owner| Some(owner) == candidate) {
            names.insert(short, full);
        }
    }
    names
}

/// The candidate that a parameter belongs to, unless it is shared, and the name that is left.
fn split<'a>(name: &'a str, candidates: &[String]) -> (Option<&'a str>, &'a str) {
    match name.split_once('.') {
        Some((owner, short)) if candidates.iter().any(|candidate| candidate == owner) => (Some(owner), short),
        _ => (None, name),
    }
}

pub(crate) fn candidates(space: &Space) -> Vec<String> {
    match space.get(CANDIDATE).map(|parameter| &parameter.range) {
        Some(Range::Choice { choices, .. }) => choices.iter().map(Value::to_string).collect(),
        _ => Vec::new(),
    }
}
