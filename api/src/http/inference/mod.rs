//! `/v2`: the Open Inference Protocol with its extension for binary tensors, and plain rows beside it.
//! See https://kserve.github.io/website/docs/concepts/architecture/data-plane/v2-protocol.

mod body;
mod datatype;
mod failure;
mod finder;
mod json;
mod metadata;
mod outputs;
mod rows;
mod tensors;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::response::Response;
use axum::routing::{any, get, post};
use graven_app::serving::Served;
use graven_table::Table;
use graven_values::{Code, Error, OrFail, Result};
use tokio::sync::Semaphore;

use self::body::Body;
use self::failure::Failure;
use self::finder::{Finder, Found};
use super::Shared;
use super::reply::blocking;

const MOST_ROWS: usize = 100_000;
/// What messages call a request's table.
const REQUEST: &str = "the request";

pub struct Inference {
    finder: Finder,
    /// Large requests take turns at the cores, which bounds the memory of their tables.
    turns: Arc<Semaphore>,
}

impl Default for Inference {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { finder: Finder::default(), turns: Arc::new(Semaphore::new(cores)) }
    }
}

/// One of the two ways in which to ask for predictions. It gives the table, and then words the answer.
trait Dialect: Sized + Send + 'static {
    fn read(model: &Served, body: &Body) -> Result<(Self, Table)>;
    fn write(self, model: &Served, predictions: &graven_learners::Predictions) -> Result<Response>;
}

/// These check their callers themselves, since the protocol has its own shape for errors.
pub fn routes() -> Router<Arc<Shared>> {
    let unknown = async || Failure::from(Error::not_found("this server has no such path under /v2"));
    let server = Router::new()
        .route("/v2", get(metadata::server))
        .route("/v2/health/live", get(metadata::live))
        .route("/v2/health/ready", get(metadata::ready))
        .route("/v2/{*other}", any(unknown));
    ["/v2/models/{name}", "/v2/models/{name}/versions/{version}"].into_iter().fold(server, |router, model| {
        router
            .route(model, get(metadata::model))
            .route(&format!("{model}/ready"), get(metadata::model_ready))
            .route(&format!("{model}/infer"), post(predict::<tensors::Tensors>))
            .route(&format!("{model}/predict"), post(predict::<rows::Rows>))
    })
}

/// A small request is answered on the thread that read it: a change of thread would take longer.
async fn predict<D: Dialect>(
    State(shared): State<Arc<Shared>>,
    Found(model): Found,
    request: Request,
) -> Result<Response, Failure> {
    let body = Body::receive(request).await?;
    let read = body.is_small().then(|| D::read(&model, &body)).transpose()?;
    let read = match read {
        Some(read) if model.is_quick(read.1.rows()) => return Ok(answer(&shared, &model, read)?),
        other => other,
    };
    let turn = shared.inference.turns.clone().acquire_owned().await.or_fail(Code::Internal, "cannot wait")?;
    let work = move || {
        let _turn = turn;
        answer(&shared, &model, read.map_or_else(|| D::read(&model, &body.expanded()?), Ok)?)
    };
    Ok(blocking(work).await?)
}

fn answer<D: Dialect>(shared: &Shared, model: &Served, (dialect, table): (D, Table)) -> Result<Response> {
    let response = dialect.write(model, &model.predict(&table)?)?;
    shared.metrics.predicted_rows.inc_by(table.rows() as u64);
    Ok(response)
}

fn check_rows(rows: usize) -> Result<()> {
    if (1..=MOST_ROWS).contains(&rows) {
        return Ok(());
    }
    Err(Error::invalid(format!("{REQUEST} has {rows} rows"))
        .hint(format!("send from 1 to {MOST_ROWS} at a time; `graven predict` takes a file of any size")))
}
