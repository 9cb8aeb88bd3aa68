//! Fetching code from a git URL.

use std::fs::Permissions;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use graven_values::{Code, Error, OrFail, Result};
use tempfile::TempDir;

use super::git;

/// `ext::` URLs run a command. A transfer that stalls for a minute is given up.
const SETTINGS: [&str; 3] = ["protocol.ext.allow=never", "http.lowSpeedLimit=1", "http.lowSpeedTime=60"];

/// The working tree, and the temporary folder around it.
pub fn clone(url: &str, reference: Option<&str>) -> Result<(PathBuf, TempDir)> {
    let reference = reference.filter(|name| *name != "HEAD").map(short_name);
    if let Some(name) = reference.filter(|name| name.is_empty() || name.starts_with('-')) {
        return Err(Error::invalid(format!("{name:?} is not the name of a branch, tag or commit")));
    }
    // The clone's settings hold the URL, with any password.
    let private = Permissions::from_mode(0o700);
    let temporary = tempfile::Builder::new().prefix("graven-code-").permissions(private).tempdir();
    let temporary = temporary.or_fail(Code::Unavailable, "cannot make a folder to clone into")?;
    let folder = temporary.path().join("code");
    let commit = reference.filter(|name| name.len() >= 4 && name.bytes().all(|c| c.is_ascii_hexdigit()));
    let depth = match (commit, reference) {
        // A server cannot be asked for a commit by the start of its id.
        (Some(_), _) => vec!["--no-checkout"],
        (None, Some(name)) => vec!["--depth=1", "--branch", name],
        (None, None) => vec!["--depth=1"],
    };
    run(remote_git().args(["clone", "--quiet"]).args(depth).args(["--", url]).arg(&folder), url)?;
    if let Some(commit) = commit {
        run(remote_git().current_dir(&folder).args(["checkout", "--quiet", commit, "--"]), url)?;
    }
    if folder.join(".gitmodules").exists() {
        let update = ["submodule", "--quiet", "update", "--init", "--recursive"];
        run(remote_git().current_dir(&folder).args(update), url)?;
    }
    if git::commit(&folder).is_none() {
        return Err(Error::invalid(hide_credentials(&format!("the default branch of {url} is empty"), url))
            .hint("name a branch, tag or commit"));
    }
    Ok((folder, temporary))
}

fn short_name(name: &str) -> &str {
    ["refs/heads/", "refs/tags/"].iter().find_map(|kind| name.strip_prefix(kind)).unwrap_or(name)
}

fn remote_git() -> Command {
    let mut git = git::command();
    git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    git
}

fn run(git: &mut Command, url: &str) -> Result<()> {
    let (why, hint) = match git.output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => (
            complaint(&String::from_utf8_lossy(&output.stderr)),
            "check the URL and the ref, and that `git clone` works here without asking for anything",
        ),
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            ("git is not installed".to_owned(), "install git, or take the code from a folder")
        }
        Err(cause) => (cause.to_string(), "check the URL and the ref"),
    };
    Err(Error::invalid(hide_credentials(&format!("cannot clone {url}: {why}"), url)).hint(hint))
}

/// Git's first paragraph. Advice follows it.
fn complaint(stderr: &str) -> String {
    let lines = stderr.trim().lines().map(str::trim).take_while(|line| !line.is_empty());
    let lines = lines.filter(|line| !line.starts_with("warning: ")).take(5);
    lines.map(|line| line.trim_start_matches("fatal: ")).collect::<Vec<_>>().join("; ")
}

/// A token may stand in the user's place too. The last `@` counts, since people leave the `@` and
/// `/` of a password unescaped; git then shows the pieces of it that it took for a host or a path.
fn hide_credentials(message: &str, url: &str) -> String {
    let after_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
    let Some((credentials, _)) = after_scheme.rsplit_once('@') else { return message.to_owned() };
    let password = credentials.split_once(':').map(|(_, password)| password);
    if password.is_none() && !url.starts_with("http") {
        return message.to_owned();
    }
    let pieces =
        password.unwrap_or(credentials).split(['@', '/', ':', '#', '?']).filter(|piece| piece.len() > 2);
    pieces.fold(message.replace(&format!("{credentials}@"), "***@"), |text, piece| text.replace(piece, "***"))
}
