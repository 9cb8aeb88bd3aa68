//! The sections of a LightGBM model's text, each of `key=value` lines.

use std::collections::HashMap;
use std::str::FromStr;

use graven_values::{Error, Result};

use crate::manifest::Manifest;

#[derive(Default)]
pub struct Section<'a>(HashMap<&'a str, &'a str>);

pub struct Text<'a> {
    pub header: Section<'a>,
    pub trees: Vec<Section<'a>>,
    /// The lines after the trees.
    rest: Vec<&'a str>,
}

fn lines(text: &str) -> std::str::Lines<'_> {
    text.trim_start_matches('\u{feff}').lines()
}

impl<'a> Text<'a> {
    pub fn begins(start: &str) -> bool {
        let mut lines = lines(start);
        lines.next() == Some("tree") && lines.next().is_some_and(|line| line.starts_with("version="))
    }

    pub fn split(text: &'a str) -> Result<Self> {
        let all: Vec<_> = lines(text).collect();
        let end = all.iter().position(|line| *line == "end of trees");
        let (body, rest) = all.split_at(end.ok_or_else(|| damaged("it is cut short"))?);
        if rest.contains(&"parameters:") && !rest.contains(&"end of parameters") {
            return Err(damaged("it is cut short"));
        }
        let mut sections = body.split(|line| line.starts_with("Tree=")).map(|lines| {
            Section(lines.iter().map(|line| line.split_once('=').unwrap_or((line, ""))).collect())
        });
        let header = sections.next().unwrap_or_default();
        let version: String = header.one("version")?;
        if !matches!(version.as_str(), "v2" | "v3" | "v4") {
            return Err(unsupported(&format!("the format {version:?}")));
        }
        let text = Self { header, trees: sections.collect(), rest: rest.to_vec() };
        if text.header.list::<usize>("tree_sizes").is_ok_and(|sizes| sizes.len() != text.trees.len()) {
            return Err(damaged("it lacks a tree"));
        }
        if text.rest.contains(&"parser:") {
            return Err(unsupported("a parser of its own"));
        }
        Ok(text)
    }

    /// What follows this prefix on a line after the trees.
    pub fn after(&self, prefix: &str) -> Option<&'a str> {
        self.rest.iter().rev().find_map(|line| line.strip_prefix(prefix))
    }
}

impl Section<'_> {
    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn list<T: FromStr>(&self, key: &str) -> Result<Vec<T>> {
        let line = self.0.get(key).ok_or_else(|| damaged(&format!("it lacks a line {key}")))?;
        let words = line.split(' ').filter(|word| !word.is_empty());
        words.map(|word| word.parse().map_err(|_| damaged(&format!("a line {key} holds {word:?}")))).collect()
    }

    pub fn exactly<T: FromStr>(&self, key: &str, count: usize) -> Result<Vec<T>> {
        match self.list(key)? {
            values if values.len() == count => Ok(values),
            values => Err(damaged(&format!("a line {key} has {} values, not {count}", values.len()))),
        }
    }

    pub fn one<T: FromStr>(&self, key: &str) -> Result<T> {
        Ok(self.exactly(key, 1)?.remove(0))
    }
}

pub fn damaged(why: &str) -> Error {
    Error::invalid(format!("the LightGBM model is damaged: {why}")).hint("save it again with `save_model`")
}

pub fn unsupported(what: &str) -> Error {
    Error::invalid(format!("graven cannot run a LightGBM model with {what}"))
        .hint(format!("put a {} with a `command` that calls LightGBM in its folder", Manifest::FILE))
}
