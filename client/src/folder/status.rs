//! What has changed in a user's folder.

use std::path::Path;

use graven_blocks::Changes;
use graven_values::{Error, Hash, Name, Result};

use super::{Folder, Origin};
use crate::Client;

pub struct Status {
    pub dataset: Name,
    pub commit: Hash,
    pub changes: Changes,
}

impl Folder {
    /// The folder that is named, or else the nearest one that has been committed or checked out.
    pub fn known(named: Option<&Path>, home: Option<&Path>) -> Result<(Self, Origin)> {
        const HINT: &str = "name a version and a folder: `graven data status REPO DIR`";
        let start = Self::open(named.unwrap_or(Path::new(".")), home).map_err(|it| it.hint(HINT))?;
        let path = start.path().to_owned();
        let above = path.ancestors().skip(1).take_while(|_| named.is_none());
        let mut folders = [start].into_iter().chain(above.filter_map(|dir| Self::open(dir, home).ok()));
        folders.find_map(|folder| folder.origin().map(|origin| (folder, origin))).ok_or_else(|| {
            Error::not_found(format!("{} has not been committed or checked out", path.display())).hint(HINT)
        })
    }
}

impl Client {
    pub fn status_since(&self, version: &str, folder: &mut Folder) -> Result<Status> {
        let version = self.commit(version)?;
        let changes = folder.changes_since(&self.tree(&version.tree)?)?;
        Ok(Status { dataset: version.dataset, commit: version.commit, changes })
    }

    pub fn status_since_origin(&self, (mut folder, origin): (Folder, Origin)) -> Result<Status> {
        self.commit(&format!("{}@{}", origin.dataset, origin.commit)).map_err(|error| {
            Error { message: format!("the folder's version is not stored: {}", error.message), ..error }
                .hint("commit the folder to keep its files, or compare it with `graven data status REPO DIR`")
        })?;
        Ok(Status {
            changes: self.folder_status(&mut folder)?,
            dataset: origin.dataset,
            commit: origin.commit,
        })
    }
}
