//! The `NAME=NUMBER` pairs of one report. It is read whole or refused whole.

use graven_domain::metric::check_key;

use super::{number, shorten};

pub struct Report<'a> {
    pub step: Option<i64>,
    pub values: Vec<(&'a str, f64)>,
}

pub fn parse(text: &str) -> Result<Report<'_>, String> {
    let mut report = Report { step: None, values: Vec::new() };
    let mut rest = text.trim_start_matches(separates);
    loop {
        let (key, after) = split_key(rest)?;
        let (word, after) = after.split_at(value_end(after));
        if after.strip_prefix(',').is_some_and(|after| after.starts_with(|c: char| c.is_ascii_digit())) {
            return Err(format!(
                "{key} has a comma in its number; print it as in 1234.5, with a decimal point"
            ));
        }
        let value = number::parse(word).ok_or_else(|| match word {
            "" => format!("{key} has no value"),
            _ => format!("{key} is {:?}, which is not a plain number", shorten(word)),
        })?;
        if !key.eq_ignore_ascii_case("step") {
            report.values.push((key, value));
        } else if report.step.replace(step(word, value)?).is_some() {
            return Err("step is given twice".to_owned());
        }
        rest = after.trim_start_matches(separates);
        if rest.is_empty() {
            return check_unique(&report.values).map(|()| report);
        }
    }
}

pub fn separates(c: char) -> bool {
    c.is_whitespace() || matches!(c, ',' | ';' | '|')
}

/// The name, and what follows its `=`.
fn split_key(text: &str) -> Result<(&str, &str), String> {
    let (key, after) = text.split_at(text.find(|c| c == '=' || separates(c)).unwrap_or(text.len()));
    let Some(after) = after.trim_start().strip_prefix('=') else {
        return Err(format!(
            "expected NAME=NUMBER, with no space in the name, but found {:?}",
            shorten(text)
        ));
    };
    check_key(key).map_err(|error| error.message)?;
    Ok((key, after.trim_start()))
}

/// The first separator outside brackets.
fn value_end(text: &str) -> usize {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        depth <= 0 && separates(c)
    });
    end.unwrap_or(text.len())
}

/// R prints 100000 as `1e+05`.
fn step(word: &str, value: f64) -> Result<i64, String> {
    let exact = value.fract() == 0.0 && value.abs() <= (1u64 << f64::MANTISSA_DIGITS) as f64;
    (word.parse().ok().or(exact.then_some(value as i64)))
        .ok_or_else(|| format!("step must be a whole number, not {}", shorten(word)))
}

fn check_unique(values: &[(&str, f64)]) -> Result<(), String> {
    let mut keys: Vec<&str> = values.iter().map(|(key, _)| *key).collect();
    keys.sort_unstable();
    match keys.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(format!("{} is given twice", pair[0])),
        None => Ok(()),
    }
}
