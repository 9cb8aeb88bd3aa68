//! Finding learnwares: by words, by testing anchors here, by a shared sketch, or by both of those.

use graven_client::Client;
use graven_client::market::{Island, Learnware, Match, Wanted};
use graven_domain::market::Packed;
use graven_domain::metric::Metrics;
use graven_models::Trust;
use graven_sketches::Sketch;
use graven_sketches::search::rounds;
use graven_table::Table;
use graven_values::{Error, FeatureMap, IslandId, LearnwareId, Result};
use serde::Serialize;

use super::islands::{self, Choice};
use super::spec::{self, Spec};
use super::trial::{FEWEST_ROWS, OFFERED, Trial, labelled_rows};

/// How many of a sketch's best are tested, at least.
const SHORTLIST: u32 = 10;

pub struct Request {
    pub wanted: Wanted,
    pub data: Option<Table>,
    pub target: Option<String>,
    /// The sketch that the user agreed to send.
    pub shared: Option<Spec>,
    pub island: Option<IslandId>,
    pub n: u32,
    pub trust: Trust,
    pub threads: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    #[default]
    Words,
    Anchors,
    Sketch,
    #[serde(rename = "sketch+anchors")]
    Both,
}

#[derive(Default, Serialize)]
pub struct Findings {
    pub island: Option<IslandId>,
    pub method: Method,
    pub good_fit: bool,
    pub results: Vec<Hit>,
    pub mixture: Vec<Part>,
    /// How many learnwares ran here.
    pub tested: usize,
    /// How many could not.
    pub passed_over: usize,
    /// Where no island fits.
    pub nearest: Option<IslandId>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Hit {
    #[serde(flatten)]
    pub about: Learnware,
    /// From 0 to 1, and never above that of an earlier hit.
    pub score: f64,
    /// On the user's rows, if it was tested.
    pub metrics: Option<Metrics>,
}

#[derive(Serialize)]
pub struct Part {
    pub learnware: LearnwareId,
    pub weight: f64,
}

impl From<Match> for Hit {
    fn from(Match { learnware, score }: Match) -> Self {
        Self { about: learnware, score: score.0, metrics: None }
    }
}

pub fn search(market: &Client, request: &Request) -> Result<Findings> {
    let mut findings = match (&request.data, &request.shared) {
        (Some(table), _) => request.by_table(market, table, request.target.as_deref())?,
        (None, Some(Spec::Given(json))) => {
            let (table, target) = spec::stand_in(json)?;
            request.by_table(market, &table, target.as_deref())?
        }
        (None, Some(Spec::Built(_))) => {
            return Err(Error::invalid("a sketch is made of a table").hint("give --data"));
        }
        (None, None) => request.by_words(market)?,
    };
    findings.results.truncate(request.n as usize);
    findings.mixture.retain(|part| part.weight > 0.0);
    findings.mixture.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    Ok(findings)
}

impl Request {
    pub fn new(wanted: Wanted, threads: usize) -> Self {
        let trust = Trust::default();
        Self { wanted, data: None, target: None, shared: None, island: None, n: SHORTLIST, trust, threads }
    }

    fn by_words(&self, market: &Client) -> Result<Findings> {
        let found = market.search_by_words(&self.wanted, self.island, self.n)?;
        Ok(Findings {
            island: found.first().and_then(|best| best.learnware.island),
            good_fit: !found.is_empty(),
            results: found.into_iter().map(Hit::from).collect(),
            ..Findings::default()
        })
    }

    fn by_table(&self, market: &Client, table: &Table, target: Option<&str>) -> Result<Findings> {
        target.map(|name| table.column(name)).transpose()?;
        let method = if self.shared.is_some() { Method::Sketch } else { Method::Anchors };
        let mut findings = Findings { method, ..Findings::default() };
        let island = match self.island {
            Some(id) => market.island(id)?,
            None => match islands::for_user(market, table, target, &self.wanted)? {
                Choice::Fits(island) => *island,
                Choice::None { nearest } => {
                    findings.notes.extend(nearest.as_ref().map(|island| islands::difference(island, table)));
                    return Ok(Findings { nearest: nearest.map(|island| island.island), ..findings });
                }
            },
        };
        findings.island = Some(island.island);
        if island.members == 0 {
            findings
                .notes
                .push(format!("island {} fits, but has no learnwares: all were withdrawn", island.island));
            return Ok(findings);
        }
        let labels = spec::labels(table, target, &island)?;
        let trial = self.trial(market, table, labels, &island, &mut findings.notes)?;
        let sketch = self.shared.as_ref().map(|spec| match spec {
            Spec::Built(recipe) => recipe.for_user(table, labels, &island),
            Spec::Given(json) => Sketch::from_json(json, &island.layout),
        });
        match (sketch.transpose()?, trial) {
            (Some(sketch), trial) => self.by_sketch(market, &island, &sketch, trial, &mut findings)?,
            (None, Ok(mut trial)) => {
                trial.follow_anchors(&self.wanted, &island)?;
                findings.take(trial, Method::Anchors)?;
            }
            (None, Err(rows)) => return Err(too_few_labels(table, rows, &island)),
        }
        if findings.results.is_empty() && findings.passed_over == 0 {
            findings.notes.push(format!("no learnware on island {} has all of these tags", island.island));
        }
        Ok(findings)
    }

