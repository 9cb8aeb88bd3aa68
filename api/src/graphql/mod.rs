//! The schema: a module for each feature. Resolvers call use cases directly and so they block;
//! a whole request runs on one thread, with no hand-over for each field.

mod access;
mod audit;
mod branch;
mod collect;
mod dataset;
mod diff;
mod files;
mod lease;
mod list;
mod market;
mod model;
mod node;
mod past;
mod pipeline;
mod proof;
mod run;
mod scalar;
mod search;
mod space;
mod study;
mod webhook;
mod write;

use async_graphql::{Context, EmptySubscription, MergedObject, Request, Response, Schema, ServerError};
use graven_app::Session;
use graven_values::{Code, Error};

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
    model::ModelQuery,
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
    branch::BranchMutation,
    collect::CollectMutation,
    model::ModelMutation,
    pipeline::PipelineMutation,
    market::MarketMutation,
    proof::ProofMutation,
    webhook::WebhookMutation,
    audit::AuditMutation,
    access::AccessMutation,
);

#[derive(Clone)]
pub struct Api(Schema<Query, Mutation, EmptySubscription>);

impl Default for Api {
    fn default() -> Self {
        let builder = Schema::build(Query::default(), Mutation::default(), EmptySubscription);
        Self(builder.limit_depth(MAX_DEPTH).limit_complexity(MAX_COST).finish())
    }
}

impl Api {
    pub fn execute(&self, session: Session, request: Request) -> Response {
        let mut response = pollster::block_on(self.0.execute(request.data(session)));
        response.errors.iter_mut().for_each(add_code);
        response
    }

    pub fn schema_text(&self) -> String {
        self.0.sdl()
    }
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
