//! Commits a user's folder, and keeps what others have committed since the folder last saw its branch.

use std::path::PathBuf;

use graven_blocks::{Tree, Writer};
use graven_domain::dataset::{Beside, MAIN};
use graven_values::{Code, Error, Name, PackId, RequestId, Result, Stored};
use serde_json::json;

use super::{Folder, Origin, listed};
use crate::Client;
use crate::dataset::{Commit, Committed};

/// Each lost race means that another commit got through, so this many writers at once all succeed.
const RACES: usize = 32;

pub struct Destination<'a> {
    pub dataset: &'a Name,
    pub branch: &'a Name,
    pub message: &'a str,
    /// Makes the version equal to the folder, even if that undoes others' commits.
    pub force: bool,
}

pub struct FolderCommit {
    pub committed: Committed,
    /// Where the version has others' changes, which the folder lacks.
    pub kept: Vec<PathBuf>,
}

impl Client {
    pub fn commit_folder(&self, folder: &mut Folder, to: &Destination) -> Result<FolderCommit> {
        for _ in 0..RACES {
            // Before the packs, so that they hold all of it.
            let head = self.head(to.dataset, to.branch)?;
            let tried = self.with_usable_packs(to.dataset, to.branch, |known| {
                self.try_commit(folder, to, head.as_ref(), known)
            });
            if let Some(made) = tried? {
                return Ok(made);
            }
        }
        Err(Error::conflict(format!("{} keeps being changed by others", to.dataset)).hint("try again"))
    }

    /// `None` if the dataset moved meanwhile.
    fn try_commit(
        &self,
        folder: &mut Folder,
        to: &Destination,
        head: Option<&Commit>,
        known: &[PackId],
    ) -> Result<Option<FolderCommit>> {
        let mut writer = Writer::new(self, known)?;
        let theirs = head.map_or_else(|| Ok(Tree::default()), |head| self.tree(&head.tree))?;
        let base = match head {
            Some(head) if !to.force => self.base(folder, head)?,
            _ => None,
        };
        writer.follow(&theirs);
        let ours = writer.add_working(&mut folder.working, &|path| folder.left_out.has(path))?;
        let merged =
            base.as_ref().filter(|base| **base != theirs).map(|base| Tree::merge(base, &ours, &theirs));
        let merged = merged.transpose().map_err(|paths| clash(folder, to, &paths))?;
        let ([stored], _) = writer.finish([merged.as_ref().unwrap_or(&ours)])?;
        let committed = match head.filter(|_| base.is_some()) {
            Some(head) => self.commit_after(head, &stored, to)?,
            None if **to.branch == *MAIN => Some(self.commit_to_main(to.dataset, &stored, to.message)?),
            None => {
                Some(self.commit_to_branch(to.dataset, to.branch, &stored, &Beside::default(), to.message)?)
            }
        };
        Ok(committed.map(|committed| {
            let kept = merged.map(|merged| ours.changes(&merged)).unwrap_or_default();
            let lacks = kept.paths().map(Into::into).collect();
            folder.mark(&ours, &Origin { lacks, ..Origin::at(&committed.commit) });
            FolderCommit { committed, kept: kept.paths().map(PathBuf::from).collect() }
        }))
    }

    /// Commits only if `head` is still the head, which the version of the dataset's stream ensures.
    fn commit_after(&self, head: &Commit, tree: &Stored, to: &Destination) -> Result<Option<Committed>> {
        let Destination { dataset, branch, message, .. } = to;
        let stream = format!("dataset/{dataset}");
        let last = "query($stream: String) { events(stream: $stream, first: 1, reverse: true) { nodes { version } } }";
        let version: u64 = self.ask(last, json!({"stream": stream}), "/events/nodes/0/version")?;
        let moved = self.head(dataset, branch)?.is_none_or(|now| now.commit != head.commit);
        // A write that is sure to be refused has the server delete the packs that were sent for it.
        let expected = [json!({"stream": stream, "version": if moved { 0 } else { version }})];
        let call = match ***branch == *MAIN {
            true => "commitToMain(dataset: $dataset, tree: $tree, message: $message".to_owned(),
            false => format!(
                "commitToBranch(commit: {{dataset: $dataset, branch: {}, tree: $tree, message: $message}}",
                json!(branch)
            ),
        };
        let mutation = format!(
            "mutation($dataset: String!, $tree: FilesInput!, $message: String!, $options: WriteOptions) {{
                made: {call}, options: $options) {{ changed commit {{ hash }} }} }}"
        );
        let options = json!({"idempotencyKey": RequestId::random(), "expected": expected});
        let variables = json!({"dataset": dataset, "tree": tree, "message": message, "options": options});
        let made: serde_json::Value = match self.ask(&mutation, variables, "/made") {
            Err(error) if error.code == Code::Conflict && error.message.starts_with(&stream) => {
                return Ok(None);
            }
            made => made?,
        };
        let commit =
            self.commit(&format!("{dataset}@{}", made["commit"]["hash"].as_str().unwrap_or_default()))?;
        Ok(Some(Committed { changed: made["changed"] == true, commit }))
    }
}

fn clash(folder: &Folder, to: &Destination, paths: &[PathBuf]) -> Error {
    let (path, paths) = (folder.path().display(), listed(paths.iter().map(PathBuf::as_path)));
    Error::conflict(format!(
        "{path} and a later commit to {}@{} have both changed {paths}",
        to.dataset, to.branch
    ))
    .hint("check out into a new folder and make the change there, or replace that version with --force")
}
