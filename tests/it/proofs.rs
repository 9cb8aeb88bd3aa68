//! Checkpoints, proofs, keys, and a client's memory of a server.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use ct_merkle::mem_backed_tree::MemoryBackedTree;
use ct_merkle::{ConsistencyProof, InclusionProof};
use graven_app::{App, Principal, Storage};
use graven_client::Client;
use graven_proofs::Checkpoint;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::home::{Home, files_in};
use crate::server::Server;

type Reference = MemoryBackedTree<Sha256, String>;

fn reference(bodies: &[String]) -> Reference {
    let mut tree = Reference::new();
    bodies.iter().for_each(|body| tree.push(body.clone()));
    tree
}

fn client(home: &Home) -> Client {
    let database_url = home.env.get("GRAVEN_DATABASE_URL").cloned();
    let app = App::open(&Storage { home: home.path(".graven"), database_url, blobs_url: None }, "user:ada");
    Client::local(app.unwrap(), Principal::local("ada"))
}

fn add_events(home: &Home, prefix: &str, count: usize) {
    let calls: String = (0..count)
        .map(|n| format!("t{n}: createToken(name: \"{prefix}{n}\", role: READ) {{ position }} "))
        .collect();
    home.query(&format!("mutation {{ {calls} }}"));
}

fn bodies(home: &Home) -> Vec<String> {
    let client = client(home);
    let size = client.tree_size().unwrap();
    client.prove(&Vec::from_iter(1..=size), size).unwrap().into_iter().map(|one| one.body).collect()
}

fn keep_checkpoint(home: &Home, file: &str) -> String {
    let note = home.run("audit checkpoint").exited(0).out;
    home.write(file, &note);
    note
}

fn key(home: &Home, more: &str) -> String {
    home.run(&format!("audit key {more}")).exited(0).out.trim().to_owned()
}

/// As a database's administrator could: makes these the log's events, with every hash right.
fn rewrite(home: &Home, bodies: &[String]) {
    let url = home.env.get("GRAVEN_DATABASE_URL");
    let blob = |bytes: &[u8]| {
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        if url.is_some() { format!(r"'\x{hex}'::bytea") } else { format!("x'{hex}'") }
    };
    let root =
        |end: usize, height: u32| reference(&bodies[end - (1 << height)..end]).root().as_bytes().to_vec();
    let mut script = "BEGIN; DELETE FROM events;".to_owned();
    for (body, at) in bodies.iter().zip(1_usize..) {
        let record: Value = serde_json::from_str(body).unwrap();
        let nodes: Vec<u8> = (4..=at.trailing_zeros()).flat_map(|height| root(at, height)).collect();
        let actor = record["actor"].as_str().unwrap();
        let digest =
            |key| Sha256::digest([&(actor.len() as u64).to_be_bytes()[..], actor.as_bytes(), key].concat());
        script += &format!(
            "INSERT INTO events (position, stream, version, key, hash, nodes, body) VALUES ({at}, '{}', {}, {}, {}, {}, {});",
            record["stream"].as_str().unwrap(),
            record["version"],
            record["key"].as_str().map_or("NULL".into(), |key| blob(&digest(key.as_bytes()))),
            blob(&root(at, 0)),
            if nodes.is_empty() { "NULL".into() } else { blob(&nodes) },
            blob(body.as_bytes()),
        );
    }
    let size = bodies.len();
    let heights = (0..32).rev().filter(|height| size >> height & 1 == 1);
    let peaks: Vec<u8> = heights.flat_map(|height| root(size >> height << height, height)).collect();
    script += &format!("UPDATE head SET size = {size}, peaks = {}; COMMIT;", blob(&peaks));
    match url {
        Some(url) => postgres::Client::connect(url, postgres::NoTls)
            .and_then(|mut db| {
                db.batch_execute(&format!("ALTER TABLE events DISABLE TRIGGER USER; {script}"))
            })
            .unwrap(),
        None => rusqlite::Connection::open(home.path(".graven/log.sqlite"))
            .and_then(|db| {
                db.execute_batch(&format!("DROP TRIGGER IF EXISTS events_refuse_delete; {script}"))
            })
            .unwrap(),
    }
}

fn renumbered(mut bodies: Vec<String>) -> Vec<String> {
    for (body, at) in bodies.iter_mut().zip(1..) {
        *body = format!("{{\"position\":{at},{}", body.split_once(',').unwrap().1);
    }
    bodies
}

fn edited(bodies: &[String]) -> Vec<String> {
    let mut edited = bodies.to_vec();
    edited[2] = edited[2].replace("\"read\"", "\"admin\"");
    assert_ne!(edited, bodies);
    edited
}

