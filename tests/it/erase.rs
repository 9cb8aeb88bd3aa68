//! Erasure: the bytes are gone, the log is whole, and everything else still works.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;

use graven_blocks::{Bytes, Packs};
use graven_domain::dataset::MAIN;
use graven_testbed::S3;
use graven_values::{PackId, Result};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::home::{Home, column, wait_until};
use crate::server::Server;
use crate::stock::{Files, Stock, edit, marks, name, read_folder, rows, write_folder};

const SECRET: &str = "secret.csv";
const ERASE: &str = "audit erase --data d secret.csv --reason 'request 17'";

fn two_tables(rng: &mut StdRng) -> Files {
    Files::from([SECRET, "open.csv"].map(|name| (name.to_owned(), rows(rng, 2000))))
}

fn without_secret(files: &Files) -> Files {
    files.clone().into_iter().filter(|(name, _)| name != SECRET).collect()
}

#[track_caller]
fn assert_sound(home: &Home) {
    for check in ["audit verify", "audit replay", "data verify", "data gc", "data verify"] {
        home.run(check).exited(0);
    }
}

/// The packs as they lie in the folder or the bucket, whatever the log says of them.
struct Raw(BTreeMap<String, Vec<u8>>);

impl Packs for Raw {
    fn put(&self, _: PackId, _: Bytes) -> Result<()> {
        unreachable!("recovering only reads")
    }

    fn read(&self, id: PackId, range: Range<u64>) -> Result<Bytes> {
        Ok(Bytes::copy_from_slice(&self.0[&id.to_string()][range.start as usize..range.end as usize]))
    }

    fn size(&self, id: PackId) -> Result<u64> {
        Ok(self.0[&id.to_string()].len() as u64)
    }

    fn moved(&self, _: PackId) -> Result<Vec<PackId>> {
        Ok(vec![])
    }
}

/// Whether any block of any pack decodes to something with this text in it.
fn is_recoverable(home: &Home, text: &str) -> bool {
    let (raw, mut found) = (Raw(home.stored_packs()), false);
    let packs: Vec<_> = raw.0.keys().map(|id| id.parse().unwrap()).collect();
    graven_blocks::recover(&raw, &packs, |block| found |= String::from_utf8_lossy(block).contains(text))
        .unwrap();
    found
}

#[test]
fn a_table_goes_from_every_version_and_branch_though_others_were_differences_from_it() {
    let (home, mut rng) = (Home::new(), StdRng::seed_from_u64(1));
    let (stock, mut files, mut versions) = (Stock::of(&home), two_tables(&mut rng), vec![]);
    for branch in [MAIN, MAIN, MAIN, "more", "more"] {
        files.values_mut().for_each(|text| edit(&mut rng, text));
        versions.push((stock.commit(branch, &files), files.clone()));
    }
    // On both lines, another file is stored as a difference from the one that goes.
    for (branch, mut files) in [("more", files), (MAIN, versions[2].1.clone())] {
        let half: String = files[SECRET].split_inclusive('\n').take(1000).collect();
        files.insert(format!("half-{branch}.csv"), half);
        versions.push((stock.commit(branch, &files), files));
    }
    let added = |at: usize| stock.client.commit(&versions[at].0).unwrap().bytes_added;
    assert!((1..7).all(|at| added(at) < added(0) / 10), "later versions are not differences");
    let (events, all) = (home.list("audit log"), marks(versions.iter().map(|(_, files)| files)));

    let planned = home.json("audit erase --data d ./secret.csv --dry-run");
    assert_eq!((home.list("audit log"), stock.recoverable()), (events.clone(), all));
    let erased = home.json(ERASE);
    assert_eq!(erased, planned);
    assert_eq!(erased["versions"].as_array().unwrap().len(), 7);

    let left: Vec<_> = versions.iter().map(|(_, files)| without_secret(files)).collect();
    assert_eq!(stock.recoverable(), marks(&left));
    for ((version, _), files) in versions.iter().zip(&left) {
        assert_eq!(&stock.checkout(version).unwrap(), files);
    }
    let after = home.list("audit log");
    assert_eq!(after[..events.len()], events);
    assert_eq!(after[events.len()]["data"]["files"], erased["hashes"]);
    assert_eq!((home.json(ERASE), home.list("audit log")), (erased, after));
    assert_sound(&home);

    home.run(&format!("data diff {} d@more", versions[0].0)).exited(0);
    home.json("data merge d@more");
    let merged = stock.checkout("d").unwrap();
    assert_eq!(Vec::from_iter(merged.keys()), ["half-main.csv", "half-more.csv", "open.csv"]);
    assert_sound(&home);
}

