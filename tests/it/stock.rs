//! The dataset `d` of a home, reached in process, with files whose every line can be traced.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use graven_app::{App, Principal, Storage};
use graven_blocks::{Writer, recover};
use graven_client::Client;
use graven_client::dataset::Commit;
use graven_domain::dataset::{Beside, MAIN};
use graven_values::{Name, Result, Stored};
use rand::rngs::StdRng;
use rand::{Rng, RngExt};
use tempfile::TempDir;

use crate::home::{Home, files_in};

/// Texts by file name.
pub type Files = BTreeMap<String, String>;

const MARK: &str = "mark-";
const MARK_BYTES: usize = MARK.len() + 16;

/// A word that occurs nowhere else.
pub fn mark(rng: &mut StdRng) -> String {
    format!("{MARK}{:016x}", rng.next_u64())
}

pub fn rows(rng: &mut StdRng, count: usize) -> String {
    (0..count).map(|number| format!("{number},{},{}\n", mark(rng), number % 7)).collect()
}

/// Replaces one row, so that the rest can be stored as a difference from the text that it was.
pub fn edit(rng: &mut StdRng, text: &mut String) {
    let places: Vec<_> = text.match_indices(MARK).map(|(at, _)| at).collect();
    let at = places[rng.random_range(0..places.len())];
    text.replace_range(at..at + MARK_BYTES, &mark(rng));
}

fn marks_in(text: &str) -> impl Iterator<Item = String> {
    text.match_indices(MARK).filter_map(|(at, _)| text.get(at..at + MARK_BYTES)).map(str::to_owned)
}

pub fn marks<'a>(versions: impl IntoIterator<Item = &'a Files>) -> BTreeSet<String> {
    versions.into_iter().flatten().flat_map(|(name, text)| marks_in(name).chain(marks_in(text))).collect()
}

pub fn write_folder(folder: &Path, files: &Files) {
    fs::create_dir_all(folder).unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
}

pub fn read_folder(folder: &Path) -> Files {
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    files_in(folder).iter().map(|path| (name(path), fs::read_to_string(path).unwrap())).collect()
}

pub fn name(text: &str) -> Name {
    text.parse().unwrap()
}

pub struct Stock<'a> {
    home: &'a Home,
    pub client: Client,
}

impl<'a> Stock<'a> {
    pub fn of(home: &'a Home) -> Self {
        let database_url = home.env.get("GRAVEN_DATABASE_URL").cloned();
        let app =
            App::open(&Storage { home: home.path(".graven"), database_url, blobs_url: None }, "user:ada");
        Self { home, client: Client::local(app.unwrap(), Principal::local("ada")) }
    }

    /// The first half of a commit.
    pub fn upload(&self, branch: &str, files: &Files) -> Result<Stored> {
        let folder = TempDir::new().unwrap();
        write_folder(folder.path(), files);
        let parent = self.client.commit(&format!("d@{branch}")).or_else(|_| self.client.commit("d")).ok();
        let mut writer = Writer::new(&self.client, &self.client.usable_packs(&name("d"), branch)?)?;
        if let Some(parent) = parent {
            writer.follow(&self.client.tree(&parent.tree)?);
        }
        let tree = writer.add_folder(folder.path())?;
        writer.finish([&tree]).map(|([stored], _)| stored)
    }

    /// The second half.
    pub fn record(&self, branch: &str, tree: &Stored) -> Result<Commit> {
        let committed = match branch {
            MAIN => self.client.commit_to_main(&name("d"), tree, ""),
            _ => self.client.commit_to_branch(&name("d"), &name(branch), tree, &Beside::default(), ""),
        };
        Ok(committed?.commit)
    }

    /// Returns `d@COMMIT`.
    #[track_caller]
    pub fn commit(&self, branch: &str, files: &Files) -> String {
        format!("d@{}", self.record(branch, &self.upload(branch, files).unwrap()).unwrap().commit)
    }

    pub fn checkout(&self, version: &str) -> Result<Files> {
        let folder = TempDir::new().unwrap();
        self.client.restore(&self.client.commit(version)?.tree, folder.path())?;
        Ok(read_folder(folder.path()))
    }

    /// The marks in every block of every pack, decoded.
    pub fn recoverable(&self) -> BTreeSet<String> {
        let packs = self.home.packs();
        let ids = packs.iter().map(|path| path.file_name().unwrap().to_str().unwrap().parse().unwrap());
        let mut found = BTreeSet::new();
        let sink = |content: &[u8]| found.extend(marks_in(&String::from_utf8_lossy(content)));
        recover(&self.client, &ids.collect::<Vec<_>>(), sink).unwrap();
        found
    }
}
