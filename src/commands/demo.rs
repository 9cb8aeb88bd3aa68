//! `graven demo`

use std::path::Path;
use std::time::{Duration, Instant};

use graven_app::{App, Storage};
use graven_client::Client;
use graven_client::market::Wanted;
use graven_domain::market::tags::folded;
use graven_learners::{Options, Task};
use graven_models::{Trust, score};
use graven_values::{Code, Error, Name, OrFail, Result};
use graven_workers::Stop;
use graven_workers::fit::{Fit, FitRequest, Fitted, TableFile};
use graven_workers::market::{Recipe, Spec, publish, reuse, search};
use serde_json::{Map, Value, json};

use super::{Answer, market};
use crate::context::{Context, stop_on_signal, user};
use crate::{input, text};

const PENGUINS: &str = include_str!("../../examples/penguins.csv");
const MASS: &str = "body_mass_g";
/// Each owner's name, and how its rows start.
const OWNERS: [(&str, &str); 4] = [
    ("adelie-biscoe", "Adelie,Biscoe,"),
    ("adelie-dream", "Adelie,Dream,"),
    ("chinstrap-dream", "Chinstrap,Dream,"),
    ("gentoo-biscoe", "Gentoo,Biscoe,"),
];
const NEWCOMER: &str = "Adelie,Torgersen,";
/// The newcomer has weighed one bird in this many. The others test the models.
const WEIGHED: usize = 4;
const TRIALS: usize = 8;

struct Demo<'a> {
    context: &'a Context,
    client: Client,
    stop: Stop,
    report: Map<String, Value>,
}

pub fn run(context: &Context) -> Result<Answer> {
    if context.place.url.is_some() {
        return Err(Error::invalid("the demo does not run against a server").hint("leave out --url"));
    }
    let scratch = tempfile::tempdir().or_fail(Code::Unavailable, "cannot make a temporary folder")?;
    let app = match context.place.home {
        Some(_) => context.app_near(Path::new("."))?,
        None => App::open(
            &Storage { home: scratch.path().to_owned(), database_url: None, blobs_url: None },
            &user().actor,
        )?,
    };
    let client = Client::local(app, user());
    if !client.datasets()?.is_empty() || !client.islands()?.is_empty() {
        return Err(Error::conflict("the demo needs a home of its own, and this one is in use")
            .hint("name a new folder with --home, or leave --home out"));
    }
    let mut demo = Demo { context, client, stop: stop_on_signal()?, report: Map::new() };
    demo.gate()?;
    demo.publish()?;
    let weighed = rows("weighed", NEWCOMER, |row| row % WEIGHED == 0);
    let found = demo.search(&weighed)?;
    demo.reuse(&found, weighed)?;
    let verified = demo.verify()?;
    context.output.show(&demo.report, |_| next_steps(context.place.home.as_deref(), &found))?;
    Ok(verified.into())
}

/// Some of the rows that start so.
fn rows(name: &str, start: &str, keep: impl Fn(usize) -> bool) -> TableFile {
    let kept = PENGUINS.lines().skip(1).filter(|line| line.starts_with(start)).enumerate();
    let lines = PENGUINS.lines().take(1).chain(kept.filter(|(row, _)| keep(*row)).map(|(_, line)| line));
    TableFile {
        name: format!("{name}.csv"),
        bytes: lines.flat_map(|line| [line, "\n"]).collect::<String>().into(),
    }
}

fn weighing() -> Options {
    let ignore = ["species", "island", "year"].map(String::from).into();
    Options { target: MASS.to_owned(), task: Some(Task::Regression), ignore, ..Options::default() }
}

