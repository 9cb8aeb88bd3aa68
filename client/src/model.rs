//! The model repository.

use graven_domain::job::Source;
use graven_domain::metric::Metrics;
use graven_domain::model::{DataVersion, Description, TableFacts};
use graven_domain::protection::Rule;
use graven_domain::reference::ModelRef;
use graven_values::{ExecutionId, Hash, Name, Params, Result, RunId, Stored};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::client::Argument;
use crate::wire::{self, FILES, PAGE_INFO};
use crate::{Client, Search};

#[derive(Serialize, Deserialize)]
pub struct Model {
    /// NAME@VERSION.
    pub model: String,
    pub name: Name,
    pub version: u32,
    pub created: Timestamp,
    pub metrics: Metrics,
    pub metadata: Params,
    pub tags: Vec<Name>,
    pub aliases: Vec<Name>,
    #[serde(deserialize_with = "wire::key")]
    pub run: Option<RunId>,
    pub source: Option<Source>,
    pub warm_start: Option<String>,
    pub table: Option<TableFacts>,
    pub files: Stored,
    pub derived_from: Option<Stored>,
    pub trained_on: Option<DataVersion>,
    pub merged_as: Option<Hash>,
    #[serde(deserialize_with = "wire::key")]
    pub study: Option<Name>,
    #[serde(deserialize_with = "wire::key")]
    pub execution: Option<ExecutionId>,
}

#[derive(Serialize, Deserialize)]
pub struct AliasMove {
    pub alias: Name,
    pub from: Option<u32>,
    pub to: Option<u32>,
    pub reason: Option<String>,
    pub time: Timestamp,
    pub actor: String,
}

#[derive(Default, Serialize)]
pub struct ModelFilter {
    pub name: Option<Name>,
    /// Each word must be in the name, a tag, an alias or the metadata.
    pub text: String,
    pub tags: Vec<Name>,
}

#[derive(Serialize)]
pub struct NewModel {
    pub files: Stored,
    pub metrics: Metrics,
    pub metadata: Params,
    pub tags: Vec<Name>,
    /// The script's run that made it.
    pub run: Option<graven_values::RunId>,
    /// The dataset version that it was trained on.
    pub data: Option<String>,
}

fn keyed(model: &ModelRef) -> Argument {
    ("model", "String!", json!(model.to_string()))
}

pub(crate) fn fields() -> String {
    format!(
        "{{ model: key name version created metrics table {{ hash target task metric columns }} files {FILES}
            derived_from: derivedFrom {FILES} trained_on: trainedOn {{ dataset commit tree {FILES} }}
            merged_as: mergedAs study {{ key: name }} execution {{ key }} metadata tags aliases run {{ key }}
            source {{ tree {FILES} commit edited }} warm_start: warmStart }}"
    )
}

impl Client {
    pub fn model(&self, wanted: &ModelRef) -> Result<Model> {
        let query = format!("query($key: String!) {{ model(key: $key) {} }}", fields());
        self.ask(&query, json!({"key": wanted.to_string()}), "/model")
    }

    pub fn models(&self, filter: &ModelFilter, search: &Search) -> Result<Vec<Model>> {
        let query = format!(
            "query($filter: ModelFilter, $search: Search, $reverse: Boolean!, $first: Int, $after: String) {{
                models(filter: $filter, search: $search, reverse: $reverse, first: $first, after: $after) {{ {PAGE_INFO} nodes {} }} }}",
            fields()
        );
        self.search(&query, json!(filter), search, "/models")
    }

    pub fn alias_history(&self, model: &ModelRef) -> Result<Vec<AliasMove>> {
        let query =
            "query($key: String!) { model(key: $key) { aliasHistory { alias from to reason time actor } } }";
        self.ask(query, json!({"key": model.to_string()}), "/model/aliasHistory")
    }

    /// Returns its NAME@VERSION.
    pub fn add_model(&self, name: &Name, model: &NewModel) -> Result<ModelRef> {
        let arguments = [("name", "String!", json!(name)), ("model", "ModelInput!", json!(model))];
        self.write::<String>("addModel", arguments, "{ key }", "/key")?.parse()
    }

    pub fn move_alias(
        &self,
        model: &ModelRef,
        alias: &Name,
        remove: bool,
        reason: Option<&str>,
    ) -> Result<()> {
        let arguments =
            [keyed(model), ("alias", "String!", json!(alias)), ("reason", "String", json!(reason))];
        self.tell(if remove { "removeAlias" } else { "setAlias" }, arguments)
    }

    /// Returns the NAME@VERSION that the alias now names.
    pub fn deploy(&self, model: &ModelRef, alias: &Name, reason: Option<&str>) -> Result<ModelRef> {
        self.serve_as("deployModel", keyed(model), alias, reason)
    }

    /// Returns the NAME@VERSION that the alias now names.
    pub fn roll_back(&self, name: &Name, alias: &Name, reason: Option<&str>) -> Result<ModelRef> {
        self.serve_as("rollBackModel", ("name", "String!", json!(name)), alias, reason)
    }

    fn serve_as(
        &self,
        mutation: &str,
        model: Argument,
        alias: &Name,
        reason: Option<&str>,
    ) -> Result<ModelRef> {
        let arguments = [model, ("alias", "String!", json!(alias)), ("reason", "String", json!(reason))];
        self.write::<String>(mutation, arguments, "{ key }", "/key")?.parse()
    }

    pub fn protect_alias(&self, Rule { model, alias }: &Rule, on: bool) -> Result<()> {
        let arguments = [
            ("model", "String", json!(model)),
            ("alias", "String!", json!(alias)),
            ("on", "Boolean!", json!(on)),
        ];
        self.tell("protectAlias", arguments)
    }

    pub fn protected_aliases(&self) -> Result<Vec<Rule>> {
        self.ask("{ protectedAliases { model alias } }", json!({}), "/protectedAliases")
    }

    pub fn describe_model(&self, model: &ModelRef, change: &Description) -> Result<()> {
        let change = json!({"addTags": change.add_tags, "removeTags": change.remove_tags, "metadata": change.metadata});
        self.tell("describeModel", [keyed(model), ("change", "Description!", change)])
    }
}
