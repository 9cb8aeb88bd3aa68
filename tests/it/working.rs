//! Users' working folders: status, the cache, checkout in place, and stale folders.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::time::Duration;

use serde_json::{Value, json};

use crate::home::{Home, files_in};
use crate::server::Server;

/// Writes `name=content` pairs into a folder and commits it. Returns the version.
fn commit(home: &Home, dir: &str, files: &str) -> String {
    write(home, dir, files);
    format!("d@{}", home.json(&format!("data commit d {dir}"))["commit"].as_str().unwrap())
}

fn write(home: &Home, dir: &str, files: &str) {
    for (name, content) in files.split_whitespace().map(|pair| pair.split_once('=').unwrap()) {
        home.write(&format!("{dir}/{name}"), content);
    }
}

/// A flat folder, as `name=content` pairs.
fn held(home: &Home, dir: &str) -> String {
    let pair = |path: &std::path::PathBuf| {
        format!("{}={}", path.file_name().unwrap().display(), fs::read_to_string(path).unwrap_or_default())
    };
    files_in(&home.path(dir)).iter().map(pair).collect::<Vec<_>>().join(" ")
}

fn version(home: &Home, version: &str) -> String {
    home.json(&format!("data checkout {version} out --force"));
    held(home, "out")
}

fn status(home: &Home, words: &str) -> Value {
    let status = home.json(&format!("data status {words}"));
    json!([status["added"], status["removed"], status["modified"]])
}

#[test]
fn status_compares_with_a_version_or_with_the_folders_own_last() {
    let home = Home::new();
    commit(&home, "w", "a=1 b=1 sub/c=1");
    assert_eq!(status(&home, "w"), json!([[], [], []]));
    write(&home, "w", "a=2 new=1");
    fs::remove_file(home.path("w/b")).unwrap();
    let (packs, edits) = (home.packs(), json!([[{"path": "new"}], [{"path": "b"}], [{"path": "a"}]]));
    assert_eq!([status(&home, "w"), status(&home, "d w")], [edits.clone(), edits.clone()]);
    let inside = home.command("data status").current_dir(home.path("w/sub")).output().unwrap();
    assert!(String::from_utf8(inside.stdout).unwrap().contains("modified     a"));
    assert_eq!(home.packs(), packs);
    commit(&home, "other", "z=1");
    assert_eq!(status(&home, "w"), edits);
    assert!(home.refusal("data status", 2).contains("data status REPO DIR"));
}

#[test]
fn an_edit_that_keeps_the_size_and_the_mtime_is_committed() {
    let home = Home::new();
    write(&home, "w", "a=old");
    // Long enough for the cache to vouch for the file.
    std::thread::sleep(Duration::from_millis(60));
    commit(&home, "w", "");
    let before = home.path("w/a").metadata().unwrap().modified().unwrap();
    write(&home, "w", "a=new");
    fs::File::options().write(true).open(home.path("w/a")).unwrap().set_modified(before).unwrap();
    assert_eq!(version(&home, &commit(&home, "w", "")), "a=new");
}

#[test]
fn the_cache_never_stands_in_for_bytes_and_may_be_damaged() {
    let home = Home::new();
    write(&home, "w", "a=1");
    std::thread::sleep(Duration::from_millis(60));
    home.json("data commit d w --branch gone");
    home.json("data discard d@gone");
    assert_eq!(version(&home, &commit(&home, "w", "")), "a=1");
    for cache in files_in(&home.path(".graven/folders")) {
        let mut bytes = fs::read(&cache).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(cache, bytes).unwrap();
    }
    assert_eq!(home.json("data commit d w")["changed"], false);
    assert_eq!(held(&home, "w"), "a=1");
}

#[test]
fn a_checkout_over_edits_is_refused_and_keeps_them() {
    let server = Server::start(Home::new());
    let homeless = server.user("ada", "write");
    fs::remove_dir(homeless.path(".graven")).unwrap();
    let cache = homeless.path("cache");
    let homeless = homeless.with("XDG_CACHE_HOME", cache.display()).with("HOME", cache.display());
    for home in [&Home::new(), &homeless] {
        let first = commit(home, "w", "a=1 b=1 same=1");
        commit(home, "w", "b=2 c=2");
        write(home, "w", "a=edit new=mine");
        assert!(home.refusal(&format!("data checkout {first} w"), 2).contains("not committed: a, new |"));
        assert_eq!(held(home, "w"), "a=edit b=2 c=2 new=mine same=1");
        let inode = || home.path("w/same").metadata().unwrap().ino();
        let before = inode();
        home.json(&format!("data checkout {first} w --force"));
        assert_eq!((held(home, "w").as_str(), inode()), ("a=1 b=1 same=1", before));
        home.json("data checkout d w");
        assert_eq!(held(home, "w"), "a=1 b=2 c=2 same=1");
        assert_eq!(status(home, "w"), json!([[], [], []]));
    }
    assert!(cache.exists() && !homeless.path(".graven").exists());
}

#[test]
fn what_only_a_discarded_branch_had_is_unsaved_and_a_copy_of_an_old_version_is_not() {
    let home = Home::new();
    (0..12).for_each(|number| drop(commit(&home, "w", &format!("a={number}"))));
    write(&home, "copy", "a=0");
    home.json("data checkout d copy");
    assert_eq!(held(&home, "copy"), "a=11");
    write(&home, "w", "b=only");
    home.json("data commit d w --branch gone");
    home.json("data discard d@gone");
    assert!(home.refusal("data checkout d w", 2).contains("not committed: b"));
}

