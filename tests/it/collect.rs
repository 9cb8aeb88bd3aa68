//! Pruning, collection and damage.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use graven_blocks::Writer;
use graven_client::Client;
use graven_values::Code;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::json;

use crate::home::{Home, PENGUINS, column};
use crate::server::Server;
use crate::stock::{Files, Stock, edit, marks, name, read_folder, rows, write_folder};

/// A file that is the same for every seed, and one that is not.
fn files(seed: u64) -> Files {
    let text = |seed| rows(&mut StdRng::seed_from_u64(seed), 300);
    Files::from([("shared.csv".to_owned(), text(u64::MAX)), ("own.csv".to_owned(), text(seed))])
}

fn size(home: &Home) -> u64 {
    home.packs().iter().map(|pack| pack.metadata().unwrap().len()).sum()
}

#[test]
fn an_admin_prunes_and_what_stays_is_read_from_the_new_packs() {
    let server = Server::start(Home::new());
    let (stock, ada, root) =
        (Stock::of(&server.home), server.user("ada", "write"), server.user("root", "admin"));
    let versions = [0, 1, 2].map(|seed| stock.commit("main", &files(seed)));
    assert_eq!(ada.json("data prune d --keep 2 --dry-run")["commits"], json!([versions[0][2..]]));
    assert!(ada.run("data prune d --keep 2").err.contains("admin"));
    assert_eq!(root.json("data prune d --older-than 2y")["commits"], json!([]));
    assert_eq!(ada.json("data gc d"), json!({"files": 0, "bytes": 0}));

    root.json("data prune d --older-than 0s --keep 2");
    assert_eq!(column(&ada.list("data log d"), "/pruned"), [false, false, true]);
    assert!(ada.run("data log d").out.contains("(pruned)"));
    assert!(ada.refusal(&format!("data checkout {} gone", versions[0]), 2).contains("was pruned"));
    let before = size(&server.home);
    assert_eq!(ada.json("data gc d")["bytes"], before - size(&server.home));
    assert!(stock.recoverable() == marks(&[files(1), files(2)]));
    ada.json(&format!("data checkout {} out", versions[1]));
    assert!(read_folder(&ada.path("out")) == files(1));
    assert_eq!(ada.json("data verify")["versions"], 2);
}

#[test]
fn a_rule_that_could_be_misread_prunes_nothing() {
    let home = Home::new();
    (0..2).for_each(|seed| drop(Stock::of(&home).commit("main", &files(seed))));
    for (rule, says) in [
        ("", "--keep"),
        ("--keep 0", "always stays"),
        ("--older-than 0", "unit"),
        ("--older-than 0m", "months"),
    ] {
        assert!(home.run(&format!("data prune d {rule}")).exited(2).err.contains(says), "{rule}");
    }
    assert_eq!(column(&home.list("data log d"), "/pruned"), [false, false]);
}

