//! Users' own operators. Each is a version in the model repository, so the log records who added what.

use std::sync::Arc;

use graven_client::model::{ModelFilter, NewModel};
use graven_client::{Client, Search};
use graven_learners::Options;
use graven_learners::operators::{Form, Operator, Own, Program, library, names_in};
use graven_models::Processes;
use graven_values::{Code, Error, Name, OrFail, Result, Space};
use serde::{Deserialize, Serialize};

const FILE: &str = "operator.json";
const TAG: &str = "operator";
const PREFIX: &str = "operator-";
/// Every model that uses the operator holds its files.
const MAX_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct Definition {
    pub takes: Form,
    pub space: Space,
    pub program: Program,
}

impl Definition {
    pub fn register(self, client: &Client, name: &Name) -> Result<Operator> {
        let bytes = serde_json::to_vec(&self).or_fail(Code::Internal, "cannot write JSON")?;
        if bytes.len() > MAX_BYTES {
            return Err(Error::invalid("the operator's files have more than 1 MiB")
                .hint("install the bulk of it where it runs, and give only the script that calls it"));
        }
        let operator = self.operator(name)?;
        let (files, tags) = (client.store_file(FILE, &bytes)?, vec![TAG.parse()?]);
        let (metrics, metadata) = Default::default();
        let model = NewModel { files, metrics, metadata, tags, run: None, data: None };
        client.add_model(&format!("{PREFIX}{name}").parse()?, &model).map(|_| operator)
    }

    fn operator(self, name: &str) -> Result<Operator> {
        let own = Own { runner: Processes::open(&self.program)?, program: Arc::new(self.program) };
        Operator::own(name, self.takes, self.space, own)
    }
}

/// `name` may end in `@VERSION` or `@ALIAS`. Nothing runs yet.
pub fn fetch(client: &Client, name: &str) -> Result<Option<Operator>> {
    let Ok(wanted) = format!("{PREFIX}{name}").parse() else { return Ok(None) };
    let bytes = match client.model(&wanted).and_then(|model| client.read_file(&model.files, FILE)) {
        Err(error) if error.code == Code::NotFound => return Ok(None),
        bytes => bytes?,
    };
    let definition: Definition = serde_json::from_slice(&bytes)
        .or_fail(Code::InvalidInput, format!("operator {name} is not valid"))?;
    definition.operator(name).map(Some)
}

/// The newest version of each.
pub fn registered(client: &Client) -> Result<Vec<Operator>> {
    let filter = ModelFilter { tags: vec![TAG.parse()?], ..ModelFilter::default() };
    let versions = client.models(&filter, &Search::default())?;
    let mut names: Vec<_> = versions.iter().filter_map(|model| model.name.strip_prefix(PREFIX)).collect();
    names.sort_unstable();
    names.dedup();
    names.into_iter().filter_map(|name| fetch(client, name).transpose()).collect()
}

/// Whether the options name any operator that is not built in.
pub fn are_named(options: &Options) -> bool {
    !foreign(options).is_empty()
}

/// Brings the operators that the options name. Naming one is the user's consent to run it.
pub fn bring(client: &Client, options: &mut Options) -> Result<()> {
    let fetched = foreign(options).into_iter().filter_map(|name| fetch(client, name).transpose());
    options.own = fetched.collect::<Result<_>>()?;
    Ok(())
}

fn foreign(options: &Options) -> std::collections::BTreeSet<&str> {
    let (known, listed) = (library(), options.operators.iter().map(String::as_str));
    let named = listed.chain(options.pipeline.iter().flat_map(|text| names_in(text))).map(str::trim);
    named.filter(|name| known.iter().all(|operator| operator.name != *name)).collect()
}
