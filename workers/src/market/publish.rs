//! Publishing a model. Every check that can be made here is, before anything is uploaded.

use std::path::PathBuf;

use graven_client::Client;
use graven_client::market::{Island, Publication, Published};
use graven_client::model::Model as Registered;
use graven_domain::market::Packed;
use graven_domain::market::island::{DEFAULT_THRESHOLD, check_threshold};
use graven_domain::market::learnware::Listing;
use graven_domain::metric::Metrics;
use graven_learners::Predictions;
use graven_models::Trust;
use graven_sketches::Sketch;
use graven_table::{Column, Table};
use graven_values::{Error, Hash, IslandId, Layout, LearnwareId, Name, Result};
use serde::Serialize;

use super::assess::{Assessment, Assessor};
use super::copy::{Copy, broken};
use super::islands::{self, Choice};
use super::points;
use super::spec::{Ground, Recipe};
use crate::scratch::Scratch;

pub enum Offered {
    Registered(Box<Registered>),
    /// An .onnx file, or a model's folder.
    Path(PathBuf),
}

/// Which learnware a new one replaces.
#[derive(Clone, Copy)]
pub enum Lineage {
    /// That of another version of the same registered model, if there is one.
    ByName,
    New,
    Replaces(LearnwareId),
}

pub struct Request {
    pub model: Offered,
    pub data: Table,
    pub validation: Option<Table>,
    pub target: Option<String>,
    pub tags: Vec<Name>,
    pub description: String,
    pub island: Option<IslandId>,
    pub lineage: Lineage,
    pub recipe: Recipe,
    /// The JSON of a sketch to send, in place of one that the recipe builds.
    pub sketch: Option<Vec<u8>>,
    pub trust: Trust,
    pub threads: usize,
}

#[derive(Serialize)]
pub struct Offer {
    pub learnware: LearnwareId,
    pub island: IslandId,
    pub model: String,
    pub version: u32,
    pub founded: bool,
    /// Where it founded an island, the nearest of the others.
    pub nearest: Option<IslandId>,
    pub replaced: Option<LearnwareId>,
    pub scores: Metrics,
    pub scored_rows: usize,
    pub held_out: bool,
    pub notes: Vec<String>,
}

/// Where a model belongs, and its sketch for that place.
struct Place {
    island: Option<Island>,
    nearest: Option<IslandId>,
    layout: Layout,
    sketch: Sketch,
}

impl Request {
    pub fn new(model: Offered, data: Table, threads: usize) -> Self {
        Self {
            model,
            data,
            validation: None,
            target: None,
            tags: Vec::new(),
            description: String::new(),
            island: None,
            lineage: Lineage::ByName,
            recipe: Recipe { threads, ..Recipe::default() },
            sketch: None,
            trust: Trust::default(),
            threads,
        }
    }

    fn registered(&self) -> Option<&Registered> {
        if let Offered::Registered(model) = &self.model { Some(model) } else { None }
    }

    /// No more of a path than its last part is told.
    fn name(&self) -> String {
        match &self.model {
            Offered::Registered(model) => model.model.clone(),
            Offered::Path(path) => {
                let path = path.canonicalize().unwrap_or_else(|_| path.clone());
                let name = if path.is_dir() { path.file_name() } else { path.file_stem() };
                Name::from_lossy(&name.unwrap_or_default().to_string_lossy()).to_string()
            }
        }
    }

    fn place(&self, market: &Client, needs: &[&str], target: &str, classifies: bool) -> Result<Place> {
        // A model has no use for a column that is constant here, but that tells its owner from others.
        let constant = self.data.columns().iter().filter(|column| column.categories().levels.len() == 1);
        let mut columns: Vec<_> = needs.iter().copied().chain(constant.map(Column::name)).collect();
        let mut shown = self.recipe.shown(&self.data, &columns, Some(target))?;
        let own = self.recipe.layout(&shown, target, classifies)?;
        let (island, nearest) = match self.island {
            Some(id) => (Some(islands::named_by_owner(market, id, &own, &shown)?), None),
            None => match islands::for_owner(market, &own, &shown, &self.tags)? {
                Choice::Fits(island) => (Some(*island), None),
                Choice::None { nearest } => (None, nearest.map(|island| island.island)),
            },
        };
        if let Some(island) = &island {
            let described =
                island.layout.features.iter().filter_map(|feature| self.data.column(&feature.name).ok());
            columns.extend(described.map(Column::name));
            shown = self.recipe.shown(&self.data, &columns, Some(target))?;
        }
        let ground = island.as_ref().map_or(Ground::New(&own), Ground::Island);
        let sketch = match &self.sketch {
            Some(json) => Sketch::from_json(json, ground.layout())?,
            None => self.recipe.build(&shown, Some(target), ground)?,
        };
        Ok(Place { layout: ground.layout().clone(), island, nearest, sketch })
    }

