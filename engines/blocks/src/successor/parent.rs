//! Which file of the version before a new file is a later version of.

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use graven_values::Hash;
use parking_lot::Mutex;

use super::Successor;
use crate::decoder::Decoder;
use crate::listing::Listing;
use crate::{Entry, File, Tree};

/// How many new files may be guessed to come of one old file. A wrong guess costs time.
const GUESSES: usize = 4;

#[derive(Default)]
pub(crate) struct Parent {
    tree: Tree,
    /// By the head of its first block, each file that no other starts like.
    heads: OnceLock<HashMap<u32, Option<File>>>,
    guesses: Mutex<HashMap<Hash, usize>>,
}

impl Parent {
    pub fn new(tree: &Tree) -> Self {
        Self { tree: tree.clone(), ..Self::default() }
    }

    /// For a file of `size` bytes whose first block has this `head`. It follows the file at the same
    /// path, or else one of a like size that starts alike or is the only one.
    pub fn file<'a>(&self, known: &'a Decoder, path: Option<&Path>, head: u32, size: u64) -> Successor<'a> {
        let old = match path.and_then(|path| self.tree.get(path)) {
            Some(Entry::File { file, .. }) => Some(file),
            _ => self.starting(known, head).or_else(|| self.only()).filter(|old| self.may_guess(old, size)),
        };
        Successor::new(known, old.map_or(&[], |old| &old.blocks), size)
    }

    pub fn listing<'a>(&self, known: &'a Decoder, size: u64) -> Successor<'a> {
        Successor::new(known, &Listing::of(&self.tree).parts().map(Hash::of).collect::<Vec<_>>(), size)
    }

    fn starting(&self, known: &Decoder, head: u32) -> Option<&File> {
        let heads = self.heads.get_or_init(|| {
            let mut heads = HashMap::new();
            for (_, file) in self.tree.files() {
                if let Some(Ok(first)) = file.blocks.first().map(|hash| known.catalog.find(hash)) {
                    heads
                        .entry(first.header.head)
                        .and_modify(|one| *one = None)
                        .or_insert(Some(file.clone()));
                }
            }
            heads.remove(&0);
            heads
        });
        heads.get(&head)?.as_ref()
    }

    fn only(&self) -> Option<&File> {
        let mut files = self.tree.files();
        files.next().filter(|_| files.next().is_none()).map(|(_, file)| file)
    }

    fn may_guess(&self, old: &File, size: u64) -> bool {
        old.size.max(size) / 4 <= old.size.min(size)
            && *self.guesses.lock().entry(old.hash).and_modify(|count| *count += 1).or_insert(1) <= GUESSES
    }
}
