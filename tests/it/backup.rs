//! `audit export` and `audit import`.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use graven_testbed::S3;
use serde_json::{Value, json};

use crate::home::{Home, files_in, wait_until};

fn on_a_server() -> Home {
    Home::on_postgres().in_bucket(S3::shared().bucket())
}

fn commit(home: &Home, text: &str, more: &str) {
    home.write("work/a", text.repeat(50));
    home.json(&format!("data commit d work {more}"));
}

fn checked_out(home: &Home, version: &str) -> String {
    let _ = fs::remove_dir_all(home.path("out"));
    home.json(&format!("data checkout {version} out"));
    home.read("out/a")
}

/// Returns the archive's path, and the position at which it ends.
fn export(home: &Home, name: &str, since: u64) -> (String, u64) {
    let last = home.json(&format!("audit export {name} --since {since}"))["last"].as_u64().unwrap();
    (home.path(name).display().to_string(), last)
}

fn root(home: &Home) -> Value {
    home.json("audit verify")["root"].take()
}

#[track_caller]
fn assert_same(one: &Home, other: &Home) {
    assert_eq!(root(one), root(other));
    assert!(one.stored_packs() == other.stored_packs());
}

#[test]
fn a_history_moves_to_postgres_and_s3_and_back() {
    let (laptop, server, back) = (Home::new(), on_a_server(), Home::new());
    commit(&laptop, "first", "");
    laptop.fit("");
    let predicted = laptop.run("predict penguins penguins.csv").exited(0).out;
    let exported = laptop.json("audit export --output all.tar");
    let verified = laptop.json("audit verify");
    assert_eq!((&exported["events"], &exported["root"]), (&verified["events"], &verified["root"]));
    assert_eq!(exported["packs"], laptop.packs().len());
    assert_eq!(server.json(&format!("audit import {}", laptop.path("all.tar").display())), exported);
    assert_same(&laptop, &server);
    assert_eq!(server.run("predict penguins penguins.csv").exited(0).out, predicted);

    commit(&server, "second", "");
    server.fit("");
    back.json(&format!("audit import {}", export(&server, "all.tar", 0).0));
    laptop
        .json(&format!("audit import {}", export(&server, "more.tar", exported["last"].as_u64().unwrap()).0));
    for home in [&back, &laptop] {
        assert_same(home, &server);
        assert_eq!(checked_out(home, "d"), "second".repeat(50));
        assert_eq!(home.run("predict penguins@1 penguins.csv").exited(0).out, predicted);
    }
    back.fit("");
}

#[test]
fn increments_may_overlap_and_come_in_any_order_and_delete_what_they_retire() {
    let source = Home::new();
    commit(&source, "kept", "");
    commit(&source, "passing", "--branch try");
    let (whole, first_end) = export(&source, "0.tar", 0);
    source.json("data discard d@try");
    commit(&source, "later", "");
    let (second, second_end) = export(&source, "1.tar", first_end);
    commit(&source, "last", "");
    let (third, end) = export(&source, "2.tar", second_end - 3);
    let (empty, _) = export(&source, "3.tar", end);

    let stepwise = on_a_server();
    stepwise.json(&format!("audit import {whole}"));
    assert_eq!(checked_out(&stepwise, "d@try"), "passing".repeat(50));
    let before = (root(&stepwise), stepwise.stored_packs());
    assert!(stepwise.refusal(&format!("audit import {empty} {second}"), 2).contains("there is a gap"));
    assert!((root(&stepwise), stepwise.stored_packs()) == before);
    stepwise.json(&format!("audit import {second}"));
    stepwise.json(&format!("audit import {third}"));
    let at_once = Home::new();
    at_once.json(&format!("audit import {third} {empty} {whole} {second} {whole}"));
    for home in [stepwise, at_once] {
        assert_same(&home, &source);
        let again = home.json(&format!("audit import {whole} {second}"));
        assert_eq!(again, json!({"events": 0, "packs": 0, "bytes": 0, "last": end, "root": root(&source)}));
        assert_same(&home, &source);
    }
}

