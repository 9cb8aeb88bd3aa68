//! What a script says about its run besides metrics: parameters, tags and files.

use std::collections::BTreeMap;

use graven_values::{Error, Params, Result, Stored, Value};
use serde::{Deserialize, Serialize};

const MAX_KEY_BYTES: usize = 250;
const MAX_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 32;
const MAX_PATH_BYTES: usize = 1024;

/// Any JSON, by name.
pub type Tags = BTreeMap<String, serde_json::Value>;

/// Laid over what the run has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    #[serde(skip_serializing_if = "Params::is_empty")]
    pub params: Params,
    /// Parameters that a trial was offered, and never asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unused: Vec<String>,
    #[serde(skip_serializing_if = "Tags::is_empty")]
    pub tags: Tags,
}

/// A file or folder that is kept with a run. It replaces any other at its path, above it or below it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub path: String,
    /// Otherwise `files` holds one file, under the last part of `path`.
    pub folder: bool,
    pub files: Stored,
}

impl Description {
    pub fn changes_params(&self) -> bool {
        !(self.params.is_empty() && self.unused.is_empty())
    }

    pub fn apply(&self, params: &mut Params) {
        params.retain(|name, _| !self.unused.contains(name));
        params.extend(self.params.clone());
    }

    /// Returns the size of its JSON.
    pub fn check(&self) -> Result<usize> {
        if self.params.keys().chain(self.tags.keys()).any(|key| !(1..=MAX_KEY_BYTES).contains(&key.len())) {
            return Err(Error::invalid(format!(
                "the name of a parameter or tag must have 1 to {MAX_KEY_BYTES} bytes"
            )));
        }
        if self.params.values().any(|value| matches!(value, Value::Float(number) if !number.is_finite())) {
            return Err(Error::invalid("a parameter must be finite"));
        }
        if self.tags.values().any(|value| depth(value) > MAX_DEPTH) {
            return Err(Error::invalid(format!("a tag's value may be nested {MAX_DEPTH} deep")));
        }
        serde_json::to_vec(self).ok().map(|json| json.len()).filter(|bytes| *bytes <= MAX_BYTES).ok_or_else(
            || {
                Error::invalid("parameters and tags may take 1 MiB at a time")
                    .hint("store large content as a file")
            },
        )
    }
}

fn depth(value: &serde_json::Value) -> usize {
    match value {
        serde_json::Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        serde_json::Value::Object(items) => 1 + items.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

impl Attachment {
    pub fn check_path(path: &str) -> Result<()> {
        let is_name = |part: &str| !matches!(part, "" | "." | "..") && !part.contains(['\0', '\\']);
        if path.len() <= MAX_PATH_BYTES && path.split('/').all(is_name) {
            return Ok(());
        }
        let shown: String = path.chars().take(MAX_KEY_BYTES).collect();
        Err(Error::invalid(format!("{shown:?} is not a path within a run"))
            .hint("write it as plots/loss.png: relative, and with no \"..\""))
    }

    pub fn displaces(&self, other: &str) -> bool {
        let holds = |outer: &str, inner: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        holds(&self.path, other) || holds(other, &self.path)
    }
}
