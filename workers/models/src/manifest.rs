//! `predict.toml`: what a model's own files do not say.

use std::fs;
use std::path::Path;

use graven_table::{Column, Table};
use graven_values::{Code, Error, OrFail, Result};
use serde::{Deserialize, Deserializer, Serialize};

use crate::layout::{cannot, read};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// In the order in which the model takes them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    pub target: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "names")]
    pub classes: Vec<String>,
    /// The command's time limit.
    pub seconds: Option<u32>,
}

impl Manifest {
    pub const FILE: &str = "predict.toml";

    /// An empty one if the folder has none.
    pub fn read(folder: &Path) -> Result<Self> {
        let file = folder.join(Self::FILE);
        if !file.exists() {
            return Ok(Self::default());
        }
        toml::from_slice(&read(&file)?).map_err(|cause| {
            Error::invalid(format!("{} is not valid: {}", Self::FILE, cause.to_string().trim_end()))
                .hint(r#"write it like this: command = ["python3", "predict.py", "{input}", "{output}"]"#)
        })
    }

    pub fn target_in<'t>(&self, table: &'t Table) -> Option<&'t Column> {
        table.column(self.target.as_ref()?).ok()
    }

    pub fn all_but_target<'t>(&self, table: &'t Table) -> Vec<&'t Column> {
        let target = self.target_in(table).map(Column::name);
        table.columns().iter().filter(|column| Some(column.name()) != target).collect()
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let file = folder.join(Self::FILE);
        let text = toml::to_string(self).or_fail(Code::Internal, cannot("write", &file))?;
        fs::write(&file, text).or_fail(Code::Unavailable, cannot("write", &file))
    }
}

/// `[0, 1]` is as good as `["0", "1"]`.
fn names<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let name = |value: toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(Vec::deserialize(from)?.into_iter().map(name).collect())
}
