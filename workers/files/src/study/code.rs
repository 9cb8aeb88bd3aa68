//! Where a study's code is: in a folder, or in a git repository.

use std::path::Path;

use graven_domain::job::Code;
use graven_values::Result;

use crate::document::{Place, folder_of};
use crate::item::{Item, Table};

const GIT_EXAMPLE: &str = "{ git = \"URL\", ref = \"main\" }";

pub(super) fn read(root: &Table, file: &Path) -> Result<Code> {
    let base = folder_of(file);
    let Some(item) = root.get("code") else {
        return Ok(Code::Folder { path: folder(base, root.place)? });
    };
    match (item.as_text(), item.as_table()) {
        (Some(text), _) if is_remote(text) => {
            Err(item.place.refuse("`code` holds a URL, not a folder", format!("write code = {GIT_EXAMPLE}")))
        }
        (Some(text), _) => Ok(Code::Folder { path: folder(&base.join(text), item.place)? }),
        (_, Some(table)) => git(&table, base),
        _ => Err(item.is_not("a folder or a table", format!("write \"src\" or {GIT_EXAMPLE}"))),
    }
}

/// Made absolute and canonical.
fn folder(path: &Path, place: Place) -> Result<String> {
    let refuse = |cause: &str| {
        let cause = format!("cannot use the folder {}: {cause}", path.display());
        place.refuse(cause, "let `code` name a folder, relative to this file")
    };
    let path = path.canonicalize().map_err(|cause| refuse(&cause.to_string()))?;
    if !path.is_dir() {
        return Err(refuse("it is a file"));
    }
    path.into_os_string().into_string().map_err(|_| refuse("its path is not UTF-8"))
}

fn git(table: &Table, base: &Path) -> Result<Code> {
    table.only(&["git", "ref"])?;
    let item = table.need("git", "\"https://example.com/team/model.git\"")?;
    let url = git_argument(item)?;
    let url = if !is_remote(url) {
        folder(&base.join(url), item.place)?
    } else if may_hold_secret(url) {
        return Err(item.place.refuse(
            "the git URL may hold a password or a token, which would stay in the log for good",
            "take out the login and any query; git can use a credential helper or an SSH key",
        ));
    } else {
        url.to_owned()
    };
    Ok(Code::Git { url, reference: table.read("ref", git_argument)?.map(str::to_owned) })
}

/// Text that git will not take for an option.
fn git_argument(item: Item<'_>) -> Result<&str> {
    let text = item.text()?;
    if text.is_empty() || text.starts_with('-') {
        let cause = format!("`{}` cannot be empty or begin with \"-\"", item.key);
        return Err(item.place.refuse(cause, format!("write code = {GIT_EXAMPLE}")));
    }
    Ok(text)
}

/// As git decides: a colon with no slash before it, as in `https://host/path` and `host:path`.
fn is_remote(text: &str) -> bool {
    text.split_once(':').is_some_and(|(before, _)| !before.contains('/'))
}

/// Over HTTP a token may stand alone as the user's name, so only SSH may have a login. The URL is not
/// parsed, because a password with a stray `/` or `#` would then pass for a host and a path.
fn may_hold_secret(url: &str) -> bool {
    let (scheme, rest) = url.split_once("://").unwrap_or(("ssh", url));
    let login = rest.rsplit_once('@').map(|(login, _)| login);
    match scheme {
        "file" => false,
        "ssh" => login.is_some_and(|login| login.contains(':')),
        _ => login.is_some() || rest.contains('?'),
    }
}
