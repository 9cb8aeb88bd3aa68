//! A pipeline's `[params]`, and the values that a command line gives them.

use graven_values::{Error, Params, Result, Value};

use super::Folder;
use crate::item::{Item, Table};
use crate::space::split_assignment;

pub(super) fn read(root: &Table, set: &[String]) -> Result<Params> {
    let items = root.read("params", |item| item.table("{ min_words = 3 }"))?.map(|table| table.items);
    let mut params = items.into_iter().flatten().map(declared).collect::<Result<Params>>()?;
    for text in set {
        let (name, typed) = split_assignment(text)?;
        let Some(value) = params.get_mut(name) else {
            return Err(Error::invalid(format!("the pipeline has no parameter {name:?}"))
                .hint("declare it under [params]")
                .suggest(name, params.keys()));
        };
        *value = typed_like(value, typed).map_err(|wanted| {
            Error::invalid(format!("{name} cannot be {typed:?}"))
                .hint(format!("it takes {wanted}, since [params] has {name} = {value}"))
        })?;
    }
    Ok(params)
}

fn declared(item: Item) -> Result<(String, Value)> {
    if Folder::ALL.iter().any(|folder| folder.placeholder() == item.key) {
        let cause = format!("the name {:?} is kept for the folder {{{}}}", item.key, item.key);
        return Err(item.place.refuse(cause, "rename the parameter"));
    }
    Ok((item.key.to_owned(), item.scalar()?))
}

/// The error says what is wanted.
fn typed_like(declared: &Value, typed: &str) -> Result<Value, &'static str> {
    let trimmed = typed.trim();
    match declared {
        Value::Text(_) => Ok(Value::from(typed)),
        Value::Bool(_) => trimmed.to_lowercase().parse().map(Value::Bool).or(Err("true or false")),
        Value::Int(_) => trimmed.parse().map(Value::Int).or(Err("an integer")),
        Value::Float(_) => {
            trimmed.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::Float).ok_or("a number")
        }
    }
}
