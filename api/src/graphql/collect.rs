//! Looking after datasets: pruning versions, collection, and checking what is stored.

use std::time::Duration;

use async_graphql::{Context, Object, SimpleObject};
use graven_app::Retention;
use graven_values::{Code, OrFail, Result};

use super::scalar::Long;
use super::write::{self, WriteOptions};
use super::{parse_some, session};

/// The most lost files that are named for one version.
const FILES_NAMED: usize = 1000;

#[derive(SimpleObject)]
struct Collected {
    /// The files that were deleted from the blob store.
    files: Long,
    /// What it shrank by.
    bytes: Long,
}

#[derive(SimpleObject)]
struct PrunedVersions {
    commits: Vec<String>,
    /// The versions that the rules let go, but that are in use.
    held: Vec<HeldVersion>,
}

#[derive(SimpleObject)]
struct HeldVersion {
    commit: String,
    /// A model, a study or a branch that needs it.
    by: String,
}

#[derive(SimpleObject)]
struct VerifiedData {
    /// How many were read.
    versions: Long,
    damaged: Vec<DamagedPack>,
    /// The versions that cannot be checked out.
    affected: Vec<AffectedVersion>,
}

#[derive(SimpleObject)]
struct DamagedPack {
    pack: String,
    fault: String,
}

#[derive(SimpleObject)]
struct AffectedVersion {
    version: String,
    /// The first 1,000 files that are known to be lost. None, if the list of files is lost itself.
    files: Vec<String>,
    /// How many are known to be lost.
    lost: Long,
}

fn age(seconds: f64, field: &str) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds).or_fail(Code::InvalidInput, format_args!("{field} is no age"))
}

#[derive(Default)]
pub struct CollectMutation;

#[Object]
impl CollectMutation {
    /// Gives up the versions of main that every given rule lets go, except the newest and those in use.
    /// `collect` then frees their bytes. Takes the admin role, unless it is a dry run.
    async fn prune_versions(
        &self,
        ctx: &Context<'_>,
        dataset: String,
        older_than_seconds: Option<f64>,
        keep: Option<u32>,
        #[graphql(default)] dry_run: bool,
        options: Option<WriteOptions>,
    ) -> Result<PrunedVersions> {
        let older_than = older_than_seconds.map(|seconds| age(seconds, "olderThanSeconds")).transpose()?;
        let (retention, options) = (Retention { older_than, keep }, write::options(options)?);
        let pruned = session(ctx).prune_versions(dataset.parse()?, retention, dry_run, options)?;
        let held = pruned.held.into_iter().map(|(commit, by)| HeldVersion { commit: commit.to_string(), by });
        Ok(PrunedVersions {
            commits: pruned.commits.iter().map(ToString::to_string).collect(),
            held: held.collect(),
        })
    }

    /// Repacks one dataset, or all, without the blocks that nothing names, and frees the uploads that
    /// nothing names once they are this old.
    async fn collect(
        &self,
        ctx: &Context<'_>,
        dataset: Option<String>,
        #[graphql(default = 3600.0)] min_age_seconds: f64,
    ) -> Result<Collected> {
        let collected = session(ctx).collect(parse_some(dataset)?, age(min_age_seconds, "minAgeSeconds")?)?;
        Ok(Collected { files: collected.files.into(), bytes: collected.bytes.into() })
    }
}

#[derive(Default)]
pub struct CollectQuery;

#[Object]
impl CollectQuery {
    /// Reads every kept version of one dataset, or of all.
    #[graphql(complexity = 300_000)]
    async fn verify_data(&self, ctx: &Context<'_>, dataset: Option<String>) -> Result<VerifiedData> {
        let found = session(ctx).verify_data(parse_some(dataset)?)?;
        let damaged = found.packs.into_iter().map(|(id, fault)| DamagedPack { pack: id.to_string(), fault });
        let affected = found.affected.into_iter().map(|(version, lost)| AffectedVersion {
            version,
            files: lost.iter().take(FILES_NAMED).map(|path| path.display().to_string()).collect(),
            lost: (lost.len() as u64).into(),
        });
        Ok(VerifiedData {
            versions: found.versions.into(),
            damaged: damaged.collect(),
            affected: affected.collect(),
        })
    }
}
