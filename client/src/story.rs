//! How a model came to be, and what was built from data.

use graven_domain::reference::ModelRef;
use graven_domain::story::Story;
use graven_values::Result;
use serde_json::json;

use crate::Client;

impl Client {
    pub fn story(&self, model: &ModelRef) -> Result<Story> {
        let query = "query($model: String!) { story(model: $model) { tree positions } }";
        self.ask(query, json!({"model": model.to_string()}), "/story")
    }

    pub fn built_from(&self, version: &str) -> Result<Story> {
        let query = "query($version: String!) { builtFrom(version: $version) { tree positions } }";
        self.ask(query, json!({"version": version}), "/builtFrom")
    }
}
