//! Erasure: deleting bytes for good, while the log stays as it is.

use async_graphql::{Context, InputObject, Object, OneofObject, SimpleObject};
use graven_values::Result;

use super::scalar::Time;
use super::write::{self, WriteOptions};
use super::{parse_all, session};

#[derive(OneofObject)]
enum ErasureTarget {
    /// A file, or all in a folder, in every version of a dataset.
    Data(DataPath),
    /// NAME@VERSION: its files, and those of the tested model that it was refitted from.
    Model(String),
    /// A run's key: all that it printed.
    Run(String),
}

#[derive(InputObject)]
struct DataPath {
    dataset: String,
    path: String,
}

#[derive(SimpleObject)]
struct Erased {
    /// Of the files' contents, or the roots of the model's or the output's trees.
    hashes: Vec<String>,
    paths: Vec<String>,
    /// Other paths that have equal content, and so go too.
    equal_paths: Vec<String>,
    /// The versions that had the files.
    versions: Vec<String>,
    /// The source code, runs' files and models that held the files too, and have lost them.
    holders: Vec<String>,
    /// The models that were trained on or evaluated with those versions. They stay.
    models: Vec<String>,
    /// Other models with the same files as the erased one. They stay.
    copies: Vec<String>,
    /// Published under the name of the erased model, or of one of `models`. They stay.
    learnwares: Vec<PublishedCopy>,
}

#[derive(SimpleObject)]
struct PublishedCopy {
    learnware: String,
    model: String,
    publisher: String,
}

#[derive(SimpleObject)]
struct FileErasure {
    /// The hashes of the files that count as absent.
    files: Vec<String>,
    reason: String,
    time: Time,
    actor: String,
}

#[derive(Default)]
pub struct EraseMutation;

#[Object]
impl EraseMutation {
    /// Records the erasure, and deletes the bytes before it answers. Takes the admin role.
    async fn erase(
        &self,
        ctx: &Context<'_>,
        target: ErasureTarget,
        #[graphql(default)] reason: String,
        #[graphql(default)] dry_run: bool,
        options: Option<WriteOptions>,
    ) -> Result<Erased> {
        let target = match target {
            ErasureTarget::Data(DataPath { dataset, path }) => {
                graven_app::ErasureTarget::Files { dataset: dataset.parse()?, path }
            }
            ErasureTarget::Model(model) => graven_app::ErasureTarget::Model(model.parse()?),
            ErasureTarget::Run(run) => graven_app::ErasureTarget::Output(run.parse()?),
        };
        let graven_app::Erased { hashes, paths, equal_paths, versions, holders, models, copies, learnwares } =
            session(ctx).erase(&target, &reason, dry_run, write::options(options)?)?;
        let learnwares = learnwares.into_iter().map(|view| PublishedCopy {
            learnware: view.id.to_string(),
            model: view.listing.model,
            publisher: view.publisher,
        });
        let hashes = hashes.iter().map(ToString::to_string).collect();
        Ok(Erased {
            hashes,
            paths,
            equal_paths,
            versions,
            holders,
            models,
            copies,
            learnwares: learnwares.collect(),
        })
    }
}

#[derive(Default)]
pub struct EraseQuery;

#[Object]
impl EraseQuery {
    /// The erasures that apply to a tree, given all of its `packs`. Whoever reads it leaves those files out.
    async fn file_erasures(&self, ctx: &Context<'_>, packs: Vec<String>) -> Result<Vec<FileErasure>> {
        let erasures = session(ctx).file_erasures(&parse_all::<_, Vec<_>>(&packs)?)?.into_iter();
        Ok(erasures
            .map(|erasure| FileErasure {
                files: erasure.files.iter().map(ToString::to_string).collect(),
                reason: erasure.notice.reason,
                time: Time(erasure.notice.time),
                actor: erasure.notice.actor,
            })
            .collect())
    }
}
