//! Reads, times and the tree.

use std::thread;

use ct_merkle::mem_backed_tree::MemoryBackedTree;
use graven_domain::Position;
use graven_values::Code;
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::account::*;
use super::site::Site;

contract!(
    reads_page_in_order,
    the_tree_is_that_of_rfc_9162,
    odd_text_and_times_survive,
    time_never_runs_backwards,
    a_follower_skips_nothing_while_writers_race,
);

fn reads_page_in_order(site: &Site) {
    let log = site.open();
    assert_sound(&log, 0);
    for id in ["a", "b", "a", "ab", "a"] {
        add(&log, id, &[1]).unwrap();
    }
    let read = |after, limit| positions(&log.read(Position(after), limit).unwrap());
    assert_eq!([read(0, 2), read(2, usize::MAX)], [vec![1, 2], vec![3, 4, 5]]);
    assert!([read(5, 9), read(u64::MAX, 9), read(0, 0)].iter().all(Vec::is_empty));

    let stream = |after, limit| positions(&log.read_stream("account/a", after, limit).unwrap());
    assert_eq!([stream(0, usize::MAX), stream(1, 1), stream(u64::MAX, 9)], [vec![1, 3, 5], vec![3], vec![]]);

    assert_eq!(positions(&log.read_at(&[4, 1, 4].map(Position)).unwrap()), [4, 1, 4]);
    for outside in [0, 6, u64::MAX].map(Position) {
        assert_eq!(log.read_at(&[outside]).unwrap_err().code, Code::NotFound);
        assert_eq!(log.leaf_hash(outside).unwrap(), None);
    }
}

fn the_tree_is_that_of_rfc_9162(site: &Site) {
    let log = site.open();
    let mut heads = vec![log.head().unwrap()];
    for events in [1; 18].into_iter().chain([13, 1, 1, 94, 1, 129]) {
        add(&log, "a", &vec![1; events]).unwrap();
        heads.push(log.head().unwrap());
    }
    let bodies = site.bodies();
    let root = |leaves: &[String]| {
        let mut oracle = MemoryBackedTree::<Sha256, &str>::new();
        leaves.iter().for_each(|body| oracle.push(body));
        hex::encode(oracle.root().as_bytes())
    };
    for head in heads {
        assert_eq!(head.root.to_string(), root(&bodies[..head.size.0 as usize]));
    }
    assert_eq!(log.leaf_hash(Position(7)).unwrap().unwrap().to_string(), root(&bodies[6..7]));
    let nodes = site.pick("lower(hex(nodes))", "encode(nodes, 'hex')");
    let stored = site.texts(&format!("SELECT {nodes} FROM events WHERE position = 64"));
    assert_eq!(stored, [[48, 32, 0].map(|from| root(&bodies[from..64])).concat()]);
    assert_sound(&log, 257);
}

fn odd_text_and_times_survive(site: &Site) {
    let (log, odd) = (site.open(), "\0\"\\'; é 🜁 \u{2028}");
    let written = log.append(keyed(odd, odd), running("'é\"\\", Command::Memo(odd.into()))).unwrap().records;
    let read = &site.open().read_stream("account/'é\"\\", 0, 9).unwrap()[0];
    assert_eq!(read.decode::<Event>().unwrap(), Event::Noted { text: odd.into(), about: 0 });
    // The keys are not in sorted order, and stay so.
    assert!(read.data.get().starts_with(r#"{"text":"\u0000"#));
    assert_eq!((read.time, &*read.actor), (written[0].time, odd));
    assert_sound(&log, 1);
}

fn time_never_runs_backwards(site: &Site) {
    // As a machine whose clock is far ahead would have begun the log.
    let ahead = "2200-01-01T00:00:00.123456789Z";
    let body = format!(
        r#"{{"data":{{}},"time":"{ahead}","position":1,"stream":"x","version":1,"type":"X","schema":1,"actor":"","causation":1}}"#
    );
    let log = site.open();
    let hash = site.bytes(Sha256::digest(format!("\0{body}")));
    site.run(&format!(
        "INSERT INTO events (position, stream, version, hash, body) VALUES (1, 'x', 1, {hash}, {});
         UPDATE head SET size = 1, peaks = {hash}",
        site.bytes(&body)
    ));
    for _ in 0..2 {
        assert_eq!(add(&log, "a", &[1]).unwrap().records[0].time, ahead.parse::<Timestamp>().unwrap());
    }
    assert_sound(&log, 3);
}

fn a_follower_skips_nothing_while_writers_race(site: &Site) {
    let reader = site.open();
    let mut seen = Vec::new();
    thread::scope(|scope| {
        let write = |late: u64| {
            let log = site.open();
            for _ in 0..40 {
                let dawdle = std::time::Duration::from_millis(late);
                log.append(by("ada"), move |decision| {
                    adding("a", &[1])(decision).map(|()| thread::sleep(dawdle))
                })
                .unwrap();
            }
        };
        let writers = [0, 0, 0, 5].map(|late| scope.spawn(move || write(late)));
        let mut more = true;
        while more {
            more = !writers.iter().all(|writer| writer.is_finished());
            seen.extend(reader.read(Position(seen.len() as u64), 1000).unwrap());
            assert_eq!(reader.verify().unwrap().fault, None);
        }
    });
    assert!(seen.iter().map(|record| (record.position.0, record.version)).eq((1..=160).map(|at| (at, at))));
    assert!(seen.is_sorted_by_key(|record| record.time));
}
