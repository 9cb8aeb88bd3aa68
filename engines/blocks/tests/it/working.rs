//! Working folders: any tree checks out over any other, and trees compare and overlay by path.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use graven_blocks::{Changes, Reader, Tree, Working, Writer};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use crate::memory::Memory;

/// Few names, so that files, folders and links keep meeting. What does not fit is left out.
fn folder(entries: &[(String, u8)]) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (path, kind) in entries {
        let path = dir.path().join(path);
        if fs::create_dir_all(path.parent().unwrap()).is_err() || path.symlink_metadata().is_ok() {
            continue;
        }
        match kind {
            0 => fs::create_dir(&path).unwrap(),
            1 => symlink("nowhere/at/all", &path).unwrap(),
            _ => fs::write(&path, [kind / 2]).unwrap(),
        }
        if *kind == 3 {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }
    dir
}

fn tree_of(dir: &Path) -> Tree {
    Working::new(dir).tree(&|_| false).unwrap()
}

fn entries() -> impl Strategy<Value = Vec<(String, u8)>> {
    let path = prop::collection::vec(prop::sample::select(&["a", "a.b", "b"][..]), 1..4);
    prop::collection::vec((path.prop_map(|parts| parts.join("/")), 0..5u8), 0..8)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_tree_checks_out_over_any_other(old in entries(), new in entries()) {
        let (memory, old, new) = (Memory::default(), folder(&old), folder(&new));
        let mut writer = Writer::new(&memory, &[]).unwrap();
        let (before, tree) = (tree_of(old.path()), writer.add_folder(new.path()).unwrap());
        let ([stored], _) = writer.finish([&tree]).unwrap();
        let reader = Reader::open(&memory, &stored.packs).unwrap();
        let changes = reader.checkout(&tree, &mut Working::new(old.path()), &|_| false, |_, _| Ok(())).unwrap();
        prop_assert_eq!(changes == Changes::default(), before == tree);
        prop_assert_eq!(tree_of(old.path()), tree);
    }

    #[test]
    fn an_overlay_is_what_adding_the_lower_entries_where_they_fit_gives(top in entries(), under in entries()) {
        let (below, above) = (tree_of(folder(&under).path()), tree_of(folder(&top).path()));
        let both = below.overlaid(&above);
        let added = above.changes(&both);
        prop_assert!(added.removed.is_empty() && added.modified.is_empty());
        prop_assert!(added.added.iter().all(|path| both.get(path) == below.get(path)));
        let fitted = tree_of(folder(&[top, under].concat()).path());
        let mut fitting = below.entries().filter(|(path, entry)| fitted.get(path) == Some(entry));
        prop_assert!(fitting.all(|(path, entry)| both.get(path) == Some(entry)));
    }
}

#[test]
fn a_large_file_is_hashed_as_it_is_stored_and_comes_back_whole() {
    let (memory, dir, out) = (Memory::default(), TempDir::new().unwrap(), TempDir::new().unwrap());
    let mut bytes = vec![0; (13 << 20) + 5];
    blake3::Hasher::new().finalize_xof().fill(&mut bytes);
    fs::write(dir.path().join("noise"), &bytes).unwrap();
    let rows: String = (0..600_000).map(|row| format!("{row},{}\n", row % 97)).collect();
    fs::write(dir.path().join("rows.csv"), &rows).unwrap();
    fs::write(dir.path().join("few.csv"), &rows[..3 << 20]).unwrap();
    let mut writer = Writer::new(&memory, &[]).unwrap();
    let tree = writer.add_folder(dir.path()).unwrap();
    assert_eq!(tree_of(dir.path()), tree);
    let ([stored], _) = writer.finish([&tree]).unwrap();
    Reader::open(&memory, &stored.packs).unwrap().restore(&tree, out.path()).unwrap();
    assert!(fs::read(out.path().join("noise")).unwrap() == bytes);
}
