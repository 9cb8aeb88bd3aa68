//! Datasets, their branches and their commits.

use async_graphql::{Context, Enum, ID, Object, SimpleObject};

use graven_projections::dataset::{BranchView, CommitView, DatasetView};
use graven_values::Result;

use super::files::Files;
use super::list::{List, cost, list};
use super::scalar::{Long, Time};

use super::{parse_some, session};

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "graven_projections::dataset::BranchStatus")]
enum BranchStatus {
    Open,
    Merged,
    Discarded,
}

pub struct Dataset(pub DatasetView);

#[Object]
impl Dataset {
    pub async fn id(&self) -> ID {
        format!("dataset/{}", self.0.name).into()
    }

    async fn name(&self) -> &str {
        &self.0.name
    }

    async fn created(&self) -> Time {
        Time(self.0.created)
    }

    /// Null until something has been merged.
    async fn main(&self, ctx: &Context<'_>) -> Result<Option<Commit>> {
        Ok(session(ctx).read(|db| db.main(&self.0.name))?.map(Commit))
    }

    /// The commits of one branch, such as "main", or of them all.
    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn commits(
        &self,
        ctx: &Context<'_>,
        branch: Option<String>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Commit>> {
        let branch = parse_some(branch)?;
        let read = |slice| session(ctx).read(|db| db.commits(&self.0.name, branch.as_ref(), slice));
        list(ctx, (first, after, reverse), Commit, read)
    }

    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn branches(
        &self,
        ctx: &Context<'_>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Branch>> {
        list(ctx, (first, after, reverse), Branch, |slice| {
            session(ctx).read(|db| db.branches(&self.0.name, slice))
        })
    }
}

struct Branch(BranchView);

#[Object]
impl Branch {
    async fn name(&self) -> &str {
        &self.0.name
    }

    async fn status(&self) -> BranchStatus {
        self.0.status.into()
    }

    /// Why it was discarded.
    async fn reason(&self) -> Option<&str> {
        self.0.reason.as_deref()
    }

    async fn base(&self) -> Option<String> {
        self.0.base.map(|id| id.to_string())
    }

    async fn head(&self) -> Option<String> {
        self.0.head.map(|id| id.to_string())
    }
}

/// What a temporary commit holds besides its files. None of it is ever merged.
#[derive(SimpleObject)]
struct Beside {
    /// Data to evaluate a model with.
    evaluation: Option<Files>,
    /// A pipeline's new raw files, as its steps have left them.
    incoming: Option<Files>,
}

pub struct Commit(pub CommitView);

#[Object]
impl Commit {
    pub async fn id(&self) -> ID {
        format!("commit/{}@{}", self.0.dataset, self.0.commit.id).into()
    }

    async fn hash(&self) -> String {
        self.0.commit.id.to_string()
    }

    async fn parent(&self) -> Option<String> {
        self.0.commit.parent.map(|id| id.to_string())
    }

    async fn dataset(&self) -> &str {
        &self.0.dataset
    }

    async fn branch(&self) -> &str {
        &self.0.branch
    }

    async fn message(&self) -> &str {
        &self.0.commit.message
    }

    async fn tree(&self) -> Files {
        (&self.0.commit.tree).into()
    }

    async fn beside(&self) -> Beside {
        let beside = &self.0.beside;
        Beside {
            evaluation: beside.evaluation.as_ref().map(Files::from),
            incoming: beside.incoming.as_ref().map(Files::from),
        }
    }

    /// As `tree`, but refused if the files were pruned or went with their branch.
    async fn stored(&self) -> Result<Files> {
        self.0.stored().map(Files::from)
    }

    /// What became of a temporary commit's branch: its bytes are stored only while that is open.
    /// Null for a commit that is kept.
    async fn temporary(&self) -> Option<BranchStatus> {
        self.0.temporary.map(Into::into)
    }

    /// Whether this version of main was given up, so that its files are gone.
    async fn pruned(&self) -> bool {
        self.0.pruned
    }

    /// What the blob store grew by.
    async fn bytes_added(&self) -> Long {
        self.0.bytes_added.into()
    }

    async fn time(&self) -> Time {
        Time(self.0.time)
    }

    async fn actor(&self) -> &str {
        &self.0.actor
    }
}

#[derive(Default)]
pub struct DatasetQuery;

#[Object]
impl DatasetQuery {
    /// The packs whose blocks a commit to this branch need not store again. The dataset may be new.
    async fn usable_packs(&self, ctx: &Context<'_>, dataset: String, branch: String) -> Result<Vec<String>> {
        Ok(session(ctx)
            .usable_packs(&dataset.parse()?, &branch.parse()?)?
            .iter()
            .map(ToString::to_string)
            .collect())
    }

    /// For a pack that collection has rewritten, the packs in which its live blocks now are.
    async fn moved_pack(&self, ctx: &Context<'_>, pack: String) -> Result<Vec<String>> {
        Ok(graven_blocks::Packs::moved(session(ctx), pack.parse()?)?
            .iter()
            .map(ToString::to_string)
            .collect())
    }

    async fn dataset(&self, ctx: &Context<'_>, name: String) -> Result<Dataset> {
        session(ctx).dataset(&name.parse()?).map(Dataset)
    }

    /// `version` is REPO, REPO@branch, REPO@commit or model:MODEL.
    async fn commit(&self, ctx: &Context<'_>, version: String) -> Result<Commit> {
        session(ctx).dataset_version(&version.parse()?).map(Commit)
    }

    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn datasets(
        &self,
        ctx: &Context<'_>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Dataset>> {
        list(ctx, (first, after, reverse), Dataset, |slice| session(ctx).datasets(slice))
    }
}
