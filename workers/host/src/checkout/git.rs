//! Calling the `git` program, and asking it about a folder.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// When graven is called from a git hook, these point to that hook's repository.
const REDIRECTIONS: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

/// Nobody is there to answer a prompt, of git, of its credential manager or of ssh.
const UNATTENDED: [(&str, &str); 6] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
    ("GIT_OPTIONAL_LOCKS", "0"),
];

pub fn command() -> Command {
    let mut git = Command::new("git");
    for name in REDIRECTIONS {
        git.env_remove(name);
    }
    git.envs(UNATTENDED).stdin(Stdio::null()).args(["-c", "core.fsmonitor=false"]);
    git
}

pub fn is_in_repository(folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|folder| folder.ancestors().any(|above| above.join(".git").exists()))
}

/// Nothing outside a repository, before its first commit, or without git.
pub fn commit(folder: &Path) -> Option<String> {
    let head = is_in_repository(folder).then(|| ask(folder, &["rev-parse", "--verify", "HEAD"]))??;
    Some(String::from_utf8_lossy(&head).trim().to_owned())
}

/// The commit, and whether any tracked file of the repository differs from it.
pub fn state(folder: &Path) -> (Option<String>, bool) {
    let commit = commit(folder);
    let edited = commit.is_some() && has_changes(folder, ":/");
    (commit, edited)
}

fn has_changes(folder: &Path, within: &str) -> bool {
    ask(folder, &["status", "--porcelain", "--untracked-files=no", "--", within])
        .is_none_or(|changes| !changes.is_empty())
}

/// Whether a tracked file in the folder has changed, or one of `files` is not tracked. Other
/// untracked files are the work of trials.
pub fn is_edited(folder: &Path, files: &[PathBuf]) -> bool {
    if has_changes(folder, ".") {
        return true;
    }
    let listed = ask(folder, &["ls-files", "-z", "--recurse-submodules"]).unwrap_or_default();
    let tracked: HashSet<&Path> =
        listed.split(|byte| *byte == 0).map(|path| Path::new(OsStr::from_bytes(path))).collect();
    files.iter().any(|file| !tracked.contains(file.as_path()))
}

fn ask(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let output = command().current_dir(folder).args(arguments).output().ok()?;
    output.status.success().then_some(output.stdout)
}
