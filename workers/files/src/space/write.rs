//! Writes parameters as TOML that reads back equal.

use graven_values::{Parameter, Range, Space, Value};
use toml_writer::{ToTomlKey, ToTomlValue, TomlStringBuilder};

/// A `[space]` table.
pub fn write_space(space: &Space) -> String {
    let line = |parameter: &Parameter| {
        format!("{} = {}\n", parameter.name.to_toml_key(), write_parameter(parameter))
    };
    format!("[space]\n{}", space.parameters().iter().map(line).collect::<String>())
}

/// The parameter's inline table, without its name.
pub fn write_parameter(parameter: &Parameter) -> String {
    let mut fields = range_fields(&parameter.range);
    if !parameter.when.is_empty() {
        let conditions = parameter.when.iter().map(|(parent, wanted)| match &wanted[..] {
            [one] => (parent.as_str(), value(one)),
            several => (parent.as_str(), list(several)),
        });
        fields.push(("when", table(conditions)));
    }
    table(fields)
}

fn range_fields(range: &Range) -> Vec<(&'static str, String)> {
    let set = |flag: bool| flag.then_some(Value::Bool(true));
    let (min, max, log, step, kind) = match *range {
        Range::Float { min, max, log, step } => (min.into(), max.into(), log, step.map(Value::Float), None),
        Range::Int { min, max, log, step } => {
            (min.into(), max.into(), log, (step != 1).then_some(Value::Int(step)), Some(Value::from("int")))
        }
        Range::Choice { ref choices, ordered } => {
            let ordered = set(ordered).map(|flag| ("ordered", value(&flag)));
            return [("choices", list(choices))].into_iter().chain(ordered).collect();
        }
    };
    let fields = [("min", Some(min)), ("max", Some(max)), ("log", set(log)), ("step", step), ("type", kind)];
    fields.into_iter().filter_map(|(key, field)| Some((key, value(&field?)))).collect()
}

fn table<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let fields: Vec<_> =
        fields.into_iter().map(|(key, text)| format!("{} = {text}", key.to_toml_key())).collect();
    format!("{{ {} }}", fields.join(", "))
}

fn list(values: &[Value]) -> String {
    format!("[{}]", values.iter().map(value).collect::<Vec<_>>().join(", "))
}

fn value(value: &Value) -> String {
    match value {
        Value::Text(text) => TomlStringBuilder::new(text).as_basic().to_toml_value(),
        other => other.to_string(),
    }
}