#[test]
fn an_increment_can_start_at_any_position() {
    let (source, copy) = (Home::new(), Home::new());
    (0..24).for_each(|round| commit(&source, &round.to_string(), ""));
    let (whole, end) = export(&source, "all.tar", 0);
    copy.json(&format!("audit import {whole}"));
    for since in [1, 15, 16, 17, 32, 47, 48, end] {
        let (increment, _) = export(&source, &format!("{since}.tar"), since);
        assert_eq!(copy.json(&format!("audit import {increment}"))["root"], root(&source));
    }
    assert!(source.refusal(&format!("audit export x.tar --since {}", end + 1), 2).contains("the log ends"));
}

#[test]
fn another_log_and_a_diverged_history_are_refused() {
    let (source, fork, opened) = (Home::new(), Home::new(), Home::new());
    commit(&source, "shared", "");
    let (whole, end) = export(&source, "0.tar", 0);
    fork.json(&format!("audit import {whole}"));
    commit(&source, "ours", "");
    commit(&fork, "theirs", "");
    let before = (root(&fork), fork.stored_packs());
    for since in [0, end] {
        let (archive, _) = export(&source, &format!("from-{since}.tar"), since);
        assert!(fork.refusal(&format!("audit import {archive}"), 2).contains("diverged"));
    }
    assert!((root(&fork), fork.stored_packs()) == before);

    opened.list("model list");
    let refusal = opened.refusal(&format!("audit import {whole}"), 2);
    assert!(
        refusal.contains("holds nothing else") && refusal.contains("--home NEW audit import"),
        "{refusal}"
    );
    opened.json(&format!("--home NEW audit import {whole}"));
    let (other, _) = export(&opened, "other.tar", 0);
    assert!(Home::new().refusal(&format!("audit import {whole} {other}"), 2).contains("different logs"));
    for (owner, why) in
        [(&opened, "belongs to another log"), (&source, "packs that the backup does not know")]
    {
        let blobs = format!("file://{}", owner.path(".graven/blobs").display());
        assert!(
            Home::new()
                .with("GRAVEN_BLOBS_URL", blobs)
                .refusal(&format!("audit import {whole}"), 2)
                .contains(why)
        );
    }
}

#[test]
fn a_damaged_or_cut_archive_writes_nothing() {
    let (source, target) = (Home::new(), Home::new());
    commit(&source, "first", "");
    commit(&source, "second", "");
    let (path, _) = export(&source, "all.tar", 0);
    let whole = fs::read(&path).unwrap();
    let after =
        |text: &[u8]| whole.windows(text.len()).rposition(|window| window == text).unwrap() + text.len();
    let pack = source.stored_packs().pop_first().unwrap().1;
    let fields = [
        "\"actor\":\"",
        "\"position\":",
        "\"log\": \"",
        "\"first\": ",
        "\"last\": ",
        "\"root\": \"",
        "packs/",
    ];
    let places = fields.iter().map(|field| after(field.as_bytes())).chain([after(&pack) - pack.len()]);
    let flipped = places.map(|place| {
        let mut bytes = whole.clone();
        bytes[place] ^= 1;
        bytes
    });
    let cut = [0, 100, 512, after(&pack), after(b"\"root\"")].map(|end| whole[..end].to_vec());
    for bytes in flipped.chain(cut) {
        target.write("bad.tar", bytes);
        assert!(target.refusal("audit import bad.tar", 2).contains("bad.tar is damaged"));
        assert!(files_in(&target.path(".graven/blobs")).is_empty());
    }
    assert!(target.refusal("audit export x.tar", 2).contains("no log here"));
    target.json(&format!("audit import {path}"));
    assert_same(&target, &source);
}

#[test]
fn an_import_that_stopped_before_its_events_can_be_run_again() {
    let (source, target) = (Home::new(), Home::new());
    commit(&source, "first", "");
    commit(&source, "second", "");
    let import = format!("audit import {}", export(&source, "all.tar", 0).0);
    // A folder in the last pack's place stops the import there.
    let obstacle = target.path(".graven/blobs/packs").join(source.stored_packs().pop_last().unwrap().0);
    fs::create_dir_all(&obstacle).unwrap();
    target.run(&import).exited(3);
    assert_eq!(target.packs().len(), 2);
    target.run("model list").exited(2);
    fs::remove_dir(obstacle).unwrap();
    target.json(&import);
    assert_same(&target, &source);
}

