//! `graven query`

use graven_values::{Code, OrFail, Result};
use serde_json::{Map, Value, json};

use super::Answer;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// Such as '{ models { nodes { key } } }'
    graphql: String,
    /// The request's variables, as a JSON object
    #[arg(long, default_value = "{}", value_name = "JSON")]
    variables: String,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let data = context.client()?.graphql(&self.graphql, variables(&self.variables)?)?;
        context.output.show(&json!({"data": data}), |answer| format!("{answer:#}"))
    }
}

pub fn variables(text: &str) -> Result<Value> {
    let object = serde_json::from_str::<Map<String, Value>>(text);
    object.map(Value::from).or_fail(Code::InvalidInput, "--variables is not a JSON object")
}
