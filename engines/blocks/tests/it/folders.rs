//! A folder comes back as it was.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use graven_blocks::{Reader, Tree, Writer};
use graven_values::{Code, Hash};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use crate::memory::{Memory, folder, noise};

/// Everything in a folder, read without the code under test.
fn contents(dir: &Path) -> BTreeMap<PathBuf, String> {
    let found = walkdir::WalkDir::new(dir).min_depth(1).into_iter().map(Result::unwrap);
    let described = found.map(|found| {
        let what = if found.path_is_symlink() {
            format!("link to {:?}", fs::read_link(found.path()).unwrap())
        } else if found.file_type().is_dir() {
            "folder".to_owned()
        } else {
            let executable = found.metadata().unwrap().permissions().mode() & 0o100;
            format!("{} {executable}", Hash::of(&fs::read(found.path()).unwrap()))
        };
        (found.path().strip_prefix(dir).unwrap().to_owned(), what)
    });
    described.collect()
}

fn round_trip(dir: &Path) -> Tree {
    let (memory, before) = (Memory::default(), contents(dir));
    let (tree, stored, _) = memory.commit(dir, &[]);
    assert_eq!(stored.root, tree.root());
    assert_eq!(contents(memory.checkout(&stored).path()), before);
    assert_eq!(contents(dir), before);
    tree
}

fn paths(tree: &Tree) -> Vec<&str> {
    tree.entries().map(|(path, _)| path.to_str().unwrap()).collect()
}

#[test]
fn executables_links_and_empty_things_come_back() {
    let (dir, outside) = (folder("run.sh=echo a/b/c=1 a.txt empty/deep/"), folder("secret=1"));
    fs::set_permissions(dir.path().join("run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("nowhere", dir.path().join("dangling")).unwrap();
    symlink("..//a/./b/", dir.path().join("a/relative")).unwrap();
    symlink(outside.path(), dir.path().join("out")).unwrap();
    let tree = round_trip(dir.path());
    assert_eq!(paths(&tree), ["a/b/c", "a/relative", "a.txt", "dangling", "empty/deep", "out", "run.sh"]);
}

/// Apple's file systems cannot hold these names side by side.
#[cfg(target_os = "linux")]
#[test]
fn names_are_bytes() {
    let dir = folder("");
    let names = ["caf\u{e9}".as_bytes(), "cafe\u{301}".as_bytes(), b"caf\xe9", b"a\\b\n", b"..."];
    for name in names {
        fs::write(dir.path().join(OsStr::from_bytes(name)), name).unwrap();
    }
    assert_eq!(round_trip(dir.path()).files().count(), 5);
}

#[test]
fn line_ends_and_an_edit_with_the_old_mtime_make_new_versions() {
    let (memory, dir) = (Memory::default(), folder(""));
    let (path, mut known, mut versions) = (dir.path().join("data"), Vec::new(), Vec::new());
    for content in ["a\r\n", "a\n", "b\n"] {
        fs::write(&path, content).unwrap();
        fs::File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let (_, stored, _) = memory.commit(dir.path(), &known);
        known.extend(&stored.packs);
        versions.push((stored, content));
    }
    for (stored, content) in versions {
        assert_eq!(memory.load(&stored).unwrap(), content.as_bytes());
    }
}

#[test]
fn a_file_is_cut_alike_whether_streamed_or_in_memory() {
    for length in [0, 1, 256 << 10, 3 << 20, 4 << 20, (4 << 20) + 1, 40 << 20] {
        let (dir, mut bytes) = (folder(""), noise(1, length));
        bytes[length / 2..length / 4 * 3 + length % 4 / 2].fill(0);
        fs::write(dir.path().join("data"), &bytes).unwrap();
        let tree = round_trip(dir.path());
        assert_eq!(tree.files().next().unwrap().1.hash, Hash::of(&bytes));
        let memory = Memory::default();
        let (stored, _) = memory.store(&bytes, &[]);
        assert_eq!((stored.root, stored.files, stored.bytes), (tree.root(), 1, length as u64));
        assert!(memory.load(&stored).unwrap() == bytes);
    }
}

#[test]
fn only_the_named_paths_are_stored() {
    let dir = folder("a/x=1 a/y=2 b/x=3 b/y=4 c/ d=5");
    symlink("a", dir.path().join("link")).unwrap();
    let add = |named: &[&str]| {
        let named: Vec<_> = named.iter().map(PathBuf::from).collect();
        Writer::new(&Memory::default(), &[]).unwrap().add_paths(dir.path(), &named)
    };
    let tree = add(&["./b/x", "a/", "a/x", "c", "link", "c"]).unwrap();
    assert_eq!(paths(&tree), ["a/x", "a/y", "b/x", "c", "link"]);
    assert!(add(&[]).unwrap().is_empty());
    assert_eq!(add(&["missing"]).unwrap_err().code, Code::NotFound);
    for refused in [&["../d"][..], &["a", "a/../d"], &["/d"], &["link/x"]] {
        assert_eq!(add(refused).unwrap_err().code, Code::InvalidInput, "{refused:?}");
    }
}

#[test]
fn a_socket_is_refused_by_name() {
    let dir = folder("a/b=1");
    let _socket = UnixListener::bind(dir.path().join("a/plug")).unwrap();
    let error = Writer::new(&Memory::default(), &[]).unwrap().add_folder(dir.path()).unwrap_err();
    assert!(error.code == Code::InvalidInput && error.message.contains("a/plug"), "{error}");
}

#[test]
fn a_name_cannot_leave_the_tree() {
    let file = Writer::new(&Memory::default(), &[]).unwrap().add_bytes(b"x").unwrap();
    for name in ["", ".", "..", "../a", "/a", "a/", "a//b", "a/../b", "a\0"] {
        assert_eq!(Tree::single(name, file.clone()).unwrap_err().code, Code::InvalidInput, "{name:?}");
    }
}

#[test]
fn a_restore_never_overwrites_and_a_wrong_path_gets_a_hint() {
    let (memory, mine) = (Memory::default(), folder("model=mine"));
    let (tree, stored, _) = memory.commit(folder("model=stored").path(), &[]);
    let reader = Reader::open(&memory, &stored.packs).unwrap();
    for target in [mine.path().to_owned(), mine.path().join("model")] {
        assert_eq!(reader.restore(&tree, &target).unwrap_err().code, Code::Conflict);
    }
    assert_eq!(fs::read(mine.path().join("model")).unwrap(), b"mine");
    reader.restore(&tree, &mine.path().join("new/deep")).unwrap();
    assert_eq!(fs::read(mine.path().join("new/deep/model")).unwrap(), b"stored");
    assert_eq!(reader.read(&tree, "modle").unwrap_err().hint.unwrap(), "did you mean \"model\"?");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_folder_comes_back(
        entries in btree_map("(d[a .-]?/){0,3}f[a .-]{0,2}", (0..4, vec(0..3u8, 0..200)), 0..20),
    ) {
        let dir = TempDir::new().unwrap();
        for (path, (kind, bytes)) in entries {
            let path = dir.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match kind {
                0 => fs::create_dir(path).unwrap(),
                1 => symlink(format!("../{}", bytes.len()), path).unwrap(),
                _ => fs::write(path, bytes).unwrap(),
            }
        }
        round_trip(dir.path());
    }
}