#[test]
fn any_history_keeps_just_what_was_not_erased() {
    for seed in 0..6 {
        let (home, mut rng) = (Home::new(), StdRng::seed_from_u64(seed));
        let (stock, mut files) = (Stock::of(&home), two_tables(&mut rng));
        let mut versions = vec![(stock.commit(MAIN, &files), files.clone())];
        for _ in 0..14 {
            if rng.random_range(0..4) == 0 {
                let target =
                    graven_client::erase::Target::Data { dataset: name("d"), path: SECRET.to_owned() };
                stock.client.erase(&target, "asked", false).unwrap();
                versions.iter_mut().for_each(|(_, files)| *files = without_secret(files));
                assert_eq!(stock.recoverable(), marks(versions.iter().map(|(_, files)| files)), "{seed}");
            } else {
                files
                    .values_mut()
                    .filter(|_| rng.random_bool(0.6))
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|text| edit(&mut rng, text));
                versions
                    .push((stock.commit([MAIN, "a", "b"][rng.random_range(0..3)], &files), files.clone()));
            }
            stock.client.collect(None, std::time::Duration::ZERO).unwrap();
            for (version, files) in &versions {
                assert!(stock.checkout(version).unwrap() == *files, "{version} of seed {seed}");
            }
        }
        assert!(stock.client.verify_data(None).unwrap().affected.is_empty());
    }
}

#[test]
fn a_checkout_names_what_was_erased_and_a_later_commit_stores_it_anew() {
    let server = Server::start(Home::new());
    let (admin, writer) = (server.user("ann", "admin"), server.user("wes", "write"));
    let files = two_tables(&mut StdRng::seed_from_u64(2));
    write_folder(&writer.path("work"), &files);
    let first = format!("d@{}", writer.json("data commit d work")["commit"].as_str().unwrap());
    assert!(writer.refusal(ERASE, 2).contains("admin role"));
    admin.json(ERASE);

    let said = writer.run("data checkout d out").exited(0).out;
    assert!(said.contains("secret.csv was erased at") && said.contains("request 17"), "{said}");
    assert_eq!(read_folder(&writer.path("out")), without_secret(&files));
    assert!(writer.run("data status out").exited(0).out.contains("Nothing changed"));
    assert_eq!(writer.json("data status work")["added"], json!([{"path": SECRET}]));

    assert_eq!(writer.json("data commit d work")["changed"], true);
    assert_eq!(writer.json("data commit d work")["changed"], false);
    assert_sound(&admin);
    assert_eq!(writer.json("data checkout d new")["erased"], json!([]));
    assert_eq!(read_folder(&writer.path("new")), files);
    assert_eq!(writer.json(&format!("data checkout {first} old"))["erased"][0]["path"], SECRET);

    writer.write("out/notes", "on top of the version that lost the file");
    writer.json("data commit d out");
    assert_sound(&admin);
}

#[test]
fn a_folder_takes_equal_files_with_it_and_a_mistake_takes_nothing() {
    let home = Home::new();
    let files = [
        ("people/a", "alpha"),
        ("people/b/c", "beta"),
        ("people/none", ""),
        ("copy", "beta"),
        ("people2", "gamma"),
        ("none", ""),
    ];
    files.iter().for_each(|(path, text)| home.write(&format!("work/{path}"), text));
    home.json("data commit d work");
    assert!(home.refusal("audit erase --data d people3 --reason r", 2).contains("did you mean"));
    for mistake in ["--data d '' --reason r", "--data d people --reason ' '", "--data d people", "--reason r"]
    {
        home.run(&format!("audit erase {mistake}")).exited(2);
    }
    assert!(is_recoverable(&home, "beta"));
    let erased = home.json("audit erase --data d people/ --reason r");
    assert_eq!(
        (&erased["paths"], &erased["equal_paths"]),
        (&json!(["people/a", "people/b/c"]), &json!(["copy"]))
    );
    assert_eq!(["alpha", "beta", "gamma"].map(|text| is_recoverable(&home, text)), [false, false, true]);
    home.json("data checkout d out");
    assert!(home.path("out/none").exists() && !home.path("out/copy").exists());
}

