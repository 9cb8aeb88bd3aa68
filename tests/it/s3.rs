//! Blobs on a real S3 service.

use std::fs;

use graven_testbed::S3;
use rand::{Rng, SeedableRng};
use serde_json::json;

use crate::home::{Home, Ran, wait_until};
use crate::server::Server;

fn noise(seed: u64, bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    rand::rngs::StdRng::seed_from_u64(seed).fill_bytes(&mut noise);
    noise
}

fn checked_out(home: &Home, version: &str, file: &str) -> Vec<u8> {
    let _ = fs::remove_dir_all(home.path("out"));
    home.json(&format!("data checkout {version} out"));
    fs::read(home.path("out").join(file)).unwrap()
}

/// Runs the test with the user's home and the one that holds the bucket: directly, then through a server.
fn each_way(test: impl Fn(&Home, &Home)) {
    let home = Home::on_s3();
    test(&home, &home);
    let server = Server::start(Home::on_s3());
    test(&server.user("ada", "write"), &server.home);
    assert!(!home.path(".graven/blobs").exists() && !server.home.path(".graven/blobs").exists());
}

#[test]
fn versions_come_back_and_a_discard_deletes_its_objects() {
    each_way(|user, home| {
        let (kept, passing) = (noise(1, 3 << 20), noise(2, 1 << 20));
        user.write("work/kept", &kept);
        user.json("data commit d work");
        let before = home.stored_packs();
        user.write("work/passing", &passing);
        user.json("data commit d work --branch try");
        assert!(checked_out(user, "d@try", "passing") == passing);
        assert!(home.stored_packs().len() > before.len());
        user.json("data discard d@try");
        assert!(home.stored_packs() == before);
        assert_eq!(home.bucket().keys()[..2], ["markers/log-id", "markers/store-id"]);
        assert!(checked_out(user, "d", "kept") == kept);
    });
}

#[test]
fn collection_frees_stray_packs_and_no_other_object() {
    each_way(|user, home| {
        user.write("work/a", "kept");
        user.json("data commit d work");
        home.bucket().put("packs/notes.txt", b"not graven's");
        let before = home.bucket().keys();
        let other = Home::new();
        other.json("data commit d .");
        let (id, stray) = other.stored_packs().pop_first().unwrap();
        home.bucket().put(&format!("packs/{id}"), &stray);
        assert_eq!(user.json("data gc")["files"], 0);
        assert_eq!(user.json("data gc --min-age 0"), json!({"files": 1, "bytes": stray.len()}));
        assert_eq!((home.bucket().keys(), checked_out(user, "d", "a")), (before, b"kept".to_vec()));
    });
}

#[test]
fn a_fit_that_fails_its_gate_leaves_nothing_and_one_that_passes_predicts() {
    each_way(|user, home| {
        let failed = user.run("fit penguins.csv --target species --trials 2 --require 'accuracy > 1'");
        assert!(failed.status != 0 && user.event_types().contains(&"DatasetDiscarded".to_owned()));
        assert_eq!(home.stored_packs().len(), 0);
        user.fit("");
        assert!(user.run("predict penguins penguins.csv").exited(0).out.contains("Adelie"));
    });
}

#[test]
fn a_log_refuses_any_bucket_but_its_own() {
    let (home, other) = (Home::on_s3(), Home::on_s3());
    home.list("model list");
    other.list("model list");
    let (own, empty) = (home.bucket().clone(), S3::shared().bucket());
    let mut home = home;
    for wrong in [other.bucket().clone(), empty.clone()] {
        home = home.in_bucket(wrong);
        assert!(home.refusal("model list", 2).contains("do not belong together"));
    }
    assert!(empty.keys().is_empty());
    assert!(Home::new().in_bucket(own.clone()).refusal("model list", 2).contains("do not belong together"));
    home.in_bucket(own).list("model list");
}

#[test]
fn wrong_keys_are_explained_and_no_trace_shows_them() {
    let home = Home::on_s3().with("AWS_SECRET_ACCESS_KEY", "hush-hush").with("GRAVEN_LOG", "trace");
    let Ran { status, out, err } = home.run("model list");
    assert!(status != 0 && err.contains("access is refused") && err.contains("hint: check AWS_"), "{err}");
    assert!(!format!("{out}{err}").contains("hush-hush"));
}

/// Kills the service once a commit's first pack has arrived, and starts it again.
fn commit_across_a_crash(service: &S3, user: &Home, home: &Home) {
    user.write("work/a", "first");
    let first = user.json("data commit d work")["commit"].take();
    let (before, big) = (home.bucket().keys().len(), noise(3, 120 << 20));
    user.write("work/big", &big);
    let commit = user.start("data commit d work");
    wait_until("a pack has arrived", || home.bucket().keys().len() > before);
    // Held still, so that it cannot finish first.
    commit.signal("STOP");
    let arrived = home.bucket().keys().len();
    service.stop();
    let away = home.run("data log d");
    assert!(away.status != 0 && away.err.contains("that the S3 service runs there"), "{}", away.err);
    commit.signal("CONT");
    service.start_again();
    // On a busy machine the restart may take longer than graven waits.
    let ended = commit.wait();
    if ended.status != 0 {
        assert!(ended.err.contains("that the S3 service runs there"), "{}", ended.err);
        assert_eq!(user.json("data commit d work")["changed"], true);
    }
    assert!(home.bucket().keys().len() > arrived, "the commit had ended before the crash");
    assert!(checked_out(user, "d", "big") == big);
    assert_eq!(checked_out(user, &format!("d@{}", first.as_str().unwrap()), "a"), b"first");
}

#[test]
fn a_crash_of_the_service_under_a_commit_loses_nothing() {
    let service = S3::start();
    let home = Home::new().in_bucket(service.bucket());
    commit_across_a_crash(&service, &home, &home);
    let server = Server::start(Home::new().in_bucket(service.bucket()));
    commit_across_a_crash(&service, &server.user("ada", "write"), &server.home);
}
