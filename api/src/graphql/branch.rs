//! Changing datasets: commits, merges and discards.

use async_graphql::{Context, InputObject, Object, SimpleObject};
use graven_app::TempCommit;
use graven_domain::dataset::Beside;
use graven_values::Result;

use super::dataset::Commit;
use super::files::Files;
use super::scalar::Long;
use super::session;
use super::write::{self, WriteOptions, Written};

#[derive(InputObject)]
pub struct CommitInput {
    dataset: String,
    branch: String,
    tree: Files,
    /// Data to evaluate with. It is kept with a model that passes, and never merged.
    evaluation: Option<Files>,
    /// A pipeline's new raw files. They are never merged or kept.
    incoming: Option<Files>,
    #[graphql(default)]
    message: String,
}

impl TryFrom<CommitInput> for TempCommit {
    type Error = graven_values::Error;

    fn try_from(commit: CommitInput) -> Result<Self> {
        Ok(Self {
            dataset: commit.dataset.parse()?,
            branch: commit.branch.parse()?,
            tree: commit.tree.try_into()?,
            beside: Beside {
                evaluation: commit.evaluation.map(TryInto::try_into).transpose()?,
                incoming: commit.incoming.map(TryInto::try_into).transpose()?,
            },
            message: commit.message,
        })
    }
}

#[derive(SimpleObject)]
pub struct Committed {
    position: Long,
    /// False if the branch had these files already.
    changed: bool,
    /// Where the branch stands afterwards.
    commit: Commit,
}

impl From<graven_app::Committed> for Committed {
    fn from(written: graven_app::Committed) -> Self {
        Self { position: written.position.into(), changed: written.value.0, commit: Commit(written.value.1) }
    }
}

#[derive(Default)]
pub struct BranchMutation;

#[Object]
impl BranchMutation {
    /// Commits files whose packs have been uploaded to main, unless nothing changed.
    async fn commit_to_main(
        &self,
        ctx: &Context<'_>,
        dataset: String,
        tree: Files,
        #[graphql(default)] message: String,
        options: Option<WriteOptions>,
    ) -> Result<Committed> {
        Ok(session(ctx)
            .commit_to_main(dataset.parse()?, tree.try_into()?, message, write::options(options)?)?
            .into())
    }

    /// Makes a temporary commit of files whose packs have been uploaded, unless nothing changed. A new
    /// branch starts from main.
    async fn commit_to_branch(
        &self,
        ctx: &Context<'_>,
        commit: CommitInput,
        options: Option<WriteOptions>,
    ) -> Result<Committed> {
        Ok(session(ctx).commit_to_branch(commit.try_into()?, write::options(options)?)?.into())
    }

    /// Answers with main's commit. Refused with the paths if main has changed the same files.
    async fn merge_branch(
        &self,
        ctx: &Context<'_>,
        dataset: String,
        branch: String,
        options: Option<WriteOptions>,
    ) -> Result<Committed> {
        Ok(session(ctx).merge_branch(dataset.parse()?, branch.parse()?, write::options(options)?)?.into())
    }

    /// Deletes all that only this branch has stored.
    async fn discard_branch(
        &self,
        ctx: &Context<'_>,
        dataset: String,
        branch: String,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).discard_branch(dataset.parse()?, branch.parse()?, write::options(options)?)?.into())
    }
}
