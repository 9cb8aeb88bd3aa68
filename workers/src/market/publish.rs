//! Publishing a model. Every check that can be made here is, before anything is uploaded.

use std::path::{Path, PathBuf};

use graven_client::Client;
use graven_client::market::{Island, Publication, Published};
use graven_client::model::Model as Registered;
use graven_domain::market::Packed;
use graven_domain::market::island::{DEFAULT_THRESHOLD, check_threshold};
use graven_domain::market::learnware::{Format, Listing};
use graven_domain::metric::Metrics;
use graven_learners::Predictions;
use graven_models::{Hints, Predictor, Trust, export, format_of};
use graven_sketches::Sketch;
use graven_table::Table;
use graven_values::{Code, Error, Hash, IslandId, Layout, LearnwareId, Name, Result};
use serde::Serialize;

use super::assess::{Assessment, Assessor};
use super::islands::{self, Choice};
use super::points;
use super::spec::{Ground, Recipe, names};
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

/// The copy that is published.
struct Copy {
    folder: PathBuf,
    predictor: Predictor,
    target: String,
    notes: Vec<String>,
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

    fn export(&self, home: &Client, scratch: &Path) -> Result<Copy> {
        let source = match &self.model {
            Offered::Path(path) => path.clone(),
            Offered::Registered(model) => {
                home.restore(&model.files, &scratch.join("source")).map(|()| scratch.join("source"))?
            }
        };
        let original = self.open(&source)?;
        let target = self.target(&original)?;
        original.needs().iter().try_for_each(|need| self.data.column(need).map(drop))?;
        // A model that does not name its inputs takes the columns that are not ignored.
        let offered = self.recipe.shown(&self.data, &names(&self.data), Some(&target))?;
        let columns: Vec<_> = names(&offered).into_iter().map(str::to_owned).collect();
        let (folder, hints) = (scratch.join("copy"), Hints { columns: &columns, target: Some(&target) });
        let notes = export(&source, &folder, &self.data, hints)?.notes;
        Ok(Copy { predictor: self.open(&folder)?, folder, target, notes })
    }

    /// What this machine lacks, or its user has not agreed to, is no fault of the model's.
    fn open(&self, path: &Path) -> Result<Predictor> {
        Predictor::open(path, self.trust).map_err(|error| {
            let unagreed = !self.trust.commands && format_of(path) == Ok(Format::Command);
            let no_runtime = error.hint.as_ref().is_some_and(|hint| hint.contains("ORT_DYLIB_PATH"));
            if unagreed || no_runtime { error } else { broken("it does not load")(error) }
        })
    }

    fn target(&self, model: &Predictor) -> Result<String> {
        let name = self.target.as_deref().or(model.target()).ok_or_else(|| {
            Error::invalid("the model does not say which column it predicts").hint("name it with --target")
        })?;
        let target = self.data.column(name)?.name();
        let is_target = |name: &str| self.data.column(name).is_ok_and(|column| column.name() == target);
        match model.target() {
            Some(own) if !is_target(own) => {
                Err(Error::invalid(format!("the model predicts {own:?}, not {target:?}"))
                    .hint("leave out --target"))
            }
            _ if model.needs().iter().any(|need| is_target(need)) => Err(Error::invalid(format!(
                "the target {target:?} is one of the columns that the model reads"
            ))),
            _ => Ok(target.to_owned()),
        }
    }

    fn place(&self, market: &Client, needs: &[&str], target: &str, classifies: bool) -> Result<Place> {
        let shown = self.recipe.shown(&self.data, needs, Some(target))?;
        let own = self.recipe.layout(&shown, target, classifies)?;
        let (island, nearest) = match self.island {
            Some(id) => (Some(islands::named_by_owner(market, id, &own, &shown)?), None),
            None => match islands::for_owner(market, &own, &shown, &self.tags)? {
                Choice::Fits(island) => (Some(*island), None),
                Choice::None { nearest } => (None, nearest),
            },
        };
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
    request.check(&copy, &needs, &place, &assessment)?;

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

/// Turns a model's fault into the quality check's refusal.
pub(super) fn broken(how: &str) -> impl Fn(Error) -> Error {
    move |error| match error.code {
        Code::Unavailable | Code::Interrupted => error,
        _ => Error {
            code: Code::Rejected,
            message: format!("the model fails the quality check, as {how}: {}", error.message),
            ..error
        },
    }
}
