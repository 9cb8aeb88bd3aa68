//! Named spaces.

use graven_values::{Name, Parameter, Params, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Client;
use crate::wire::PAGE_INFO;

pub(crate) const FIELDS: &str = "{ name version parameters reason created combinations { name params } }";

#[derive(Serialize, Deserialize)]
pub struct Space {
    pub name: Name,
    pub version: u32,
    pub parameters: graven_values::Space,
    pub reason: String,
    pub created: Timestamp,
    pub combinations: Vec<Combination>,
}

#[derive(Serialize, Deserialize)]
pub struct Combination {
    pub name: Name,
    pub params: Params,
}

#[derive(Default, PartialEq, Serialize)]
pub struct SpaceEdit {
    pub set: Vec<Parameter>,
    pub remove: Vec<String>,
}

impl Space {
    pub fn key(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }
}

impl Client {
    /// `key` is NAME@VERSION, or NAME for the newest.
    pub fn space(&self, key: &str) -> Result<Space> {
        self.ask(
            &format!("query($key: String!) {{ space(key: $key) {FIELDS} }}"),
            json!({"key": key}),
            "/space",
        )
    }

    pub fn spaces(&self, name: Option<&Name>) -> Result<Vec<Space>> {
        let query = format!(
            "query($name: String, $first: Int, $after: String) {{
                spaces(name: $name, first: $first, after: $after) {{ {PAGE_INFO} nodes {FIELDS} }} }}"
        );
        self.all(&query, json!({"name": name}), "/spaces")
    }

    pub fn define_space(&self, name: &Name, space: &graven_values::Space) -> Result<Space> {
        let arguments = [("name", "String!", json!(name)), ("parameters", "JSON!", json!(space))];
        self.write("defineSpace", arguments, &format!("{{ space {FIELDS} }}"), "/space")
    }

    pub fn edit_space(&self, name: &Name, edit: &SpaceEdit) -> Result<Space> {
        let arguments = [("name", "String!", json!(name)), ("edit", "SpaceEdit!", json!(edit))];
        self.write("editSpace", arguments, &format!("{{ space {FIELDS} }}"), "/space")
    }

    pub fn save_combination(&self, space: &str, name: &Name, params: &Params) -> Result<Space> {
        let arguments = [
            ("space", "String!", json!(space)),
            ("name", "String!", json!(name)),
            ("params", "JSON!", json!(params)),
        ];
        self.write("saveCombination", arguments, &format!("{{ space {FIELDS} }}"), "/space")
    }
}
