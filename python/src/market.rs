//! Publishing, finding and reusing learnwares.

use std::path::PathBuf;

use graven_client::Client;
use graven_client::market::Wanted;
use graven_models::Trust;
use graven_table::Table;
use graven_values::{IslandId, LearnwareId, Name, Result};
use graven_workers::market::publish::{self, Lineage, Offered};
use graven_workers::market::{Recipe, Spec, reuse, search, tag_list, with_market_settings};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use crate::call::{Plain, answer};
use crate::connection::Connection;
use crate::frame::Given;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(market_publish, module)?)?;
    module.add_function(wrap_pyfunction!(market_search, module)?)?;
    module.add_function(wrap_pyfunction!(market_reuse, module)?)
}

/// The work gets the home, the market, and the market's URL if it is someone else's.
fn at_market<'py, T: Serialize + Send + 'static>(
    py: Python<'py>,
    at: &Connection,
    url: Option<String>,
    work: impl FnOnce(&Client, &Client, Option<String>) -> Result<T> + Send + 'static,
) -> PyResult<Bound<'py, PyAny>> {
    let opened = at.opened();
    answer(py, move |stop| {
        let home = opened.caught_up()?.until(stop.0.clone());
        match opened.place.other_market(url)? {
            Some((url, market)) => {
                work(&home, &market.until(stop.0.clone()), Some(url)).map_err(with_market_settings)
            }
            None => work(&home, &home, None),
        }
    })
}

#[derive(Deserialize)]
struct Sketching {
    kind: Option<String>,
    ignore: Vec<String>,
    spec: Option<PathBuf>,
}

impl Sketching {
    fn recipe(&self, data: Option<(&Given, &Table)>) -> Result<Recipe> {
        let kind = self.kind.as_deref().map(|name| graven::choice(name, "kind of sketch")).transpose()?;
        let images = data.and_then(|(given, table)| Recipe::images_beside(given.path()?, table));
        Ok(Recipe {
            kind: kind.unwrap_or_default(),
            ignore: self.ignore.clone(),
            images,
            threads: graven::cores(),
        })
    }

    fn given(&self) -> Result<Option<Vec<u8>>> {
        self.spec.as_deref().map(graven::read).transpose()
    }
}

#[derive(Deserialize)]
struct Publishing {
    model: String,
    is_path: bool,
    target: Option<String>,
    tags: Vec<String>,
    description: String,
    island: Option<IslandId>,
    new: bool,
    replaces: Option<LearnwareId>,
    sketching: Sketching,
    commands: bool,
}

#[pyfunction]
fn market_publish<'py>(
    py: Python<'py>,
    at: &Connection,
    url: Option<String>,
    data: Given,
    validation: Option<Given>,
    asked: Plain<Publishing>,
) -> PyResult<Bound<'py, PyAny>> {
    at_market(py, at, url, move |home, market, _| {
        let (asked, table) = (asked.0, data.table()?);
        let request = publish::Request {
            model: match asked.is_path {
                true => Offered::Path(asked.model.into()),
                false => Offered::Registered(Box::new(home.model(&asked.model.parse()?)?)),
            },
            recipe: asked.sketching.recipe(Some((&data, &table)))?,
            data: table,
            validation: validation.as_ref().map(Given::table).transpose()?,
            target: asked.target,
            tags: tag_list(&asked.tags),
            description: asked.description,
            island: asked.island,
            lineage: asked
                .replaces
                .map_or(if asked.new { Lineage::New } else { Lineage::ByName }, Lineage::Replaces),
            sketch: asked.sketching.given()?,
            trust: Trust { commands: asked.commands },
            threads: graven::cores(),
        };
        publish::publish(home, market, &request)
    })
}

#[derive(Deserialize)]
struct Searching {
    text: String,
    tags: Vec<String>,
    target: Option<String>,
    share_spec: bool,
    sketching: Sketching,
    island: Option<IslandId>,
    n: u32,
    commands: bool,
}

#[pyfunction]
fn market_search<'py>(
    py: Python<'py>,
    at: &Connection,
    url: Option<String>,
    data: Option<Given>,
    asked: Plain<Searching>,
) -> PyResult<Bound<'py, PyAny>> {
    at_market(py, at, url, move |_, market, _| {
        let Searching { text, tags, target, share_spec, sketching, island, n, commands } = asked.0;
        let table = data.as_ref().map(Given::table).transpose()?;
        let shared = match sketching.given()? {
            Some(json) => Some(Spec::Given(json)),
            None if share_spec => Some(Spec::Built(sketching.recipe(data.as_ref().zip(table.as_ref()))?)),
            None => None,
        };
        let (wanted, trust) = (Wanted { text, tags: tag_list(&tags) }, Trust { commands });
        let threads = graven::cores();
        search::search(
            market,
            &search::Request { wanted, data: table, target, shared, island, n, trust, threads },
        )
    })
}

#[derive(Deserialize)]
struct Reusing {
    learnwares: Vec<(LearnwareId, Option<f64>)>,
    target: Option<String>,
    method: Option<String>,
    name: Option<Name>,
    seed: u64,
    commands: bool,
}

#[pyfunction]
fn market_reuse<'py>(
    py: Python<'py>,
    at: &Connection,
    url: Option<String>,
    data: Option<Given>,
    asked: Plain<Reusing>,
) -> PyResult<Bound<'py, PyAny>> {
    at_market(py, at, url, move |home, market, url| {
        let Reusing { learnwares, target, method, name, seed, commands } = asked.0;
        let request = reuse::Request {
            learnwares,
            data: data.as_ref().map(Given::table).transpose()?,
            target,
            method: method.as_deref().map(str::parse).transpose()?,
            name,
            market: url,
            trust: Trust { commands },
            threads: graven::cores(),
            seed,
        };
        reuse::reuse(home, market, &request)
    })
}