impl Demo<'_> {
    fn say(&self, text: String) -> Result<()> {
        self.stop.check()?;
        if !self.context.output.json {
            self.context.output.show(&text, Clone::clone)?;
        }
        Ok(())
    }

    fn fit(&self, table: TableFile, options: Options, gate: Option<&str>) -> Result<Fitted> {
        let request = FitRequest {
            name: input::name_of(Path::new(&table.name)),
            table,
            validation: None,
            options: Options { threads: input::cores(), ..options },
            require: gate.into_iter().map(str::parse).collect::<Result<_>>()?,
            started: Instant::now(),
            budget: Duration::from_secs(8),
            trials: Some(TRIALS),
            top: 1,
        };
        Fit::new(request)?.run(&self.client, &self.stop, |_| {})
    }

    fn fit_mass(&self, table: TableFile) -> Result<String> {
        let fitted = self.fit(table, weighing(), None)?;
        fitted.execution.model.ok_or_else(|| Error::internal("a fit with no gate left no model"))
    }

    fn gate(&mut self) -> Result<()> {
        let table = rows("penguins", "", |_| true);
        self.say(format!(
            "1. Version {} penguins, and fit a model of their species behind a gate.",
            table.parse()?.rows()
        ))?;
        let options = Options { target: "species".to_owned(), ..Options::default() };
        let Fitted { execution, trials, .. } = self.fit(table, options, Some("accuracy >= 0.9"))?;
        let checks = execution.evaluation.map(|found| found.checks).unwrap_or_default();
        checks
            .iter()
            .try_for_each(|check| self.say(format!("   {}, after {trials} trials.", text::check(check))))?;
        self.say(match execution.model.as_ref().zip(execution.commit) {
            Some((model, commit)) => {
                format!("   Registered {model}. The data is penguins@{}.", commit.short())
            }
            None => "   The data and the model were discarded.".to_owned(),
        })?;
        let fit = json!({"model": execution.model, "commit": execution.commit, "checks": checks});
        self.report.insert("fit".into(), fit);
        Ok(())
    }

    fn publish(&mut self) -> Result<()> {
        self.say(format!(
            "\n2. {} colonies each fit a model of body mass, and publish it with a sketch of their rows.",
            OWNERS.len()
        ))?;
        let mut offers = Vec::new();
        for (owner, start) in OWNERS {
            let table = rows(owner, start, |_| true);
            let data = table.parse()?;
            let model = self.client.model(&self.fit_mass(table)?.parse()?)?;
            let request = publish::Request {
                tags: vec![folded("biology")],
                description: format!(
                    "Body mass of {}",
                    start.trim_end_matches(',').replace(',', " penguins on ")
                ),
                ..publish::Request::new(publish::Offered::Registered(Box::new(model)), data, input::cores())
            };
            match publish::publish(&self.client, &self.client, &request) {
                Ok(offer) => {
                    let how = if offer.founded { "founds" } else { "joins" };
                    self.say(format!(
                        "   {owner:<16} learnware {} {how} island {}",
                        offer.learnware, offer.island
                    ))?;
                    offers.push(offer);
                }
                Err(error) if error.code == Code::Rejected => {
                    self.say(format!("   {owner:<16} refused: {error}"))?
                }
                Err(error) => return Err(error),
            }
        }
        self.report.insert("published".into(), json!(offers));
        Ok(())
    }

    fn search(&mut self, weighed: &TableFile) -> Result<search::Findings> {
        let measured = rows("measured", NEWCOMER, |_| true).parse()?;
        let columns: Vec<_> =
            measured.columns().iter().map(|column| column.name()).filter(|name| *name != MASS).collect();
        let (measured, weighed) = (measured.select(&columns)?, weighed.parse()?);
        self.say(format!(
            "\n3. A newcomer has measured {} birds on Torgersen, which no owner has seen, and weighed {}.",
            measured.rows(),
            weighed.rows()
        ))?;
        let mut ask = |way: &str, intro: &str, data, shared| -> Result<search::Findings> {
            let request = search::Request {
                data: Some(data),
                shared,
                ..search::Request::new(Wanted::default(), input::cores())
            };
            let found = search::search(&self.client, &request)?;
            self.say(format!("   {intro}\n     {}", market::results(&found).replace('\n', "\n     ")))?;
            self.report.insert(way.into(), json!(found));
            Ok(found)
        };
        ask(
            "by_sketch",
            "With no weights, a sketch of the measurements is sent:",
            measured,
            Some(Spec::Built(Recipe::default())),
        )?;
        ask(
            "by_anchors",
            "With them, models are tested at home, and only their errors are sent:",
            weighed,
            None,
        )
    }

    fn reuse(&mut self, found: &search::Findings, weighed: TableFile) -> Result<()> {
        let (labels, others) =
            (weighed.parse()?, rows("others", NEWCOMER, |row| row % WEIGHED != 0).parse()?);
        let count = labels.rows();
        let request = reuse::Request {
            learnwares: found.mixture.iter().map(|part| (part.learnware, Some(part.weight))).collect(),
            data: Some(labels),
            name: Some(Name::from_lossy("reused")),
            threads: input::cores(),
            ..reuse::Request::default()
        };
        let reused = reuse::reuse(&self.client, &self.client, &request)?;
        let alone = self.fit_mass(weighed)?;
        let error = |model: &str| -> Result<f64> {
            let files = self.client.model(&model.parse()?)?.files;
            let predictions = super::predict::predict(&self.client, &files, &others, Trust::default())?;
            Ok(score(&predictions, &others, MASS)?["rmse"].0)
        };
        let (with, without) = (error(&reused.model)?, error(&alone)?);
        self.say(format!(
            "\n4. The newcomer reuses what was found, as {}. On the other birds, the root mean square error is:\n   \
             {with:>4.0} g  reused ({})\n   {without:>4.0} g  trained on the {count} weighed birds alone",
            reused.model, reused.method
        ))?;
        let report =
            json!({"model": reused.model, "method": reused.method, "rmse": with, "rmse_alone": without});
        self.report.insert("reuse".into(), report);
        Ok(())
    }

    fn verify(&mut self) -> Result<bool> {
        let verdict = self.client.verify()?;
        self.say(format!(
            "\n5. Every step is in the log. {}",
            super::audit::verdict_text(&verdict).replace('\n', "\n   ")
        ))?;
        self.report.insert("log".into(), json!(verdict));
        Ok(verdict.ok)
    }
}

fn next_steps(home: Option<&Path>, found: &search::Findings) -> String {
    let Some(home) = home else {
        return "\nThat home was temporary. Try next:\n  graven demo --home demo        # keep it, and look around\n  \
                graven fit TABLE.csv --target COLUMN"
            .to_owned();
    };
    let best = found.results.first().map(|hit| format!("market show {}", hit.about.learnware));
    let commands =
        ["market islands", "market search 'body mass'", "model list", "audit log --type LearnwarePublished"];
    let home = home.to_string_lossy();
    let home = shlex::try_quote(&home).unwrap_or_default();
    let lines: Vec<_> = commands
        .map(String::from)
        .into_iter()
        .chain(best)
        .map(|rest| format!("  graven --home {home} {rest}"))
        .collect();
    format!("\nTry next:\n{}", lines.join("\n"))
}