    /// A trial on the labelled rows, or how few of them there are.
    fn trial<'a>(
        &self,
        market: &'a Client,
        table: &Table,
        labels: Option<&'a str>,
        island: &Island,
        notes: &mut Vec<String>,
    ) -> Result<Result<Trial<'a>, usize>> {
        let Some(labels) = labels else { return Ok(Err(0)) };
        let (rows, theirs) = (labelled_rows(table, labels)?, &island.layout.target);
        if theirs.map == FeatureMap::Number {
            table.column(labels)?.numbers()?;
        }
        if table.column(&theirs.name).is_err() {
            notes.push(format!(
                "the island's models predict {:?}, which {labels:?} was taken to be",
                theirs.name
            ));
        } else if self.target.is_none() && !rows.is_empty() {
            notes.push(format!("took column {labels:?} as the target, as the island does"));
        }
        let enough = rows.len() >= FEWEST_ROWS;
        Ok(enough
            .then(|| Trial::new(market, &table.take(&rows), labels, self.trust, self.threads))
            .ok_or(rows.len()))
    }

    fn by_sketch(
        &self,
        market: &Client,
        island: &Island,
        sketch: &Sketch,
        trial: Result<Trial, usize>,
        findings: &mut Findings,
    ) -> Result<()> {
        let found = market.search_by_sketch(
            &self.wanted,
            island.island,
            &Packed(sketch.encode()),
            if trial.is_ok() { self.n.max(OFFERED / 2) } else { self.n },
        )?;
        let shortlist: Vec<_> = found.results.iter().map(|hit| hit.learnware.clone()).collect();
        findings.good_fit = found.good_fit;
        findings.results = found.results.into_iter().map(Hit::from).collect();
        let parts = found
            .mixture
            .iter()
            .map(|share| Part { learnware: share.learnware.learnware, weight: share.weight });
        findings.mixture = parts.collect();
        let Ok(mut trial) = trial else { return Ok(()) };
        let budget = rounds(island.members as usize).iter().sum::<usize>();
        trial.test_best(shortlist, budget.max(self.n.max(SHORTLIST) as usize), island)?;
        findings.take(trial, Method::Both)
    }
}

impl Findings {
    /// Takes a trial's outcomes as the results, if it has any.
    fn take(&mut self, trial: Trial, method: Method) -> Result<()> {
        (self.tested, self.passed_over) = (trial.outcomes.len(), trial.passed_over.len());
        let mut reasons: Vec<_> = trial.passed_over.iter().map(|(_, error)| error).collect();
        reasons.sort_by_key(|error| &error.message);
        self.notes.extend(reasons.chunk_by(|a, b| a.message == b.message).map(|alike| {
            let hint = alike[0].hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
            format!("{} passed over: {}{hint}", alike.len(), alike[0])
        }));
        if trial.outcomes.is_empty() {
            return Ok(());
        }
        (self.method, self.good_fit) = (method, trial.fits_well());
        self.mixture =
            trial.mixture()?.into_iter().map(|(learnware, weight)| Part { learnware, weight }).collect();
        // One that kept its place before a slightly better one shares that one's score.
        let mut score = 0.0_f64;
        let hits = trial.outcomes.into_iter().rev().map(|outcome| {
            score = score.max(outcome.skill()).min(1.0);
            Hit { about: outcome.about, score, metrics: Some(outcome.metrics) }
        });
        self.results = hits.collect();
        self.results.reverse();
        Ok(())
    }
}

fn too_few_labels(table: &Table, rows: usize, island: &Island) -> Error {
    let (name, target) = (table.name(), &island.layout.target.name);
    if rows > 0 {
        return Error::invalid(format!(
            "{name} has {rows} labelled rows, and testing models takes {FEWEST_ROWS}"
        ))
        .hint("label more rows; with ten rows or more, --share-spec needs no labels");
    }
    Error::invalid(format!("{name} has no labels for {target:?}, so models cannot be tested on it")).hint(
        "without labels, the way is --share-spec, which sends a sketch that `graven market spec` shows; \
         if the labels have another name, give --target",
    )
}
