//! Making a registered model of learnwares.

use std::collections::BTreeMap;
use std::path::Path;

use graven_client::Client;
use graven_client::market::{Island, Learnware};
use graven_client::model::NewModel;
use graven_domain::metric::Metrics;
use graven_models::Trust;
use graven_models::reuse::{self, Member, Method};
use graven_table::Table;
use graven_values::{Error, Hash, LearnwareId, Name, Real, Result, Value};
use serde::Serialize;

use super::search::Part;
use super::{fetch, spec};
use crate::scratch::{self, Scratch};

#[derive(Default)]
pub struct Request {
    pub learnwares: Vec<(LearnwareId, Option<f64>)>,
    pub data: Option<Table>,
    pub target: Option<String>,
    pub method: Option<Method>,
    pub name: Option<Name>,
    /// The URL of the market, unless it is the user's own.
    pub market: Option<String>,
    pub trust: Trust,
    pub threads: usize,
    pub seed: u64,
}

#[derive(Serialize)]
pub struct Reused {
    /// NAME@VERSION.
    pub model: String,
    pub method: Method,
    /// The cross-validated error of each method that was tried.
    pub tried: BTreeMap<String, Real>,
    pub mixture: Vec<Part>,
    pub metrics: Metrics,
    pub notes: Vec<String>,
}

/// The model is registered at `home`. The market learns only which learnwares were fetched.
pub fn reuse(home: &Client, market: &Client, request: &Request) -> Result<Reused> {
    let listed = request.listed(market)?;
    let shared = listed
        .first()
        .and_then(|first| first.island.filter(|_| listed.iter().all(|one| one.island == first.island)));
    let island = shared.map(|id| market.island(id)).transpose()?;
    let labelled = request.labelled(island.as_ref())?;
    let scratch = Scratch::new()?;
    let members = request.members(market, &listed, scratch.path())?;
    let folder = scratch.path().join("model");
    scratch::make(&folder)?;
    let Request { method, trust, threads, seed, .. } = *request;
    let island = island.map(|island| (island.layout, island.scale.0));
    let made =
        reuse::reuse(&reuse::Request { members, island, labelled, method, trust, threads, seed }, &folder)?;

    let ids = request.learnwares.iter().map(|(id, _)| *id);
    let reuses = ids.clone().map(|id| id.to_string()).collect::<Vec<_>>().join(",");
    let by_content = || Name::from_lossy(&format!("reused-{}", Hash::of(reuses.as_bytes()).short()));
    let name = request.name.clone().unwrap_or_else(by_content);
    let source = request.market.clone().unwrap_or_else(|| "own".to_owned());
    let metadata = [("reuses", reuses), ("market", source), ("method", made.method.to_string())];
    let model = NewModel {
        files: home.store_folder(&folder)?,
        metrics: made.metrics.clone(),
        metadata: metadata.into_iter().map(|(key, text)| (key.to_owned(), Value::Text(text))).collect(),
        tags: Vec::new(),
        run: None,
        data: None,
    };
    let newer =
        |one: &Learnware| Some(format!("{} has a newer version, {}", one.learnware, one.replaced_by?));
    Ok(Reused {
        model: home.add_model(&name, &model)?.to_string(),
        method: made.method,
        tried: made.tried.into_iter().map(|(method, error)| (method.to_string(), Real(error))).collect(),
        mixture: ids.zip(made.weights).map(|(learnware, weight)| Part { learnware, weight }).collect(),
        metrics: made.metrics,
        notes: made.notes.into_iter().chain(listed.iter().filter_map(newer)).collect(),
    })
}

impl Request {
    fn listed(&self, market: &Client) -> Result<Vec<Learnware>> {
        let listed = |(at, (id, _)): (usize, &(LearnwareId, _))| {
            if self.learnwares[..at].iter().any(|(earlier, _)| earlier == id) {
                return Err(Error::invalid(format!("learnware {id} is named twice")));
            }
            market.learnware(*id)
        };
        self.learnwares.iter().enumerate().map(listed).collect()
    }

    fn labelled(&self, island: Option<&Island>) -> Result<Option<(&Table, &str)>> {
        let Some(table) = &self.data else { return Ok(None) };
        let target = match island {
            Some(island) => spec::labels(table, self.target.as_deref(), island)?,
            None => self.target.as_deref(),
        };
        let unknown = || {
            Error::invalid(format!("no column of {} is known to hold the labels", table.name()))
                .hint("name it with --target, or leave out --data")
        };
        Ok(Some((table, target.ok_or_else(unknown)?)))
    }

    fn members(&self, market: &Client, listed: &[Learnware], scratch: &Path) -> Result<Vec<Member>> {
        let member = |(&(id, weight), listed)| {
            let folder = scratch.join(format!("{id}"));
            fetch(market, id, listed, &folder)?;
            Ok(Member { name: format!("{id}"), folder, weight, sketch: Some(market.sketch(id)?.0) })
        };
        self.learnwares.iter().zip(listed).map(member).collect()
    }
}
