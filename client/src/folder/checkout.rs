//! Checks a version out over a user's folder, and loses nothing that is not stored.

use graven_blocks::{Changes, Entry, Tree};
use graven_domain::dataset::MAIN;
use graven_values::{Error, Name, Result};

use super::{Folder, Origin, listed};
use crate::Client;
use crate::dataset::Commit;

/// How many of the newest versions are searched for a file before it counts as unsaved.
const SEARCHED: usize = 8;

impl Client {
    /// Writes only what differs. Unless forced, it refuses to overwrite or delete an unsaved edit.
    pub fn checkout_folder(&self, version: &Commit, folder: &mut Folder, force: bool) -> Result<Changes> {
        let head = self.head(&version.dataset, &version.branch)?;
        let (origin, path) = (folder.origin(), folder.path().to_owned());
        let allow = |held: &Tree, going: &Tree| {
            if force {
                return Ok(());
            }
            let unsaved = self.unsaved(going, held, origin.as_ref(), &version.dataset)?;
            if unsaved.is_empty() {
                return Ok(());
            }
            let paths = listed(unsaved.entries().map(|(path, _)| path));
            Err(Error::conflict(format!("{} has edits that are not committed: {paths}", path.display()))
                .hint("commit them, move them away, or discard them with --force"))
        };
        let (tree, changes) = self.reading(&version.tree, |reader, tree| {
            let changes =
                reader.checkout(&tree, &mut folder.working, &|it| folder.left_out.has(it), allow)?;
            Ok((tree, changes))
        })?;
        let instead_of = head.filter(|head| head.tree.root != version.tree.root).map(|head| head.commit);
        folder.mark(&tree, &Origin { instead_of, ..Origin::at(version) });
        Ok(changes)
    }

    /// Those of the `going` entries that no stored version is found to have at the same path. `held` is
    /// all that the folder holds.
    fn unsaved(&self, going: &Tree, held: &Tree, origin: Option<&Origin>, dataset: &Name) -> Result<Tree> {
        let mut unsaved = going.only(|_, entry| *entry != Entry::EmptyFolder);
        let search = |unsaved: &mut Tree, dataset, commit| -> Result<()> {
            if !unsaved.is_empty()
                && let Some(kept) = self.kept_tree(dataset, commit)?
            {
                *unsaved = unsaved.only(|path, entry| kept.get(path) != Some(entry));
            }
            Ok(())
        };
        if let Some(origin) = origin {
            search(&mut unsaved, &origin.dataset, origin.commit)?;
        }
        if unsaved.is_empty() {
            return Ok(unsaved);
        }
        let (root, mut commits) = (held.root(), self.commits(dataset, None)?);
        commits.retain(|commit| commit.temporary.as_deref().is_none_or(|fate| fate == "open"));
        let equal = commits.iter().filter(|commit| commit.tree.root == root);
        let main = commits.iter().find(|commit| *commit.branch == *MAIN);
        for commit in equal.chain(main).chain(commits.iter().take(SEARCHED)) {
            search(&mut unsaved, dataset, commit.commit)?;
        }
        Ok(unsaved)
    }
}
