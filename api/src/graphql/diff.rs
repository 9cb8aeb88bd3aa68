//! What differs between two dataset versions.

use std::path::PathBuf;

use async_graphql::{Context, Object, SimpleObject};
use graven_values::Result;

use super::session;

#[derive(SimpleObject)]
struct Diff {
    added: Vec<Change>,
    removed: Vec<Change>,
    modified: Vec<Change>,
}

#[derive(SimpleObject)]
struct Change {
    path: String,
}

#[derive(Default)]
pub struct DiffQuery;

#[Object]
impl DiffQuery {
    /// The files that differ between two versions.
    #[graphql(complexity = 50_000)]
    async fn diff(&self, ctx: &Context<'_>, from: String, to: String) -> Result<Diff> {
        let diff = session(ctx).diff(&from.parse()?, &to.parse()?)?;
        let changes = |paths: &[PathBuf]| {
            paths.iter().map(|path| Change { path: path.to_string_lossy().into_owned() }).collect()
        };
        Ok(Diff {
            added: changes(&diff.added),
            removed: changes(&diff.removed),
            modified: changes(&diff.modified),
        })
    }
}
