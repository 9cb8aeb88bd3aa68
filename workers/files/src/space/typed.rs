//! Parameters and their values, as typed on a command line.

use graven_values::{Error, Parameter, Range, Result, Space, Value};

use super::read::{Written, assemble, parameter};
use crate::document::read_typed;

/// One line such as `lr = { min = 1e-5, max = 1e-1, log = true }`. Its `when` is checked only once it
/// joins a space.
pub fn read_parameter(text: &str) -> Result<Parameter> {
    read_typed(text, |root| {
        let [item] = root.items[..] else {
            return Err(Error::invalid(format!("{text:?} is not one parameter"))
                .hint("write it like 'lr = { min = 1e-5, max = 1e-1, log = true }'"));
        };
        let parameter = parameter(item)?;
        let alone = Parameter::new(&parameter.name, parameter.range.clone());
        assemble(&[Written { parameter: alone, place: item.place }], root.place)?;
        Ok(parameter)
    })
}

/// `lr=0.01` or `optimizer=adam`. The value must be one that the parameter can have, and gets its type.
pub fn read_assignment(text: &str, space: &Space) -> Result<(String, Value)> {
    let (name, typed) = split_assignment(text)?;
    let Parameter { range, .. } = space.get(name).ok_or_else(|| {
        Error::invalid(format!("parameter {name:?} is not in the space"))
            .suggest(name, space.parameters().iter().map(|parameter| &parameter.name))
    })?;
    let value = value_in(range, typed).ok_or_else(|| {
        Error::invalid(format!("{name} = {} is outside the space", typed.trim()))
            .hint(format!("it takes {range}"))
    })?;
    Ok((name.to_owned(), value))
}

pub(crate) fn split_assignment(text: &str) -> Result<(&str, &str)> {
    text.split_once('=').map(|(name, typed)| (name.trim(), typed)).ok_or_else(|| {
        Error::invalid(format!("{text:?} gives no value")).hint("write NAME=VALUE, such as lr=0.01")
    })
}

fn value_in(range: &Range, typed: &str) -> Option<Value> {
    let trimmed = typed.trim();
    let readings = [
        Some(Value::from(typed)),
        Some(Value::from(trimmed)),
        trimmed.parse().ok().map(Value::Int),
        trimmed.parse().ok().map(Value::Float),
        trimmed.to_lowercase().parse().ok().map(Value::Bool),
        trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map(Value::from),
    ];
    readings.iter().flatten().find_map(|value| range.admit(value))
}
