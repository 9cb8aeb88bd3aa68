//! Argument lists in which `{NAME}` stands for a value.

use std::collections::BTreeMap;

use graven_values::Error;

/// The text of each placeholder, or `None` for one that does not apply.
pub(crate) type Fillings<'a> = BTreeMap<&'a str, Option<String>>;

/// Replaces placeholders in one pass, so that nothing in a value is read as one. An option whose
/// whole value does not apply is left out.
pub(crate) fn fill(template: &[String], fillings: &Fillings) -> Vec<String> {
    let absent = |name| matches!(fillings.get(name), Some(None));
    let mut filled = Vec::with_capacity(template.len());
    let mut after_flag = false;
    for argument in template {
        if after_flag && placeholder(argument).is_some_and(absent) {
            filled.pop();
        } else if !option_value(argument).and_then(placeholder).is_some_and(absent) {
            filled.push(fill_argument(argument, fillings));
        }
        after_flag = is_flag(argument);
    }
    filled
}

/// The first argument that can only have been meant as a placeholder but is none: its index, and why.
pub(crate) fn find_typo(template: &[String], fillings: &Fillings) -> Option<(usize, Error)> {
    template.iter().enumerate().find_map(|(index, argument)| {
        let name = placeholder(option_value(argument).unwrap_or(argument))?;
        let is_word = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c))
            && !name.contains("..");
        (is_word && !fillings.contains_key(name)).then(|| {
            let error =
                Error::invalid(format!("the command has {{{name}}}, which is not one of its parameters"));
            (index, error.hint("define it, or take it out").suggest(name, fillings.keys()))
        })
    })
}

/// Whether [`fill`] would put a value for `name` anywhere.
pub(crate) fn names(template: &[String], name: &str) -> bool {
    fill(template, &Fillings::from([(name, Some(String::new()))])) != template
}

fn fill_argument(argument: &str, fillings: &Fillings) -> String {
    let mut pieces = argument.split('{');
    let mut before = pieces.next().unwrap_or_default();
    let mut filled = before.to_owned();
    for piece in pieces {
        let found = piece.split_once('}').and_then(|(name, rest)| Some((fillings.get(name)?, rest)));
        match found {
            Some((text, rest)) if !before.ends_with('$') => {
                filled.extend([text.as_deref().unwrap_or(""), rest])
            }
            _ => filled.extend(["{", piece]),
        }
        before = piece;
    }
    filled
}

/// The `NAME` of `{NAME}`.
fn placeholder(text: &str) -> Option<&str> {
    text.strip_prefix('{')?.strip_suffix('}')
}

/// The `VALUE` of `--flag=VALUE`.
fn option_value(argument: &str) -> Option<&str> {
    argument.split_once('=').and_then(|(flag, value)| is_flag(flag).then_some(value))
}

/// `-f` or `--flag`, but not `--`, `-1` or an option that has its value already.
fn is_flag(argument: &str) -> bool {
    let name = argument.strip_prefix("--").or_else(|| argument.strip_prefix('-'));
    name.is_some_and(|name| {
        name.starts_with(char::is_alphabetic) && !name.contains(|c: char| c == '=' || c.is_whitespace())
    })
}