#[test]
fn an_independent_implementation_accepts_the_proofs() {
    for home in Home::on_each_back_end() {
        add_events(&home, "t", 280);
        let (client, bodies) = (client(&home), bodies(&home));
        let mut rng = StdRng::seed_from_u64(9162);
        let drawn: Vec<_> = (0..25).map(|_| rng.random_range(34..=bodies.len())).collect();
        for size in (1..=33).chain([255, 256, 257]).chain(drawn) {
            let root = reference(&bodies[..size]).root();
            let ours = |size: usize| {
                let root = reference(&bodies[..size]).root().as_bytes()[..].try_into().unwrap();
                Checkpoint { origin: String::new(), size: size as u64, root }
            };
            let now = ours(size);
            for at in [1, size.min(16), size, rng.random_range(1..=size), rng.random_range(1..=size)] {
                let proven = client.prove(&[at as u64], size as u64).unwrap().remove(0);
                let proof = InclusionProof::from_bytes(proven.path.concat());
                root.verify_inclusion(&proven.body, at as u64 - 1, &proof).unwrap();
                assert!(now.includes(at as u64, proven.body.as_bytes(), &proven.path));
                assert!(!now.includes(at as u64, b"{}", &proven.path));
                assert!(!now.includes(at as u64 - 1, proven.body.as_bytes(), &proven.path));

                let path = client.consistency(at as u64, size as u64).unwrap();
                let proof = ConsistencyProof::try_from_bytes(path.concat()).unwrap();
                root.verify_consistency(&reference(&bodies[..at]).root(), &proof).unwrap();
                assert!(now.extends(&ours(at), &path));
                assert!(!now.extends(&Checkpoint { root: [7; 32], ..ours(at) }, &path));
            }
        }
    }
}

#[test]
fn the_commands_print_proofs_and_refuse_sizes_outside_the_log() {
    let home = Home::new();
    add_events(&home, "t", 4);
    let (signed, inclusion) = (home.json("audit checkpoint"), home.json("audit inclusion 3"));
    let checkpoint = Checkpoint::open(signed["checkpoint"].as_str().unwrap(), &key(&home, "")).unwrap();
    let proven: graven_client::proof::Proven = serde_json::from_value(inclusion).unwrap();
    assert!(checkpoint.includes(3, proven.body.as_bytes(), &proven.path));
    assert_eq!(signed["root"], home.json("audit verify")["root"]);
    assert_eq!(home.json("audit consistency 3 --size 4")["path"].as_array().unwrap().len(), 3);
    for line in ["inclusion 0", "inclusion 7", "inclusion 1 --size 7", "consistency 0", "consistency 7"] {
        home.refusal(&format!("audit {line}"), 2);
    }
}

#[test]
fn a_checkpoint_catches_what_recomputed_hashes_hide() {
    for home in Home::on_each_back_end() {
        add_events(&home, "t", 35);
        keep_checkpoint(&home, "kept");
        add_events(&home, "later", 3);
        let sound = bodies(&home);
        let (mut deleted, mut reordered) = (sound.clone(), sound.clone());
        deleted.remove(5);
        reordered.swap(5, 20);
        for (forged, how) in [
            (edited(&sound), "rewritten"),
            (renumbered(deleted), "rewritten"),
            (renumbered(reordered), "rewritten"),
            (sound[..36].to_vec(), "cut short"),
        ] {
            rewrite(&home, &forged);
            assert_eq!(home.json("audit verify")["ok"], true);
            let verdict = home.run("--json audit verify --checkpoint kept").exited(1).json();
            assert!(
                verdict["anchored"] == true && verdict["reason"].as_str().unwrap().contains(how),
                "{verdict}"
            );
        }
        rewrite(&home, &sound);
        assert_eq!(home.json("audit verify --checkpoint kept")["anchored"], true);
    }
}

#[test]
fn a_checkpoint_is_read_as_users_save_it_but_not_once_changed() {
    let (home, other) = (Home::new(), Home::new());
    let note = keep_checkpoint(&home, "kept");
    let as_json = home.json("audit checkpoint").to_string();
    for saved in [note.replace('\n', "\r\n"), note.trim_end().into(), format!("\u{feff}{note}\n"), as_json] {
        home.write("saved", saved);
        assert_eq!(home.json("audit verify --checkpoint saved")["anchored"], true);
    }
    home.write("saved", note.replace("\n2\n", "\n1\n"));
    assert!(home.refusal("audit verify --checkpoint saved", 1).contains("does not match its signature"));
    home.write("saved", note.replace("— graven/", "— other/"));
    assert!(home.refusal("audit verify --checkpoint saved", 1).contains("not signed by any key"));
    assert!(home.refusal("audit verify --checkpoint penguins.csv", 2).contains("not a signed checkpoint"));
    assert!(home.refusal("audit verify --checkpoint kept --key nonsense", 2).contains("not a public key"));
    let wrong_key = format!("audit verify --checkpoint kept --key {}", key(&other, ""));
    assert!(home.refusal(&wrong_key, 1).contains("not signed by the key"));
    other.write("kept", note);
    assert!(other.run("audit verify --checkpoint kept").exited(1).out.contains("another log"));
}

