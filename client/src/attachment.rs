//! The files that are kept with a run.

use std::fs;
use std::path::Path;

use graven_domain::run::Attachment;
use graven_values::{Code, Error, OrFail, Result, RunId, WorkerId};
use serde_json::json;

use crate::Client;
use crate::run::Attempt;
use crate::wire::FILES;

impl Client {
    /// Stores the file or folder `local`, and keeps it with the run under `path`.
    pub fn attach(&self, attempt: Attempt, worker: WorkerId, local: &Path, path: &str) -> Result<()> {
        Attachment::check_path(path)?;
        let (folder, name) = (local.is_dir(), path.rsplit('/').next().unwrap_or(path));
        let files = self.store_local(local, name)?;
        let attachment = json!(Attachment { path: path.to_owned(), folder, files });
        let arguments = attempt.arguments(("attachment", "AttachmentInput!", attachment));
        self.tell("attachFiles", arguments.into_iter().chain([("worker", "String!", json!(worker))]))
    }

    pub fn attachments(&self, run: RunId) -> Result<Vec<Attachment>> {
        let query = format!(
            "query($key: String!) {{ run(key: $key) {{ attachments {{ path folder files {FILES} }} }} }}"
        );
        self.ask(&query, json!({"key": run}), "/run/attachments")
    }

    /// Writes them all into a folder, which must be new or empty.
    pub fn restore_attachments(&self, run: RunId, to: &Path) -> Result<Vec<Attachment>> {
        let (all, doing) = (self.attachments(run)?, format!("cannot write into {}", to.display()));
        fs::create_dir_all(to).or_fail(Code::InvalidInput, &doing)?;
        if fs::read_dir(to).or_fail(Code::InvalidInput, &doing)?.next().is_some() {
            return Err(Error::conflict(format!("{} is not empty", to.display())).hint("name a new folder"));
        }
        // None lies within another, so no link in one can lead a later one astray.
        for (at, Attachment { path, folder, files }) in all.iter().enumerate() {
            Attachment::check_path(path)?;
            if all[..at].iter().any(|earlier| earlier.displaces(path)) {
                return Err(Error::corrupt(format!("the run's files overlap at {path:?}")));
            }
            let (draft, place) =
                (tempfile::tempdir_in(to).or_fail(Code::InvalidInput, &doing)?, to.join(path));
            let restored = draft.path().join("files");
            self.restore(files, &restored)?;
            let restored =
                if *folder { restored } else { restored.join(place.file_name().unwrap_or_default()) };
            fs::create_dir_all(place.parent().unwrap_or(to))
                .and_then(|()| fs::rename(restored, &place))
                .or_fail(Code::InvalidInput, &doing)?;
        }
        Ok(all)
    }
}
