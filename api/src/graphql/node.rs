//! Anything by its global id, which is its kind, a slash, and what the kind's own query takes.

use async_graphql::{Context, ID, Interface, Object};
use graven_values::{Code, Error, Result};

use super::dataset::{Commit, Dataset};
use super::market::{Island, Learnware};
use super::model::Model;
use super::pipeline::Execution;
use super::run::Run;
use super::session;
use super::space::Space;
use super::study::Study;

#[derive(Interface)]
#[graphql(field(name = "id", ty = "ID"))]
#[expect(clippy::large_enum_variant, reason = "one is made for each request")]
enum Node {
    Space(Space),
    Study(Study),
    Run(Run),
    Dataset(Dataset),
    Commit(Commit),
    Model(Model),
    Execution(Execution),
    Island(Island),
    Learnware(Learnware),
}

#[derive(Default)]
pub struct NodeQuery;

#[Object]
impl NodeQuery {
    async fn node(&self, ctx: &Context<'_>, id: ID) -> Result<Option<Node>> {
        let session = session(ctx);
        let found = match id.split_once('/') {
            Some(("space", key)) => session.space(key).map(|view| Space(view).into()),
            Some(("study", key)) => session.study(&key.parse()?).map(|view| Study(view).into()),
            Some(("run", key)) => session.run(key.parse()?).map(|view| Run(view).into()),
            Some(("dataset", key)) => session.dataset(&key.parse()?).map(|view| Dataset(view).into()),
            Some(("commit", key)) => session.dataset_version(&key.parse()?).map(|view| Commit(view).into()),
            Some(("model", key)) => session.model(&key.parse()?).map(|view| Model(view).into()),
            Some(("execution", key)) => {
                session.execution(key.parse()?).and_then(Execution::new).map(Node::from)
            }
            Some(("island", key)) => session.island(key.parse()?).map(|view| Island(view).into()),
            Some(("learnware", key)) => session.learnware(key.parse()?).map(|view| Learnware(view).into()),
            _ => Err(Error::invalid(format!("{:?} is not an id", *id))),
        };
        match found {
            Err(error) if error.code == Code::NotFound => Ok(None),
            found => found.map(Some),
        }
    }
}
