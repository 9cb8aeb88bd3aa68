//! What `fit` is asked for. It is checked whole before anything is stored.

use std::time::{Duration, Instant};

use graven_domain::gate::Condition;
use graven_domain::model::TableFacts;
use graven_domain::pipeline::{Keeps, PipelinePlan, StepPlan};
use graven_learners::{Options, Problem};
use graven_table::{Frame, Table};
use graven_values::{Error, Hash, Name, Params, Result, Value};

pub const PREPARE: &str = "prepare";
pub const TRAIN: &str = "train";
pub const EVALUATE: &str = "evaluate";
pub const REFIT: &str = "refit";

/// Read once, so that the bytes that are versioned are the bytes that were learned from.
pub struct TableFile {
    pub name: String,
    pub bytes: Vec<u8>,
}

pub struct FitRequest {
    pub name: Name,
    pub table: TableFile,
    pub validation: Option<TableFile>,
    pub options: Options,
    pub require: Vec<Condition>,
    /// When the budget began to run.
    pub started: Instant,
    pub budget: Duration,
    pub trials: Option<usize>,
    pub top: u32,
}

pub struct Fit {
    pub request: FitRequest,
    pub problem: Problem,
    columns: Vec<String>,
}

/// With a number of trials, time is only a safeguard.
pub fn usual_budget(counts_trials: bool) -> Duration {
    Duration::from_secs(if counts_trials { 3600 } else { 10 })
}

/// The target and a hash of the columns' names, so that more rows make a new version of the same model.
/// Where columns have no names of their own, only the `content` tells two tables apart.
pub fn frame_name(frame: &Frame, target: &str, content: Option<&[u8]>) -> Name {
    let mut columns: Vec<_> = frame.names().collect();
    columns.sort_unstable();
    let hash = Hash::of(content.unwrap_or([target, &columns.join("\n")].join("\n").as_bytes()));
    let target: String = target.chars().take(40).collect();
    Name::from_lossy(&format!("{target}-{}", hash.short()))
}

impl TableFile {
    pub fn parse(&self) -> Result<Table> {
        Table::parse(&self.bytes, &self.name)
    }
}

impl Fit {
    pub fn new(request: FitRequest) -> Result<Self> {
        let (table, validation) =
            (request.table.parse()?, request.validation.as_ref().map(TableFile::parse).transpose()?);
        let problem = Problem::new(&table, validation.as_ref(), &request.options)?;
        let known: Vec<_> = problem.metrics().iter().map(ToString::to_string).collect();
        let named = request
            .require
            .iter()
            .flat_map(|condition| [Some(&condition.metric), condition.current.as_ref()]);
        if let Some(unknown) = named.flatten().find(|metric| !known.contains(metric)) {
            let message =
                format!("--require names {unknown:?}, which is not a metric of a {} task", problem.task());
            return Err(Error::invalid(message).suggest(unknown, &known));
        }
        let columns = table.columns().iter().map(|column| column.name().to_owned()).collect();
        Ok(Self { request, problem, columns })
    }

    pub(super) fn plan(&self) -> PipelinePlan {
        let Self { request, problem, columns } = self;
        let step = |name: &str| StepPlan {
            name: name.to_owned(),
            require: (name == EVALUATE).then(|| request.require.clone()),
        };
        let count = |count: usize| Value::Int(count as i64);
        let list = |names: &[String]| (!names.is_empty()).then(|| Value::Text(names.join(",")));
        let params = [
            ("budget_seconds", Some(Value::Float(request.budget.as_secs_f64()))),
            ("trials", request.trials.map(count)),
            ("seed", Some(Value::Int(request.options.seed.cast_signed()))),
            ("features", list(&request.options.features)),
            ("ignore", list(&request.options.ignore)),
            ("operators", list(&request.options.operators)),
            ("pipeline", request.options.pipeline.clone().map(Value::Text)),
            ("training_rows", Some(count(problem.training_rows()))),
            ("held_out_rows", Some(count(problem.held_out_rows()))),
        ];
        let (task, metric) = (problem.task().to_string(), problem.metric().to_string());
        PipelinePlan {
            name: request.name.clone(),
            params: params
                .into_iter()
                .filter_map(|(name, value)| Some((name.to_owned(), value?)))
                .collect::<Params>(),
            steps: [PREPARE, TRAIN, EVALUATE, REFIT].map(step).into(),
            keeps: Keeps::Training,
            file: None,
            table: Some(TableFacts {
                hash: Hash::of(&request.table.bytes),
                target: problem.target().to_owned(),
                task,
                metric,
                columns: columns.clone(),
            }),
        }
    }
}