#[test]
fn collection_finishes_an_erasure_that_stopped_after_its_event() {
    let (home, files) = (Home::new(), two_tables(&mut StdRng::seed_from_u64(3)));
    let stock = Stock::of(&home);
    stock.commit(MAIN, &files);
    // Damage to any block that has to move stops the repacking, as a crash would.
    let (pack, intact) = (home.packs().remove(0), fs::read(&home.packs()[0]).unwrap());
    let mut damaged = intact.clone();
    [1, 3].iter().for_each(|quarter| damaged[quarter * intact.len() / 4] ^= 0xff);
    let put = |bytes: &[u8]| fs::remove_file(&pack).and_then(|()| fs::write(&pack, bytes)).unwrap();
    put(&damaged);
    let stopped = home.run(ERASE);
    assert!(stopped.status != 0 && stopped.err.contains("recorded, but"), "{}", stopped.err);
    put(&intact);
    assert_eq!(stock.recoverable(), marks([&files]));
    assert_eq!(stock.checkout("d").unwrap(), without_secret(&files));
    home.json("data gc");
    assert_eq!(stock.recoverable(), marks([&without_secret(&files)]));
}

#[test]
fn studies_and_pipelines_go_on_without_the_file() {
    let home = Home::new();
    write_folder(&home.path("work"), &two_tables(&mut StdRng::seed_from_u64(4)));
    home.json("data commit d work");
    home.json(ERASE);
    let script = r#"ls "$GRAVEN_DATA"; report 1"#;
    home.tune(script, "data = 'd'\n[stop]\ntrials = 1\n[space]\nx = [1, 2]");
    let listed = home.run(&format!("run logs {}", home.trials("s")[0]["run"])).exited(0).out;
    assert!(listed.contains("open.csv") && !listed.contains(SECRET), "{listed}");
    let step = r#"command = ['sh', '-c', 'ls "$0" > "$0/seen"', '{training_commit_data}']"#;
    home.write("p/pipeline.toml", format!("name = 'd'\n[[step]]\nname = 'look'\n{step}"));
    assert_eq!(home.json("pipeline run p/pipeline.toml")["status"], "merged");
    home.json("data checkout d out");
    assert_eq!(home.read("out/seen"), "open.csv\nseen\n");
    assert_sound(&home);
}

#[test]
fn the_models_built_on_a_file_are_listed_and_an_erased_one_says_so() {
    let home = Home::new();
    let model = home.fit("--name birds")["model"].take();
    let learnware = home.json("market publish birds --data penguins.csv")["learnware"].take();
    let erased = home.json("audit erase --data birds penguins.csv --reason r");
    assert_eq!(erased["models"], json!([model]));
    assert_eq!(home.json("data checkout model:birds out")["erased"][0]["path"], "penguins.csv");
    home.run("predict birds penguins.csv").exited(0);

    let shown = home.json("model show birds");
    let packs = ["files", "derived_from"]
        .map(|tree| shown[tree]["packs"].as_array().cloned().unwrap_or_default())
        .concat();
    let stored = || BTreeSet::from_iter(home.stored_packs().into_keys());
    let held =
        |stored: BTreeSet<String>| packs.iter().filter(|id| stored.contains(id.as_str().unwrap())).count();
    assert!(!packs.is_empty() && held(stored()) == packs.len());
    assert!(home.refusal("audit erase --model birds --reason r", 2).contains("NAME@VERSION"));
    let erased = home.json("audit erase --model birds@1 --reason 'it remembers rows'");
    assert_eq!(column(erased["learnwares"].as_array().unwrap(), "/learnware"), [learnware]);
    assert_eq!(held(stored()), 0);
    let said = home.refusal("predict birds penguins.csv", 2);
    assert!(said.contains("model birds@1 was erased at 20") && said.contains("it remembers rows"), "{said}");
    assert_eq!(home.fit("--name birds")["model"], "birds@2");
    assert_sound(&home);
}

