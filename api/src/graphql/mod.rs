//! The schema: a module for each feature. Resolvers call use cases directly and so they block;
//! a whole request runs on one thread, with no hand-over for each field.

mod access;
mod admission;
mod audit;
mod branch;
mod collect;
mod dataset;
mod diff;
mod erase;
mod files;
mod follow;
mod lease;
mod list;
mod market;
mod model;
mod node;
mod past;
mod pipeline;
mod prediction;
mod proof;
mod run;
mod scalar;
mod search;
mod space;
mod story;
mod study;
mod webhook;
mod write;

use async_graphql::{Context, MergedObject, Request, Response, Schema, ServerError};
use futures::stream::{self, BoxStream, StreamExt};
use graven_app::{Session, Tip};
use graven_values::{Code, Error};
use tokio::sync::watch;

pub use admission::operation_type;
pub use list::MAX_PAGE;

const MAX_DEPTH: usize = 20;
/// Roughly, the fields that one answer may hold.
const MAX_COST: usize = 500_000;

#[derive(Default, MergedObject)]
struct Query(
    node::NodeQuery,
    past::PastQuery,
    space::SpaceQuery,
    study::StudyQuery,
    run::RunQuery,
    dataset::DatasetQuery,
    collect::CollectQuery,
    diff::DiffQuery,
    erase::EraseQuery,
    model::ModelQuery,
    story::StoryQuery,
    pipeline::PipelineQuery,
    market::MarketQuery,
    proof::ProofQuery,
    webhook::WebhookQuery,
    audit::AuditQuery,
    access::AccessQuery,
);

#[derive(Default, MergedObject)]
struct Mutation(
    lease::LeaseMutation,
    space::SpaceMutation,
    study::StudyMutation,
    study::TrialMutation,
    run::RunMutation,
    run::ScriptMutation,
    branch::BranchMutation,
    collect::CollectMutation,
    erase::EraseMutation,
    model::ModelMutation,
    pipeline::PipelineMutation,
    prediction::PredictionMutation,
    market::MarketMutation,
    proof::ProofMutation,
    webhook::WebhookMutation,
    audit::AuditMutation,
    access::AccessMutation,
);

#[derive(Clone)]
pub struct Api(Schema<Query, Mutation, follow::Subscription>);

impl Default for Api {
    fn default() -> Self {
        let builder = Schema::build(Query::default(), Mutation::default(), follow::Subscription);
        Self(builder.limit_depth(MAX_DEPTH).limit_complexity(MAX_COST).finish())
    }
}

impl Api {
    pub fn execute(&self, session: Session, mut request: Request) -> Response {
        coded(match admission::admit(&session, &mut request) {
            Ok(()) => pollster::block_on(self.0.execute(request.data(session))),
            Err(error) => Response::from_errors(vec![error]),
        })
    }

    /// Polling the stream blocks, except while it waits for `tip` to move.
    pub(crate) fn subscribe(
        &self,
        session: Session,
        mut request: Request,
        tip: watch::Receiver<Tip>,
    ) -> BoxStream<'static, Response> {
        match admission::admit(&session, &mut request) {
            Ok(()) => self.0.execute_stream(request.data(session).data(tip)).map(coded).boxed(),
            Err(error) => stream::iter([coded(Response::from_errors(vec![error]))]).boxed(),
        }
    }

    pub fn schema_text(&self) -> String {
        self.0.sdl()
    }
}

/// Why the request was turned down before any field ran, if it was.
pub fn refusal(response: &Response) -> Option<Code> {
    let ran =
        response.data != async_graphql::Value::Null || response.errors.iter().any(|one| !one.path.is_empty());
    let error = response.errors.first().filter(|_| !ran)?;
    Some(error.source::<Error>().map_or(Code::InvalidInput, |ours| ours.code))
}

/// The answer to a request that failed as a whole.
pub fn failure(error: Error) -> Response {
    coded(Response::from_errors(vec![server_error(error)]))
}

fn server_error(error: Error) -> ServerError {
    let mut wrapped = ServerError::new(error.message.clone(), None);
    wrapped.source = Some(std::sync::Arc::new(error));
    wrapped
}

fn coded(mut response: Response) -> Response {
    response.errors.iter_mut().for_each(add_code);
    response
}

/// An error that is not ours comes from parsing or validating the request.
fn add_code(error: &mut ServerError) {
    let (code, hint) =
        error.source::<Error>().map_or((Code::InvalidInput, None), |ours| (ours.code, ours.hint.clone()));
    let extensions = error.extensions.get_or_insert_default();
    extensions.set("code", code.to_string());
    if let Some(hint) = hint {
        extensions.set("hint", hint);
    }
}

fn session<'a>(ctx: &Context<'a>) -> &'a Session {
    ctx.data_unchecked()
}

fn parse_some<T: std::str::FromStr<Err = Error>>(text: Option<String>) -> Result<Option<T>, Error> {
    text.map(|text| text.parse()).transpose()
}

fn parse_all<T: std::str::FromStr<Err = Error>, All: FromIterator<T>>(
    texts: &[String],
) -> Result<All, Error> {
    texts.iter().map(|text| text.parse()).collect()
}