    fn check(&self, copy: &Copy, needs: &[&str], place: &Place, assessment: &Assessment) -> Result<()> {
        let points = points::table(&place.sketch, &place.layout, &self.data, needs)?;
        let fault = broken("it cannot predict on the sketch's points");
        let predictions = copy.predictor.predict(&points, self.threads).map_err(&fault)?;
        let classifies = matches!(predictions, Predictions::Classes { .. });
        if predictions.rows() != points.rows() || classifies != assessment.classifies {
            return Err(fault(Error::invalid("its answer has the wrong shape")));
        }
        match &place.island {
            Some(island) => check_threshold(&island.require, &assessment.scores),
            None => check_threshold(&[DEFAULT_THRESHOLD.parse()?], &assessment.scores),
        }
    }

    /// A path has none: two models that were saved as `model.onnx` are no versions of each other.
    fn line(&self, home: &Client) -> Result<Option<Hash>> {
        let Some(model) = self.registered().filter(|_| !matches!(self.lineage, Lineage::New)) else {
            return Ok(None);
        };
        let mut log = String::new();
        home.events(None, Some("log/origin"), 0, |events| {
            log.extend(events.iter().filter_map(|event| event.data["log"].as_str()));
            Ok(())
        })?;
        Ok(Some(Hash::of(format!("{log}/{}", model.name).as_bytes())))
    }
}

/// `home` has the owner's registered models, and may be the market itself.
pub fn publish(home: &Client, market: &Client, request: &Request) -> Result<Offer> {
    let scratch = Scratch::new()?;
    let copy = request.export(home, scratch.path())?;
    let needed = copy.predictor.needs();
    let (needs, target): (Vec<_>, _) = (needed.iter().map(String::as_str).collect(), copy.target.as_str());
    if needs.is_empty() {
        return Err(broken("it reads no column")(Error::invalid("it predicts the same for every row")));
    }
    let assessor = Assessor { home, request, copy: &copy.predictor, needs: &needs, target };
    let assessment = assessor.assess(request.registered())?;
    let place = request.place(market, &needs, target, assessment.classifies)?;
    request.check(&copy, &needs, &place, &assessment).map_err(|error| {
        let hints: Vec<_> = copy.notes.iter().chain(&error.hint).map(String::as_str).collect();
        Error { hint: (!hints.is_empty()).then(|| hints.join("; ")), ..error.clone() }
    })?;

    let listing = Listing {
        model: request.name(),
        line: request.line(home)?,
        description: request.description.clone(),
        tags: request.tags.iter().cloned().collect(),
        format: copy.predictor.format(),
        needs: needed,
        scores: assessment.scores,
        held_out: assessment.held_out,
        files: market.store_folder(&copy.folder)?,
    };
    let published = market.publish(&Publication {
        listing,
        sketch: Packed(place.sketch.encode()),
        island: place.island.as_ref().map(|island| island.island),
        layout: place.island.is_none().then_some(place.layout),
        replaces: if let Lineage::Replaces(earlier) = request.lineage { Some(earlier) } else { None },
    })?;
    Offer::new(published, place.nearest, assessment.rows, copy.notes)
}

impl Offer {
    fn new(
        published: Published,
        nearest: Option<IslandId>,
        scored_rows: usize,
        mut notes: Vec<String>,
    ) -> Result<Self> {
        let Published { learnware: listed, founded, replaced } = published;
        if !listed.held_out {
            notes.push(
                "the score may be too good, and the listing says so; --validation TABLE gives a fair one"
                    .to_owned(),
            );
        }
        Ok(Self {
            learnware: listed.learnware,
            island: listed.island.ok_or_else(|| Error::unavailable("the market named no island"))?,
            model: listed.model,
            version: listed.version,
            founded,
            nearest: nearest.filter(|_| founded),
            replaced,
            scores: listed.scores,
            scored_rows,
            held_out: listed.held_out,
            notes,
        })
    }
}