#[test]
fn a_runs_output_goes_whether_it_has_ended_or_not() {
    let home = Home::new();
    let erase = |run: &Value| home.json(&format!("audit erase --run {run} --reason 'it printed a key'"));
    let assert_gone = |run: &Value| {
        assert!(home.refusal(&format!("run logs {run}"), 2).contains("it printed a key"));
        assert!(!is_recoverable(&home, "key-42"));
        assert!(home.run(&format!("run show {run}")).exited(0).out.contains("was erased"));
    };
    let (rest, go) = ("[stop]\ntrials = 1\n[space]\nx = [1, 2]", home.path("go"));
    home.tune("echo key-$((6 * 7)); report 1", rest);
    assert!(is_recoverable(&home, "key-42"));
    let ended = home.trials("s")[0]["run"].clone();
    erase(&ended);
    assert_gone(&ended);

    let script = format!("echo key-$((6 * 7)); until [ -e {} ]; do sleep 0.1; done; report 1", go.display());
    home.study("live", &script, rest);
    let tuning = home.start("tune live.toml");
    wait_until("it starts", || !home.trials("live").is_empty());
    let live = home.trials("live")[0]["run"].clone();
    wait_until("it prints", || home.run(&format!("run logs {live}")).out.contains("key-42"));
    let notes = rusqlite::Connection::open(home.path(".graven/log.notes.sqlite")).unwrap();
    let sql = "SELECT count(*) FROM notes WHERE instr(value, CAST('key-42' AS BLOB))";
    let tails = || notes.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap();
    assert_eq!(tails(), 1);
    erase(&live);
    assert_eq!(tails(), 0);
    home.write("go", "");
    tuning.wait().exited(0);
    assert_gone(&live);
    assert_eq!((tails(), home.count("live", "completed")), (0, 1));
    assert_sound(&home);
}

#[test]
fn an_erasure_reaches_reused_models_stories_and_aliases() {
    let home = Home::new();
    home.fit("");
    let published = home.json("market publish penguins --data penguins.csv --tags birds --description birds");
    let reused =
        home.json(&format!("market reuse {}", published["learnware"].as_str().unwrap()))["model"].take();
    assert!(home.json("audit why --data penguins").to_string().contains(reused.as_str().unwrap()));
    for target in ["--data penguins penguins.csv --reason first", "--model penguins@1 --reason second"] {
        assert!(home.json(&format!("audit erase {target}"))["models"].as_array().unwrap().contains(&reused));
    }
    let story = home.run("audit why penguins@1").exited(0).out;
    assert!(story.contains("first") && story.contains("second"), "{story}");
    assert!(home.refusal("model alias penguins@1 production", 2).contains("was erased"));
}

fn last_row(text: &str) -> &str {
    text.lines().last().unwrap()
}

