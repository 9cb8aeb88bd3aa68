//! What a script says about its own runs.

use async_graphql::{Context, InputObject, Json, Object, SimpleObject};
use graven_domain::run::{self, Entry};
use graven_values::{Error, Result};

use crate::graphql::files::Files;
use crate::graphql::scalar::Long;
use crate::graphql::session;
use crate::graphql::write::{self, WriteOptions, Written};

#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "ScriptInput")]
pub struct Script {
    path: String,
    /// The git commit, if it is in a repository.
    commit: Option<String>,
    /// Whether tracked files differed from that commit.
    edited: Option<bool>,
}

impl From<run::Script> for Script {
    fn from(run::Script { path, commit, edited }: run::Script) -> Self {
        Self { path, commit, edited: Some(edited) }
    }
}

impl From<Script> for run::Script {
    fn from(Script { path, commit, edited }: Script) -> Self {
        Self { path, commit, edited: edited.unwrap_or_default() }
    }
}

#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "AttachmentInput")]
pub struct Attachment {
    path: String,
    /// Otherwise `files` holds one file, under the last part of `path`.
    folder: bool,
    /// In packs that hold nothing else.
    files: Files,
}

impl From<&run::Attachment> for Attachment {
    fn from(attachment: &run::Attachment) -> Self {
        Self { path: attachment.path.clone(), folder: attachment.folder, files: (&attachment.files).into() }
    }
}

#[derive(SimpleObject)]
struct RunsRecorded {
    position: Long,
    /// Whether a study may have had events that an entry's `follows` did not reckon with.
    disturbed: bool,
    refused: Vec<RefusedEntry>,
}

#[derive(SimpleObject)]
struct RefusedEntry {
    run: String,
    code: String,
    message: String,
    hint: Option<String>,
}

#[derive(Default)]
pub struct ScriptMutation;

#[Object]
impl ScriptMutation {
    /// Records a batch of entries in order, under a worker's lease. A refused entry leaves the others
    /// standing. An attempt that was given up for lost counts again, unless another has begun.
    async fn record_runs(
        &self,
        ctx: &Context<'_>,
        worker: String,
        entries: Json<Vec<Entry>>,
        options: Option<WriteOptions>,
    ) -> Result<RunsRecorded> {
        let written = session(ctx).record_runs(worker.parse()?, entries.0, write::options(options)?)?;
        let refused = written.value.refused.into_iter().map(|(run, Error { code, message, hint })| {
            RefusedEntry { run: run.to_string(), code: code.to_string(), message, hint }
        });
        Ok(RunsRecorded {
            position: written.position.into(),
            disturbed: written.value.disturbed,
            refused: refused.collect(),
        })
    }

    /// Keeps a file or folder with a run, in place of any other at that path.
    async fn attach_files(
        &self,
        ctx: &Context<'_>,
        run: String,
        attempt: u32,
        worker: String,
        attachment: Attachment,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        let Attachment { path, folder, files } = attachment;
        let attachment = run::Attachment { path, folder, files: files.try_into()? };
        Ok(session(ctx)
            .attach(run.parse()?, (attempt, worker.parse()?), attachment, write::options(options)?)?
            .into())
    }
}
