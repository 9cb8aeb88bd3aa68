//! A user's working folder: its status, committing it, and checking a version out over it.

mod checkout;
mod commit;
mod origin;
mod status;

use std::fs;
use std::path::{Path, PathBuf};

use graven_blocks::{Changes, Tree, Working};
use graven_domain::dataset::MAIN;
use graven_values::{Code, Error, Hash, Name, OrFail, Result, Stored};

pub use commit::{Destination, FolderCommit};
pub use origin::Origin;
pub use status::Status;

use crate::Client;
use crate::dataset::Commit;

/// What a home is called, unless the user names it.
pub const HOME: &str = ".graven";

/// A user's folder, or one file.
pub struct Folder {
    working: Working,
    left_out: LeftOut,
    cache: PathBuf,
}

enum LeftOut {
    NotData { top: PathBuf, home: PathBuf },
    AllBut(PathBuf),
}

impl Folder {
    /// Its cache is kept in `home`, or else in the user's cache folder.
    pub fn open(path: &Path, home: Option<&Path>) -> Result<Self> {
        let path = fs::canonicalize(path)
            .or_fail(Code::InvalidInput, format_args!("cannot read {}", path.display()))
            .map_err(|error| error.hint("check the path"))?;
        let state = state_folder(home);
        let key = Hash::of(path.as_os_str().as_encoded_bytes());
        let cache = state.join("folders").join(key.to_string());
        let (top, left_out) = match path.parent().filter(|_| !path.is_dir()) {
            Some(parent) => (parent, LeftOut::AllBut(path.clone())),
            None => (&*path, LeftOut::NotData { top: path.clone(), home: state }),
        };
        Ok(Self { working: Working::load(top, &cache), left_out, cache })
    }

    /// `open`, for a folder to check out into. It is made if need be.
    pub fn create(path: &Path, home: Option<&Path>) -> Result<Self> {
        let state = state_folder(home);
        let found = path.ancestors().find_map(|above| fs::canonicalize(Path::new(".").join(above)).ok());
        if found.is_some_and(|found| found.starts_with(&state) || found.ends_with(HOME)) {
            return Err(Error::invalid(format!("{} lies in a home of graven's", path.display()))
                .hint("choose another folder"));
        }
        fs::create_dir_all(path)
            .or_fail(Code::InvalidInput, format_args!("cannot make the folder {}", path.display()))
            .map_err(|error| error.hint("name a folder that you may write in, or a new one"))?;
        Self::open(path, home)
    }

    pub fn path(&self) -> &Path {
        match &self.left_out {
            LeftOut::AllBut(file) => file,
            LeftOut::NotData { .. } => self.working.path(),
        }
    }

    pub fn origin(&self) -> Option<Origin> {
        serde_json::from_str(self.working.note()).ok()
    }

    pub fn changes_since(&mut self, version: &Tree) -> Result<Changes> {
        Ok(version.changes(&self.tree()?))
    }

    /// What it holds now.
    pub fn tree(&mut self) -> Result<Tree> {
        self.working.tree(&|path| self.left_out.has(path)).inspect(|_| self.save())
    }

    fn mark(&mut self, held: &Tree, origin: &Origin) {
        self.working.mark(held, serde_json::json!(origin).to_string());
        self.save();
    }

    /// The command has done its work by now, so a failure here does not fail it.
    fn save(&self) {
        if let Err(error) = self.working.save(&self.cache) {
            tracing::warn!("graven will not remember {}: {error}", self.path().display());
        }
    }
}

/// Whether `path`, which lies under `top`, is a home by the usual name or that folder's git repository.
pub fn is_not_data(top: &Path, path: &Path) -> bool {
    path.ends_with(HOME) || (path.ends_with(".git") && path.parent() == Some(top))
}

impl LeftOut {
    fn has(&self, path: &Path) -> bool {
        match self {
            Self::NotData { top, home } => is_not_data(top, path) || home.as_os_str() == path.as_os_str(),
            Self::AllBut(file) => path != file,
        }
    }
}

impl Client {
    /// What has changed in the folder since its origin.
    pub fn folder_status(&self, folder: &mut Folder) -> Result<Changes> {
        folder.changes_since(&self.marked(folder)?)
    }

    /// Stores a user's file or folder in packs of its own.
    pub fn store_input(&self, folder: &mut Folder) -> Result<Stored> {
        self.store_working(&mut folder.working, &|path| folder.left_out.has(path), &[], None)
    }

    /// The commit that a new one on this branch would follow: main's, if the branch is not open.
    fn head(&self, dataset: &Name, branch: &str) -> Result<Option<Commit>> {
        match found(self.commit(&format!("{dataset}@{branch}")))?.filter(|head| *head.branch == *branch) {
            None if branch != MAIN => self.head(dataset, MAIN),
            head => Ok(head),
        }
    }

    /// The files of a commit, if they are still stored.
    fn kept_tree(&self, dataset: &Name, commit: Hash) -> Result<Option<Tree>> {
        found(self.commit(&format!("{dataset}@{commit}")).and_then(|commit| self.tree(&commit.tree)))
    }
}

fn state_folder(home: Option<&Path>) -> PathBuf {
    let own = || dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("graven");
    let state = home.map_or_else(own, Path::to_owned);
    fs::canonicalize(&state).unwrap_or(state)
}

fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code == Code::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// The first few paths, for a message.
fn listed<'a>(paths: impl ExactSizeIterator<Item = &'a Path>) -> String {
    const SHOWN: usize = 20;
    let more = paths.len().saturating_sub(SHOWN);
    let shown = paths.take(SHOWN).map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