/// A study whose code folder holds the data, and whose trials save a copy of it with their model.
fn erase_from_code_runs_and_models(user: &Home, store: &Home) {
    let files = two_tables(&mut StdRng::seed_from_u64(5));
    let (secret, open) = (last_row(&files[SECRET]), last_row(&files["open.csv"]));
    ["work", "code"].iter().for_each(|folder| write_folder(&user.path(folder), &files));
    user.json("data commit d work");
    let script = r#"cp *.csv "$GRAVEN_OUTPUT"; echo weights-$x > "$GRAVEN_OUTPUT/w"; report $x"#;
    user.tune(script, "[stop]\ntrials = 1\n[space]\nx = [1, 2]");
    let run = user.trials("s")[0]["run"].as_str().unwrap().to_owned();
    let weights = format!("weights-{}", user.trials("s")[0]["params"]["x"]);
    let source = |folder: &str| user.json(&format!("run source {run} {folder}"))["erased"].take();

    let planned = user.json("audit erase --data d secret.csv --dry-run");
    assert_eq!(planned["holders"], json!([format!("the files of run {run}"), "the code of study s"]));
    assert_eq!(source("whole"), json!([]));
    assert_eq!(user.json(ERASE), planned);
    assert_eq!([secret, open, &weights].map(|text| is_recoverable(store, text)), [false, true, true]);
    assert_eq!(column(source("less").as_array().unwrap(), "/path"), [SECRET]);
    assert_eq!(read_folder(&user.path("less")), without_secret(&read_folder(&user.path("whole"))));
    user.json("data checkout d out");
    assert_eq!(read_folder(&user.path("out")), without_secret(&files));
    assert_eq!(user.json(ERASE)["holders"], json!([]));

    // The packs that took over are replaced in their turn, and go with the model that names the first.
    user.json("audit erase --data d open.csv --reason second");
    assert_eq!([open, &weights].map(|text| is_recoverable(store, text)), [false, true]);
    assert_eq!(column(source("least").as_array().unwrap(), "/reason"), ["second", "request 17"]);
    assert_eq!(Vec::from_iter(read_folder(&user.path("least")).into_keys()), ["s.sh"]);
    user.json("audit erase --model s@1 --reason third");
    assert!(!is_recoverable(store, &weights));

    user.tune(script, "[stop]\ntrials = 2\n[space]\nx = [1, 2]");
    let later = user.trials("s").into_iter().find(|trial| trial["run"] != run).unwrap()["run"].take();
    assert_eq!(user.json(&format!("run source {later} anew"))["erased"], json!([]));
    assert_eq!(user.read("anew/secret.csv"), files[SECRET]);
    assert_sound(user);
}

#[test]
fn a_file_goes_from_source_code_and_from_what_runs_saved() {
    let home = Home::new();
    erase_from_code_runs_and_models(&home, &home);
    home.run("audit export all.tar").exited(0);
}

#[test]
fn erasure_is_as_thorough_on_postgres_and_s3() {
    let server = Server::start(Home::on_postgres().in_bucket(S3::shared().bucket()));
    erase_from_code_runs_and_models(&server.user("ann", "admin"), &server.home);
    assert!(!server.home.path(".graven/blobs").exists() && !server.home.path(".graven/log.sqlite").exists());
}

#[test]
fn a_pipelines_code_loses_the_file_under_any_name() {
    let (home, secret) = (Home::new(), rows(&mut StdRng::seed_from_u64(6), 100));
    ["work/secret.csv", "p/copy.csv"].iter().for_each(|path| home.write(path, &secret));
    home.json("data commit d work");
    home.write("p/pipeline.toml", "name = 'p'\n[[step]]\nname = 'look'\ncommand = ['true']");
    home.json("pipeline run p/pipeline.toml");
    assert_eq!(home.json(ERASE)["holders"], json!(["the code of pipeline p"]));
    assert!(!is_recoverable(&home, last_row(&secret)));
    let run = home.list("run list")[0]["run"].clone();
    let said = home.run(&format!("run source {run} out")).exited(0).out;
    assert!(said.contains("copy.csv was erased at"), "{said}");
    assert_eq!(Vec::from_iter(read_folder(&home.path("out")).into_keys()), ["pipeline.toml"]);
    assert_sound(&home);
}

#[test]
fn a_run_keeps_a_file_that_shares_blocks_with_an_erased_one_until_that_goes_too() {
    let (home, secret) = (Home::new(), rows(&mut StdRng::seed_from_u64(7), 200_000));
    // Longer than any block can be, so the two begin with the same one.
    let most: String = secret.split_inclusive('\n').take(160_000).collect();
    home.write("work/secret.csv", &secret);
    home.write("work/most.csv", &most);
    home.json("data commit d work");
    let script = format!(r#"cp {}/*.csv "$GRAVEN_OUTPUT"; report 1"#, home.path("work").display());
    home.tune(&script, "[stop]\ntrials = 1\n[space]\nx = [1, 2]");
    assert_eq!(home.json(ERASE)["holders"].as_array().unwrap().len(), 1);
    assert!(!is_recoverable(&home, last_row(&secret)));
    assert_eq!(home.json("model get s@1 out")["erased"][0]["path"], SECRET);
    assert!(home.read("out/most.csv") == most && !home.path("out/secret.csv").exists());
    home.json("audit erase --data d most.csv --reason r");
    assert!(!is_recoverable(&home, "mark-"));
    assert_sound(&home);
}
