//! Changes made behind the log's back are refused, or else found.

use graven_domain::Position;
use graven_store::Log;
use graven_values::Code;
use sha2::{Digest, Sha256};

use super::account::*;
use super::site::Site;

contract!(
    triggers_refuse_changes,
    verify_names_the_position_of_each_change,
    verify_finds_a_change_to_any_byte_of_a_body,
    reads_refuse_a_changed_or_missing_event,
    a_damaged_head_stops_appends,
);

/// A log of 37 events in one stream, with a key on the first, open to changes.
fn unguarded(site: &Site) -> Log {
    let log = site.open();
    log.append(keyed("ada", "k"), adding("a", &[1; 37])).unwrap();
    site.unguard();
    log
}

fn fault_after(site: &Site, log: &Log, change: &str) -> Option<u64> {
    site.run(change);
    log.verify().unwrap().fault.map(|fault| fault.position.0)
}

fn triggers_refuse_changes(site: &Site) {
    let log = site.open();
    add(&log, "a", &[1]).unwrap();
    let empty = site.pick("DELETE FROM events", "TRUNCATE events");
    for change in ["UPDATE events SET version = 2", "DELETE FROM events WHERE position = 1", empty] {
        assert!(site.try_run(change).unwrap_err().contains("append-only"), "{change}");
    }
    assert_sound(&log, 1);
}

fn verify_names_the_position_of_each_change(site: &Site) {
    let (log, bodies) = (unguarded(site), site.bodies());
    let set = |what: &str, at: u64| (format!("UPDATE events SET {what} WHERE position = {at}"), at);
    let bytes = |column: &str, value: &[u8], at| set(&format!("{column} = {}", site.bytes(value)), at);
    let rewrite = |at: u64, found| {
        let body = bodies[at as usize - 1].replace("ada", "eve");
        let hash = site.bytes(Sha256::digest(format!("\0{body}")));
        (set(&format!("hash = {hash}, body = {}", site.bytes(body)), at).0, found)
    };
    let swap = "UPDATE events SET position = 99 WHERE position = 5; UPDATE events SET position = 5 WHERE position = 6;
                UPDATE events SET position = 6 WHERE position = 99";
    let mut changes = vec![set("stream = 'account/b'", 3), set("version = 99", 4), set("key = NULL", 1)];
    changes.extend([bytes("key", &[1; 32], 1), bytes("key", &[], 2), bytes("hash", &[1; 32], 37)]);
    changes.extend([bytes("nodes", &[1; 32], 16), bytes("nodes", &[], 17), set("nodes = NULL", 32)]);
    changes.extend([bytes("body", b"\xff\xfe", 9), bytes("body", b"", 9), rewrite(20, 32), rewrite(35, 37)]);
    let others = [
        (swap, 5),
        ("UPDATE events SET position = -1 WHERE position = 8", 8),
        ("INSERT INTO events (position, stream, version, hash, body) VALUES (0, 'x', 1, '', '')", 0),
        ("DELETE FROM events WHERE position = 1", 1),
        ("DELETE FROM events WHERE position = 20", 20),
        ("DELETE FROM events WHERE position > 30", 31),
        ("DELETE FROM events", 1),
        // 35, 37 and 38 need the same number of peaks.
        ("UPDATE head SET size = 35", 36),
        ("UPDATE head SET size = 38", 38),
        ("UPDATE head SET size = -1", 37),
        ("UPDATE head SET peaks = substr(peaks, 2)", 37),
        ("INSERT INTO head SELECT * FROM head", 37),
        ("DELETE FROM head", 37),
    ];
    changes.extend(others.map(|(change, at)| (change.to_owned(), at)));
    changes.push((format!("UPDATE head SET peaks = {}", site.bytes([1; 96])), 37));
    let classes = ["body = CAST(body AS TEXT)", "hash = CAST(hash AS TEXT)", "stream = CAST(stream AS BLOB)"];
    let classes = classes.into_iter().chain(["stream = CAST(x'ff' AS TEXT)", "version = 7.5", "nodes = 0"]);
    changes.extend(site.pick(classes.map(|class| set(class, 7)).collect(), Vec::new()));
    for (change, position) in changes {
        assert_eq!(fault_after(site, &log, &change), Some(position), "{change}");
        site.restore();
    }
    assert_sound(&log, 37);
}

fn verify_finds_a_change_to_any_byte_of_a_body(site: &Site) {
    let (log, body) = (unguarded(site), site.bodies().remove(11));
    for at in 0..body.len() {
        let mut changed = body.clone().into_bytes();
        changed[at] ^= 1 << (at % 8);
        let change = format!("UPDATE events SET body = {} WHERE position = 12", site.bytes(changed));
        assert_eq!(fault_after(site, &log, &change), Some(12), "byte {at}");
    }
}

fn reads_refuse_a_changed_or_missing_event(site: &Site) {
    let log = unguarded(site);
    let edited = site.bytes(site.bodies()[11].replace("ada", "eve"));
    let edit = format!("UPDATE events SET body = {edited} WHERE position = 12");
    for (change, stream_fails_at) in [(&*edit, 12), ("DELETE FROM events WHERE position = 12", 13)] {
        site.run(change);
        let refusals = [
            (log.read(Position(0), 99).unwrap_err(), 12),
            (log.read(Position(0), 12).unwrap_err(), 12),
            (log.read_at(&[Position(12)]).unwrap_err(), 12),
            (log.leaf_hash(Position(12)).unwrap_err(), 12),
            (log.read_stream("account/a", 0, 99).unwrap_err(), stream_fails_at),
            (add(&site.open(), "a", &[1]).unwrap_err(), stream_fails_at),
        ];
        for (error, position) in refusals {
            assert_eq!(error.code, Code::Corrupt);
            assert!(error.message.contains(&format!("position {position} ")), "{error}");
        }
        assert_eq!(log.read(Position(12), 99).unwrap().len(), 25);
    }
}

fn a_damaged_head_stops_appends(site: &Site) {
    let log = unguarded(site);
    for change in ["DELETE FROM head", "UPDATE head SET size = 38"] {
        site.run(change);
        assert_eq!(add(&log, "a", &[1]).unwrap_err().code, Code::Corrupt);
        site.restore();
    }
    add(&log, "a", &[1]).unwrap();
    assert_sound(&log, 38);
}
