//! Dataset versions and their branches.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use rand::{Rng, SeedableRng};
use serde_json::json;

use crate::home::{Home, PENGUINS, files_in};
use crate::server::Server;

#[test]
fn a_commit_leaves_out_homes_and_the_git_repository() {
    let home = Home::new();
    ["sub/.graven/log.sqlite", ".git/HEAD", "sub/kept"].iter().for_each(|name| home.write(name, "x"));
    let commit = || home.json("--home sub/state data commit all .");
    assert_eq!((&commit()["files"], &commit()["changed"]), (&json!(2), &json!(false)));
    home.json("--home sub/state data checkout all copy");
    assert_eq!(
        (home.read("copy/penguins.csv").as_str(), files_in(&home.path("copy/sub")).len()),
        (PENGUINS, 1)
    );
}

#[test]
fn fit_takes_a_dataset_that_is_its_table_and_drops_no_other_file() {
    let home = Home::new();
    home.write("rows/penguins.csv", PENGUINS);
    let commit = home.json("data commit penguins rows")["commit"].take();
    assert_eq!(home.fit("")["commit"], commit);
    home.write("rows/notes.txt", "mine");
    home.json("data commit penguins rows");
    assert!(home.refusal("fit penguins.csv --target species", 2).contains("--name"));
}

#[test]
fn of_two_fits_with_other_targets_at_once_only_one_gets_the_name() {
    let home = Home::new();
    let fits = ["species", "island"]
        .map(|target| home.start(&format!("fit penguins.csv --target {target} --trials 2 --budget 20s")));
    let mut statuses = fits.map(|fit| fit.wait().status);
    statuses.sort_unstable();
    assert_eq!((statuses, home.list("model list").len()), ([0, 2], 1));
}

fn noise(seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; 1 << 20];
    rand::rngs::StdRng::seed_from_u64(seed).fill_bytes(&mut bytes);
    bytes
}

/// Commits exactly these files.
fn commit(home: &Home, branch: &str, files: &[(&str, &[u8])]) {
    let _ = fs::remove_dir_all(home.path("work"));
    files.iter().for_each(|(name, bytes)| home.write(&format!("work/{name}"), bytes));
    home.json(&format!("data commit d work --branch {branch}"));
}

fn contents(home: &Home, version: &str) -> Vec<Vec<u8>> {
    let _ = fs::remove_dir_all(home.path("out"));
    home.json(&format!("data checkout {version} out"));
    files_in(&home.path("out")).iter().map(|file| fs::read(file).unwrap()).collect()
}

#[test]
fn a_discard_frees_the_branch_and_harms_no_other_with_equal_bytes() {
    let server = Server::start(Home::new());
    let (local, remote) = (Home::new(), server.user("ada", "write"));
    for (user, home) in [(&local, &local), (&remote, &server.home)] {
        commit(user, "main", &[("a", b"kept")]);
        let before = home.packs();
        ["one", "two"].iter().for_each(|branch| commit(user, branch, &[("a", b"kept"), ("big", &noise(1))]));
        user.json("data discard d@one");
        assert!(contents(user, "d@two") == [b"kept".to_vec(), noise(1)]);
        user.json("data discard d@two");
        assert_eq!(home.packs(), before);
        assert!(user.refusal("data checkout d@two gone", 2).contains("discarded"));
    }
}

#[test]
fn separate_changes_merge_and_clashing_ones_keep_their_branch() {
    let home = Home::new();
    commit(&home, "main", &[("a", b"1"), ("b", b"1"), ("c", b"1")]);
    commit(&home, "ours", &[("a", b"1"), ("b", b"1"), ("c", b"1"), ("passing", &noise(1))]);
    commit(&home, "ours", &[("a", b"2"), ("b", b"1"), ("d", b"2")]);
    commit(&home, "clashing", &[("a", b"1"), ("b", b"4"), ("c", b"1")]);
    commit(&home, "main", &[("a", b"1"), ("b", b"3"), ("c", b"1")]);
    let before = home.list("data log d")[0]["commit"].clone();
    home.json("data merge d@ours");
    assert_eq!(contents(&home, "d"), [b"2", b"3", b"2"]);
    let diff = home.json(&format!("data diff d@{} d", before.as_str().unwrap()));
    assert_eq!(
        diff,
        json!({
            "added": [{"path": "d", "new_bytes": 1}],
            "removed": [{"path": "c", "old_bytes": 1}],
            "modified": [{"path": "a", "old_bytes": 1, "new_bytes": 1}],
        })
    );
    assert!(home.packs().iter().all(|pack| pack.metadata().unwrap().len() < 10_000));
    assert!(home.refusal("data merge d@clashing", 2).contains("have both changed b"));
    assert_eq!(contents(&home, "d@clashing"), [b"1", b"4", b"1"]);
}

#[test]
fn modes_links_and_line_ends_come_back_as_they_were() {
    let home = Home::new();
    commit(&home, "main", &[("run", b"a\r\n")]);
    fs::write(home.path("work/run"), "a\n").unwrap();
    fs::set_permissions(home.path("work/run"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("../nowhere", home.path("work/link")).unwrap();
    symlink("run", home.path("work/near")).unwrap();
    assert_eq!(home.json("data commit d work")["changed"], true);
    home.json("data checkout d out");
    assert!(
        home.read("out/run") == "a\n"
            && home.path("out/run").metadata().unwrap().permissions().mode() & 0o100 != 0
    );
    assert_eq!(fs::read_link(home.path("out/link")).unwrap().to_str(), Some("../nowhere"));
    assert_eq!(fs::read_link(home.path("out/near")).unwrap().to_str(), Some("run"));
}

#[test]
fn an_executions_branch_is_not_the_users_to_close_or_reopen() {
    let home = Home::new();
    let execution = home.fit("")["execution"].as_str().unwrap().to_owned();
    assert!(home.refusal(&format!("data discard penguins@{execution}"), 2).contains("execution's branch"));
    home.write("late", noise(1));
    let packs = home.packs();
    assert!(
        home.refusal(&format!("data commit penguins late --branch {execution}"), 2)
            .contains("execution's branch")
    );
    assert_eq!(home.packs(), packs);
}

#[test]
fn collection_frees_old_uploads_that_nothing_names() {
    let (home, other) = (Home::new(), Home::new());
    commit(&home, "main", &[("a", b"kept")]);
    commit(&home, "open", &[("a", b"also kept")]);
    commit(&other, "main", &[("big", &noise(1))]);
    let (before, stray) = (home.packs(), other.packs().remove(0));
    let name = stray.file_name().unwrap().to_str().unwrap();
    ["", "#1"]
        .iter()
        .for_each(|end| home.write(&format!(".graven/blobs/packs/{name}{end}"), fs::read(&stray).unwrap()));
    assert_eq!(home.json("data gc")["files"], 0);
    assert_eq!(
        home.json("data gc --min-age 0"),
        json!({"files": 2, "bytes": 2 * stray.metadata().unwrap().len()})
    );
    assert_eq!((home.packs(), contents(&home, "d@open")), (before, vec![b"also kept".to_vec()]));
}