#[test]
fn an_export_is_whole_or_absent_and_replaces_only_what_it_covers() {
    let home = Home::new();
    commit(&home, "first", "");
    export(&home, "all.tar", 0);
    commit(&home, "second", "");
    let (path, _) = export(&home, "all.tar", 0);
    for line in ["audit export all.tar --since 2", "audit export penguins.csv"] {
        assert!(home.refusal(line, 2).contains("--force"));
    }
    home.json("audit export penguins.csv --force");
    for verb in ["export", "import"] {
        let refusal = home.refusal(&format!("--url http://graven.invalid audit {verb} all.tar"), 2);
        assert!(refusal.contains("on the server's machine"));
    }
    let (before, pack) = ((files_in(&home.path("")), fs::read(&path).unwrap()), home.packs().remove(0));
    fs::write(&pack, "damaged").unwrap();
    assert!(home.run("audit export all.tar").err.contains("cannot export pack"));
    fs::remove_file(pack).unwrap();
    assert!(home.run("audit export all.tar").err.contains("it is missing"));
    assert!((files_in(&home.path("")), fs::read(&path).unwrap()) == before);
}

#[test]
fn an_export_moves_its_end_past_a_pack_that_is_retired_under_it() {
    /// Discards the branch as soon as the first entry is written, when the events have been read.
    struct Discarding<'a>(&'a Home, Vec<u8>);
    impl std::io::Write for Discarding<'_> {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            if self.1.is_empty() {
                self.0.json("data discard d@try");
                commit(self.0, "meanwhile", "");
            }
            self.1.write(bytes)
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let (source, copy) = (Home::new(), Home::new());
    ["one", "two", "three"].iter().for_each(|text| commit(&source, text, "--branch try"));
    let mut out = Discarding(&source, Vec::new());
    let storage = graven_app::Storage { home: source.path(".graven"), database_url: None, blobs_url: None };
    graven_app::Backup::open(&storage).unwrap().export(graven_domain::Position(0), &mut out).unwrap();
    copy.write("all.tar", out.1);
    copy.json("audit import all.tar");
    assert_same(&copy, &source);
    assert_eq!(checked_out(&copy, "d"), "meanwhile".repeat(50));
}

#[test]
fn exports_beside_commits_and_discards_are_sound() {
    let (source, stop) = (Home::on_postgres(), AtomicBool::new(false));
    commit(&source, "kept", "");
    let exports: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            for round in (0..).take_while(|_| !stop.load(Relaxed)) {
                commit(&source, &format!("{round} "), &format!("--branch b{round}"));
                source.json(&format!("data discard d@b{round}"));
            }
        });
        wait_until("a branch has a pack", || source.packs().len() > 1);
        let exports = (0..8).map(|number| source.run(&format!("--json audit export {number}.tar"))).collect();
        stop.store(true, Relaxed);
        exports
    });
    for (number, ran) in exports.into_iter().enumerate() {
        let copy = Home::new();
        copy.json(&format!("audit import {}", source.path(&format!("{number}.tar")).display()));
        assert_eq!(root(&copy), ran.exited(0).json()["root"]);
        copy.json("data verify");
    }
}

#[test]
fn an_old_checkpoint_verifies_after_the_move_and_the_key_stays_behind() {
    let (laptop, server) = (Home::new(), on_a_server());
    commit(&laptop, "first", "");
    let (stale, _) = export(&laptop, "stale.tar", 0);
    laptop.write("kept.txt", laptop.run("audit checkpoint").exited(0).out);
    let verify = format!("audit verify --checkpoint {}", laptop.path("kept.txt").display());
    commit(&laptop, "second", "");
    let (whole, _) = export(&laptop, "all.tar", 0);
    let key = laptop.read(".graven/signing-key");
    let secret = key.lines().last().unwrap().as_bytes();
    assert!(!fs::read(&whole).unwrap().windows(secret.len()).any(|window| window == secret));

    server.json(&format!("audit import {stale}"));
    server.run(&verify).exited(1);
    server.json(&format!("audit import {whole}"));
    assert_eq!(server.json(&verify)["anchored"], true);
    assert_ne!(server.run("audit checkpoint").status, 0);
    fs::copy(laptop.path(".graven/signing-key"), server.path(".graven/signing-key")).unwrap();
    assert_eq!(server.json("audit checkpoint"), laptop.json("audit checkpoint"));
}