#[test]
fn a_checkout_writes_through_no_link_and_leaves_homes_and_git_alone() {
    let home = Home::new();
    commit(&home, "v", "sub/a=1");
    write(&home, "outside", "a=theirs");
    write(&home, "w", ".git/HEAD=x old/.graven/log=x old/file=x");
    symlink("../outside", home.path("w/sub")).unwrap();
    symlink("../outside", home.path("w/.graven-checkout")).unwrap();
    home.json("data checkout d w --force");
    assert_eq!([held(&home, "outside"), held(&home, "w/sub")], ["a=theirs", "a=1"]);
    assert_eq!([held(&home, "w/.git"), held(&home, "w/old/.graven")], ["HEAD=x", "log=x"]);
    assert_eq!(held(&home, "w"), ".git= old= sub=");
    commit(&home, "file", "old=1");
    assert!(home.refusal("data checkout d w --force", 2).contains("leaves that path alone"));
    assert!(home.refusal("data checkout d .graven/blobs --force", 2).contains("lies in a home"));
    assert!(home.refusal("data checkout d penguins.csv --force", 2).contains("cannot make the folder"));
}

#[test]
fn a_checkout_that_fails_changes_nothing_and_one_cut_short_can_be_run_again() {
    let home = Home::new();
    commit(&home, "w", "a=1 b=1 c=1");
    let old = home.packs();
    commit(&home, "v", "a=precious b=2 d=2");
    let pack = home.packs().into_iter().find(|pack| !old.contains(pack)).unwrap();
    let whole = fs::read(&pack).unwrap();
    let mut damaged = whole.clone();
    damaged[whole.windows(8).position(|bytes| bytes == b"precious").unwrap()] ^= 1;
    fs::write(&pack, damaged).unwrap();
    assert_eq!(home.run("--json data checkout d w").json()["error"]["code"], "CORRUPT");
    assert_eq!(held(&home, "w"), "a=1 b=1 c=1");
    fs::write(&pack, whole).unwrap();
    // As a kill among the renames leaves it.
    fs::remove_file(home.path("w/c")).unwrap();
    write(&home, "w", "a=precious .graven-checkout/b=2");
    assert_eq!(status(&home, "w")[0], json!([]));
    home.json("data checkout d w");
    assert_eq!(held(&home, "w"), "a=precious b=2 d=2");
}

#[test]
fn a_stale_folder_keeps_what_others_committed_and_a_clash_is_refused() {
    let home = Home::new();
    commit(&home, "ours", "a=1 b=1");
    home.json("data checkout d theirs");
    commit(&home, "theirs", "b=2 c=2");
    assert_eq!(version(&home, &commit(&home, "ours", "a=3")), "a=3 b=2 c=2");
    assert_eq!(version(&home, &commit(&home, "ours", "a=4")), "a=4 b=2 c=2");
    home.json("data commit d ours --branch new");
    assert_eq!([version(&home, "d@new"), held(&home, "ours")], ["a=4 b=2 c=2", "a=4 b=1"]);
    write(&home, "ours", "b=5");
    assert!(home.refusal("data commit d ours", 2).contains("have both changed b"));
    home.json("data commit d ours --force");
    assert_eq!(version(&home, "d"), "a=4 b=5");
}

#[test]
fn a_folder_that_went_by_a_branch_still_keeps_what_others_put_on_main() {
    for fate in ["log d", "discard d@side", "merge d@side"] {
        let home = Home::new();
        commit(&home, "ours", "a=1");
        home.json("data checkout d theirs");
        commit(&home, "theirs", "before=2");
        write(&home, "ours", "a=3");
        home.json("data commit d ours --branch side");
        commit(&home, "theirs", "later=2");
        home.json(&format!("data {fate}"));
        assert_eq!(version(&home, &commit(&home, "ours", "")), "a=3 before=2 later=2", "{fate}");
    }
}

#[test]
fn folders_that_commit_at_once_lose_nothing() {
    let (home, names) = (Home::new(), ["b", "c", "e", "f"]);
    commit(&home, "w", "a=1");
    for name in names {
        home.json(&format!("data checkout d {name}"));
        write(&home, name, &format!("{name}=1"));
    }
    for running in names.map(|name| home.start(&format!("data commit d {name}"))) {
        running.wait().exited(0);
    }
    assert_eq!(version(&home, "d"), "a=1 b=1 c=1 e=1 f=1");
}

#[test]
fn a_fresh_folder_or_an_old_version_becomes_the_next_one() {
    let home = Home::new();
    let first = commit(&home, "w", "a=1");
    assert_eq!(version(&home, &commit(&home, "fresh", "b=2")), "b=2");
    home.json(&format!("data checkout {first} old"));
    assert_eq!(version(&home, &commit(&home, "old", "")), "a=1");
    fs::remove_dir_all(home.path("fresh")).unwrap();
    assert_eq!(version(&home, &commit(&home, "fresh", "z=3")), "z=3");
}

#[test]
fn line_ends_and_spellings_of_a_name_are_kept_apart() {
    let home = Home::new();
    let versions = ["a\r\n", "a\n"].map(|text| {
        home.write("w/a", text);
        commit(&home, "w", "")
    });
    assert_eq!(versions.map(|name| version(&home, &name)), ["a=a\r\n", "a=a\n"]);
    let names = ["caf\u{e9}".as_bytes(), "cafe\u{301}".as_bytes(), b"caf\xe9"];
    let path = |dir, name| home.path(dir).join(OsStr::from_bytes(name));
    names.iter().for_each(|name| fs::write(path("w", name), name).unwrap());
    assert_eq!(status(&home, "w")[0].as_array().unwrap().len(), 3);
    version(&home, &commit(&home, "w", ""));
    assert_eq!(names.map(|name| fs::read(path("out", name)).unwrap()), names);
    assert_eq!(files_in(&home.path("out")).len(), 4);
}