#[test]
fn racing_processes_make_one_private_key() {
    let home = Home::new();
    let racers: Vec<_> = (0..6).map(|_| home.start("audit checkpoint")).collect();
    let notes: Vec<_> = racers.into_iter().map(|racer| racer.wait().exited(0).out).collect();
    assert!(notes.iter().all(|note| *note == notes[0]));
    assert_eq!(home.read(".graven/signing-key").lines().count(), 1);
    assert_eq!(fs::metadata(home.path(".graven/signing-key")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn clients_follow_a_rotation_and_old_checkpoints_verify() {
    let server = Server::start(Home::new());
    let (reader, admin) = (server.user("ada", "read"), server.user("root", "admin"));
    keep_checkpoint(&reader, "old");
    let first = key(&reader, "");
    assert!(reader.refusal("audit key --rotate", 2).contains("admin"));
    let keys = [first, key(&admin, "--rotate"), key(&admin, "--rotate")];
    let note = keep_checkpoint(&reader, "new");
    assert!(Checkpoint::open(&note, &keys[2]).is_ok() && Checkpoint::open(&note, &keys[0]).is_err());
    for file in ["old", "new"] {
        for more in [String::new(), format!("--key {}", keys[0]), format!("--key {}", keys[2])] {
            assert_eq!(reader.json(&format!("audit verify --checkpoint {file} {more}"))["anchored"], true);
        }
    }
}

#[test]
fn a_node_without_the_key_serves_but_does_not_sign() {
    let server = Server::start(Home::new());
    let (home, reader) = (&server.home, server.user("ada", "read"));
    keep_checkpoint(&reader, "old");
    let old = key(&reader, "");
    fs::rename(home.path(".graven/signing-key"), home.path("shared")).unwrap();
    assert!(reader.run("model list").exited(0).err.contains("lacks its log's signing key"));
    assert!(reader.refusal("audit checkpoint", 2).contains("GRAVEN_SIGNING_KEY_FILE"));
    assert!(home.refusal("audit key --rotate", 2).contains("--lost"));
    let shared = home.command("audit checkpoint").env("GRAVEN_SIGNING_KEY_FILE", "shared").output().unwrap();
    assert_eq!(String::from_utf8(shared.stdout).unwrap(), reader.read("old"));

    assert_ne!(key(home, "--rotate --lost"), old);
    assert!(reader.refusal("model list", 2).contains("did not vouch for"));
    reader.json("audit forget");
    keep_checkpoint(&reader, "new");
    assert_eq!(reader.json(&format!("audit verify --checkpoint old --key {old}"))["anchored"], true);
    reader.refusal(&format!("audit verify --checkpoint new --key {old}"), 1);
}

#[test]
fn a_client_refuses_a_log_that_was_rolled_back_or_rewritten() {
    for home in Home::on_each_back_end() {
        let server = Server::start(home);
        let admin = server.user("root", "admin");
        add_events(&server.home, "t", 20);
        let sound = bodies(&server.home);
        // Its own last write is all that is taken back.
        admin.json("token create last --role read");
        rewrite(&server.home, &sound);
        let refusal = admin.refusal("token create more --role read", 3);
        assert!(refusal.contains("rolled back") && refusal.contains("audit forget"), "{refusal}");
        assert_eq!(bodies(&server.home), sound);
        assert_eq!(admin.json("audit forget"), json!({"forgotten": true}));
        keep_checkpoint(&admin, "kept");

        rewrite(&server.home, &edited(&bodies(&server.home)));
        assert!(admin.refusal("model list", 3).contains("rewritten"));
        admin.run("audit verify").exited(1);
        admin.json("audit forget");
        assert_eq!(admin.json("audit verify")["ok"], true);
        assert_eq!(admin.run("--json audit verify --checkpoint kept").exited(1).json()["anchored"], true);
    }
}

#[test]
fn each_log_on_a_loopback_port_is_remembered_apart() {
    let server = Server::start(Home::new());
    let reader = server.user("ada", "read");
    reader.json("model list");
    let file = files_in(&reader.path(".state/graven/servers")).remove(0);
    let mut own = serde_json::from_slice::<Value>(&fs::read(&file).unwrap()).unwrap()[0].take();
    let other = json!({"origin": "graven/other", "size": 99, "root": own["root"]});
    for known in [json!([other]), json!([other, own])] {
        fs::write(&file, known.to_string()).unwrap();
        reader.json("model list");
    }
    own["size"] = 1.into();
    fs::write(&file, json!([other, own]).to_string()).unwrap();
    assert!(reader.refusal("model list", 3).contains("rewritten"));
}

#[test]
fn a_market_token_and_an_unusable_state_folder_stop_nothing() {
    let server = Server::start(Home::new());
    assert_eq!(server.user("guest", "market").run("market islands").exited(0).err, "");
    let reader = server.user("ada", "read");
    reader.write(".state", "a file, where a folder should be");
    assert!(reader.run("model list").exited(0).err.contains("XDG_STATE_HOME"));
}
