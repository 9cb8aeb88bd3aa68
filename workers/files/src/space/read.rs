//! Reads parameters from TOML.

use std::collections::BTreeMap;

use graven_values::{Error, Parameter, Range, Result, Space, Value};

use crate::document::Place;
use crate::item::{Item, Table};

const KEYS: &[&str] = &["min", "max", "log", "step", "type", "choices", "ordered", "when"];
const CHOICE_KEYS: &[&str] = &["choices", "ordered"];
const EXAMPLE: &str = "write it like { min = 1, max = 9, step = 2 } or { choices = [\"a\", \"b\"] }, and let \
                       `when` name values that the other parameter can have";

pub(crate) struct Written<'d> {
    pub parameter: Parameter,
    pub place: Place<'d>,
}

/// Each entry of the table is a parameter.
pub(crate) fn parameters<'d>(table: &Table<'d>) -> Result<Vec<Written<'d>>> {
    table.items.iter().map(|item| Ok(Written { parameter: parameter(*item)?, place: item.place })).collect()
}

/// The space of these parameters. `start` is blamed if there are none.
pub(crate) fn assemble(written: &[Written], start: Place) -> Result<Space> {
    if written.is_empty() {
        return Err(start.refuse(
            "there is no parameter to tune",
            "under [space], add a line such as lr = { min = 1e-5, max = 1e-1, log = true }",
        ));
    }
    Space::new(written.iter().map(|one| one.parameter.clone()).collect()).map_err(|fault| {
        let culprit = written.iter().rfind(|one| one.parameter.name == fault.parameter);
        let mut error = Error::from(fault);
        error.hint.get_or_insert_with(|| EXAMPLE.to_owned());
        culprit.map_or(start, |one| one.place).mark(error)
    })
}

pub(super) fn parameter(item: Item) -> Result<Parameter> {
    let Some(table) = item.as_table() else {
        return Ok(Parameter::new(item.key, Range::Choice { choices: values(item)?, ordered: false }));
    };
    check_keys(&table, item.key)?;
    let range = match table.get("choices") {
        Some(choices) => choice(&table, choices)?,
        None => bounds(&table)?,
    };
    let when = table.read("when", conditions)?.unwrap_or_default();
    Ok(Parameter { name: item.key.to_owned(), range, when })
}

fn check_keys(table: &Table, name: &str) -> Result<()> {
    let is_parameter = |inner: Table| inner.get("min").or(inner.get("choices")).is_some();
    table.only_or(KEYS, |stray| {
        if stray.as_table().is_some_and(is_parameter) {
            return Some(format!("put a name that has a dot in quotes: \"{name}.{}\"", stray.key));
        }
        // Other tuners' words for the bounds, of which the nearest key would be `log`.
        ["low", "high", "lower", "upper"]
            .contains(&stray.key)
            .then(|| "the bounds are `min` and `max`".to_owned())
    })
}

fn values(item: Item) -> Result<Vec<Value>> {
    item.one_or_more()?.into_iter().map(Item::scalar).collect()
}

fn conditions(item: Item) -> Result<BTreeMap<String, Vec<Value>>> {
    let table = item.table("{ optimizer = \"sgd\" }")?;
    table.items.iter().map(|parent| Ok((parent.key.to_owned(), values(*parent)?))).collect()
}

fn choice(table: &Table, choices: Item) -> Result<Range> {
    if let Some(extra) =
        table.items.iter().find(|item| item.key != "when" && !CHOICE_KEYS.contains(&item.key))
    {
        return Err(extra
            .place
            .refuse(format!("`{}` does not go with `choices`", extra.key), "drop one of them"));
    }
    if choices.as_list().is_none() {
        return Err(choices.is_not("a list", "write it like choices = [\"adam\", \"sgd\"]"));
    }
    Ok(Range::Choice {
        choices: values(choices)?,
        ordered: table.read("ordered", Item::flag)?.unwrap_or(false),
    })
}

fn bounds(table: &Table) -> Result<Range> {
    if let Some(ordered) = table.get("ordered") {
        return Err(ordered.place.refuse("`ordered` needs `choices`", "list the choices, or drop `ordered`"));
    }
    let (min, max, step) = (table.need("min", "1")?, table.need("max", "100")?, table.get("step"));
    let log = table.read("log", Item::flag)?.unwrap_or(false);
    let integers = match table.read("type", |kind| kind.word(&["int", "float"]))? {
        Some(kind) => kind == "int",
        // Whoever writes -5 to 5 may well mean floats, and trying just 11 values would go unnoticed.
        None => step.is_some() && [min, max].into_iter().chain(step).all(Item::is_integer),
    };
    Ok(if integers {
        let step = step.map_or(Ok(1), Item::integer)?;
        Range::Int { min: min.integer()?, max: max.integer()?, log, step }
    } else {
        Range::Float {
            min: min.number()?,
            max: max.number()?,
            log,
            step: step.map(Item::number).transpose()?,
        }
    })
}
