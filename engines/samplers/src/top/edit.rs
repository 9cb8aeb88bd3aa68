//! Changes a space's ranges, and mends the conditions that depend on them.

use graven_values::{Error, Parameter, Range, Result, Space};

/// Replaces one range. Values that can no longer occur leave every `when`, and parameters that can
/// then never apply are dropped.
pub fn with_range(space: &Space, name: &str, range: Range) -> Result<Space> {
    if space.get(name).is_none() {
        return Err(Error::invalid(format!("parameter {name:?} is not in the space"))
            .suggest(name, space.parameters().iter().map(|parameter| &parameter.name)));
    }
    with_ranges(space, |parameter| if parameter.name == name { &range } else { &parameter.range }.clone())
}

pub(super) fn with_ranges(space: &Space, range: impl Fn(&Parameter) -> Range) -> Result<Space> {
    let mut kept: Vec<Parameter> = Vec::new();
    for parameter in space.parameters() {
        let mut next = Parameter::new(&parameter.name, range(parameter));
        // Checked alone first, since a faulty range must not be asked what it admits.
        Space::new(vec![next.clone()])?;
        for (name, wanted) in &parameter.when {
            let parent = kept.iter().find(|parent| parent.name == *name);
            let occurs = |value: &&_| parent.is_some_and(|parent| parent.range.admit(value).is_some());
            next.when.insert(name.clone(), wanted.iter().filter(occurs).cloned().collect());
        }
        if next.when.values().all(|wanted| !wanted.is_empty()) {
            kept.push(next);
        }
    }
    Ok(Space::new(kept)?)
}