#[test]
fn what_a_model_was_trained_and_evaluated_on_outlives_pruning() {
    let home = Home::new();
    let lines: Vec<_> = PENGUINS.lines().collect();
    let part = |keep: fn(usize) -> bool| {
        lines
            .iter()
            .enumerate()
            .filter(|(at, _)| *at == 0 || keep(*at))
            .map(|(_, line)| format!("{line}\n"))
            .collect::<String>()
    };
    home.write("penguins.csv", part(|at| at % 4 != 0));
    home.write("test.csv", part(|at| at % 4 == 0));
    home.fit("--name d --validation test.csv");
    let stock = Stock::of(&home);
    (0..2).for_each(|seed| drop(stock.commit("main", &files(seed))));
    let pruned = home.json("data prune d --keep 1");
    assert_eq!(
        (pruned["commits"].as_array().unwrap().len(), &pruned["held"][0]["by"]),
        (1, &json!("model d@1"))
    );
    assert_ne!(home.json("data gc")["files"], 0);
    assert_eq!(stock.checkout("model:d").unwrap()["penguins.csv"], home.read("penguins.csv"));
    let asked = home.query(r#"{ model(key: "d") { evaluationData { root files bytes packs } } }"#);
    let tested_on = serde_json::from_value(asked["model"]["evaluationData"].clone()).unwrap();
    assert_eq!(stock.client.read_file(&tested_on, "test.csv").unwrap(), home.read("test.csv").as_bytes());
}

#[test]
fn a_study_holds_its_data_or_is_refused_it_whichever_comes_first() {
    let home = Home::new();
    let stock = Stock::of(&home);
    let study = |name: &str, data: &str| {
        home.study(name, "report 1", &format!("data = '{data}'\n[stop]\ntrials = 1\n[space]\nx = [1, 2]"));
        home.start(&format!("tune {name}.toml"))
    };
    let prune = || stock.client.prune_versions(&name("d"), None, Some(1), false).unwrap();
    let [first, second, mut old] = [0, 1, 2].map(|seed| stock.commit("main", &files(seed)));
    study("early", &first).wait().exited(0);
    assert_eq!(prune().held[0].by, "study early");
    assert!(study("late", &second).wait().exited(2).err.contains("was pruned"));
    for round in 3..9 {
        let next = stock.commit("main", &files(round));
        let racing = study(&format!("s{round}"), &old);
        std::thread::sleep(Duration::from_millis(1 << (round - 1)));
        prune();
        stock.client.collect(None, Duration::from_secs(3600)).unwrap();
        let ran = racing.wait();
        assert_eq!(stock.checkout(&old).ok(), (ran.status == 0).then(|| files(round - 1)), "{}", ran.err);
        old = next;
    }
    assert!(stock.checkout(&first).unwrap() == files(0));
}

#[test]
fn a_collection_between_an_upload_and_its_event_leaves_the_commit_whole_or_refused() {
    for branch in ["main", "side"] {
        let home = Home::new();
        let stock = Stock::of(&home);
        stock.commit("main", &files(0));
        let uploaded = stock.upload("main", &files(1)).unwrap();
        home.json("data gc");
        stock.record("main", &uploaded).unwrap();
        assert!(stock.checkout("d").unwrap() == files(1));

        // This upload leans on blocks of a pruned version.
        home.json("data prune d --keep 1");
        let mut back = files(0);
        back.insert("new.csv".to_owned(), files(2).remove("own.csv").unwrap());
        let uploaded = stock.upload(branch, &back).unwrap();
        home.json("data gc");
        let refusal = stock.record(branch, &uploaded).err().unwrap();
        assert_eq!((refusal.code, refusal.hint.as_deref()), (Code::Conflict, Some("store the files again")));
        assert!(stock.recoverable() == marks([&files(1)]));
        assert!(stock.checkout(&stock.commit(branch, &back)).unwrap() == back);
    }
}

#[test]
fn a_server_asks_again_for_a_difference_whose_base_it_has_freed() {
    let server = Server::start(Home::new());
    let (stock, remote) =
        (Stock::of(&server.home), Client::remote(&server.url, Some(&server.token)).unwrap());
    let mut edited = files(0);
    stock.commit("main", &edited);
    edit(&mut StdRng::seed_from_u64(1), edited.get_mut("own.csv").unwrap());
    write_folder(&server.home.path("work"), &edited);
    let mut writer = Writer::new(&remote, &remote.usable_packs(&name("d"), "main").unwrap()).unwrap();
    writer.follow(&remote.tree(&remote.commit("d").unwrap().tree).unwrap());
    let tree = writer.add_folder(&server.home.path("work")).unwrap();
    stock.commit("main", &files(1));
    ["data prune d --keep 1", "data gc"].iter().for_each(|line| drop(server.home.json(line)));
    let refusal = writer.finish([&tree]).unwrap_err();
    assert_eq!((refusal.code, refusal.hint.as_deref()), (Code::Conflict, Some("store the files again")));
}

#[test]
fn versions_on_either_side_of_a_gap_in_history_stay_differences() {
    let (home, mut rng) = (Home::new(), StdRng::seed_from_u64(1));
    let (stock, mut kept) = (Stock::of(&home), vec![]);
    let mut files = Files::from([("rows.csv".to_owned(), rows(&mut rng, 5000))]);
    for number in 0..7 {
        edit(&mut rng, files.get_mut("rows.csv").unwrap());
        let version = stock.commit("main", &files);
        if [1, 3, 5, 6].contains(&number) {
            // An open branch holds its base.
            stock.commit(&format!("hold-{number}"), &files);
            kept.push((version, files.clone()));
        }
    }
    let before = size(&home);
    assert_eq!(home.json("data prune d --keep 1")["commits"].as_array().unwrap().len(), 3);
    home.json("data gc");
    assert!(size(&home) < before, "{before} bytes became {}", size(&home));
    assert!(stock.recoverable() == marks(kept.iter().map(|(_, files)| files)));
    assert!(kept.iter().all(|(version, files)| stock.checkout(version).unwrap() == *files));
}

#[test]
fn commits_merges_and_checkouts_go_on_beside_two_collectors() {
    let (home, done) = (Home::new(), AtomicBool::new(false));
    let (stock, mut rng, mut files) = (Stock::of(&home), StdRng::seed_from_u64(1), files(0));
    stock.commit("main", &files);
    let collect = || {
        let other = Stock::of(&home);
        while !done.load(Ordering::Relaxed) {
            other.client.prune_versions(&name("d"), None, Some(2), false).unwrap();
            other.client.collect(None, Duration::from_secs(3600)).unwrap();
            assert!(other.client.verify_data(None).unwrap().affected.is_empty());
        }
    };
    let work = || {
        for round in 0..16 {
            edit(&mut rng, files.get_mut("own.csv").unwrap());
            write_folder(&home.path("work"), &files);
            if round % 2 == 0 {
                home.json("data commit d work");
            } else {
                home.json("data commit d work --branch side");
                home.json("data merge d@side");
            }
            assert!(stock.checkout("d").unwrap() == files);
        }
    };
    std::thread::scope(|scope| {
        let _collectors = [scope.spawn(collect), scope.spawn(collect)];
        let worked = scope.spawn(work).join();
        done.store(true, Ordering::Relaxed);
        worked.unwrap();
    });
    assert!(home.event_types().iter().any(|kind| kind == "DatasetRepacked"));
}

#[test]
fn many_small_packs_are_joined_once() {
    let home = Home::new();
    let stock = Stock::of(&home);
    let versions: Vec<_> = (0..12).map(|seed| stock.commit("main", &files(seed))).collect();
    assert_eq!((&home.json("data gc")["files"], home.packs().len()), (&json!(12), 1));
    let events = home.event_types();
    assert_eq!((&home.json("data gc")["files"], home.event_types()), (&json!(0), events));
    assert!(versions.iter().zip(0..).all(|(version, seed)| stock.checkout(version).unwrap() == files(seed)));
}

#[test]
fn a_damaged_pack_is_reported_stops_collection_and_is_never_data() {
    let flip: fn(&mut Vec<u8>) =
        |bytes| (1000..bytes.len() - 1000).step_by(500).for_each(|at| bytes[at] ^= 1);
    for damage in [Some(flip), Some(|bytes| bytes.truncate(2000)), None] {
        let home = Home::new();
        let stock = Stock::of(&home);
        stock.commit("main", &files(0));
        let pack = home.packs().remove(0);
        let [hit, _] = [files(1), Files::from([("other".to_owned(), "x".to_owned())])]
            .map(|files| stock.commit("main", &files));
        home.json("data prune d --keep 2");
        let intact = fs::read(&pack).unwrap();
        fs::remove_file(&pack).unwrap();
        if let Some(damage) = damage {
            let mut bytes = intact.clone();
            damage(&mut bytes);
            fs::write(&pack, bytes).unwrap();
        }
        let (id, packs) = (pack.file_name().unwrap().to_str().unwrap(), home.packs());
        let report = home.run("--json data verify d").exited(1).json();
        assert_eq!(column(report["damaged"].as_array().unwrap(), "/pack"), [id]);
        assert_eq!(column(report["affected"].as_array().unwrap(), "/version"), [&hit[..14]]);
        assert!(
            report["affected"][0]["files"].as_array().unwrap().contains(&json!("shared.csv")),
            "{report}"
        );
        for refused in [home.run("data gc"), home.run(&format!("data checkout {hit} out"))] {
            assert!(refused.status != 0 && refused.err.contains(id), "{}", refused.err);
        }
        assert_eq!((home.packs(), read_folder(&home.path("out"))), (packs, Files::new()));
        fs::write(&pack, intact).unwrap();
        home.json("data gc");
        home.json("data verify");
    }
}

#[test]
fn a_line_added_to_a_large_file_costs_kilobytes_before_and_after_collection() {
    let (home, mut bytes) = (Home::new(), vec![0; 20 << 20]);
    StdRng::seed_from_u64(1).fill_bytes(&mut bytes);
    let mut sizes = vec![];
    for branch in ["main", "main", "side", "main"] {
        bytes.extend(b"one more line\n");
        home.write("work/large", &bytes);
        home.json(&format!("data commit d work --branch {branch}"));
        if branch == "side" {
            home.json("data merge d@side");
        }
        sizes.push(size(&home));
    }
    home.json("data prune d --keep 3");
    assert_ne!(home.json("data gc")["files"], 0);
    sizes.push(size(&home));
    assert!(sizes.iter().all(|size| *size < sizes[0] + 20_000), "{sizes:?}");
    home.json("data checkout d out");
    assert!(fs::read(home.path("out/large")).unwrap() == bytes);
}
