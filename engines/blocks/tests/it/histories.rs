//! Random histories of tables come back exactly, and damage to them never comes back as data.

use graven_blocks::Reader;
use graven_values::Code;
use rand::RngExt;

use crate::memory::Memory;
use crate::table::Table;

#[test]
fn every_version_of_a_random_history_is_exact() {
    let (mut added, mut alone) = (0, 0);
    for seed in 0..40 {
        let (memory, mut table) = (Memory::default(), Table::random(seed));
        let (mut stored, _) = memory.store(&table.bytes(), &[]);
        for step in 0..14 {
            (0..=step % 2).for_each(|_| table.edit_somehow());
            let mut bytes = table.bytes();
            bytes.truncate(bytes.len() - step % 3);
            let (next, bytes_added) = memory.follow(&stored, &bytes);
            stored = next;
            Reader::open(&memory, &stored.packs).unwrap().check(&stored).unwrap();
            assert!(memory.load(&stored).unwrap() == bytes, "seed {seed}, step {step}");
            added += bytes_added;
            alone += Memory::default().store(&bytes, &[]).1[0].bytes;
        }
    }
    assert!(added * 2 < alone, "{added} bytes, against {alone} without deltas");
}

#[test]
fn a_flipped_bit_anywhere_in_a_chain_is_reported_with_its_pack() {
    let mut reported = 0;
    for seed in 0..20 {
        let (memory, mut table) = (Memory::default(), Table::random(seed));
        let (mut stored, _) = memory.store(&table.bytes(), &[]);
        for _ in 0..4 {
            table.edit_somehow();
            stored = memory.follow(&stored, &table.bytes()).0;
        }
        let content = table.bytes();
        for id in stored.packs.repeat(20) {
            let whole = memory.pack(id).unwrap();
            let mut bytes = whole.to_vec();
            bytes[table.rng.random_range(0..whole.len())] ^= 1 << table.rng.random_range(0..8);
            memory.packs.lock().insert(id, bytes.into());
            match memory.load(&stored) {
                Ok(bytes) => assert!(bytes == content),
                Err(error) => {
                    assert!(
                        error.code == Code::Corrupt && error.message.contains(&id.to_string()),
                        "{error}"
                    );
                    reported += 1;
                }
            }
            memory.packs.lock().insert(id, whole);
        }
    }
    assert!(reported > 500, "{reported}");
}

#[test]
fn a_damaged_parent_is_not_rested_on() {
    let (memory, mut table) = (Memory::default(), Table::new(1, 500, &[0, 2]));
    let (first, packs) = memory.store(&table.bytes(), &[]);
    let mut bytes = memory.pack(packs[0].id).unwrap().to_vec();
    bytes[2_000] ^= 1;
    memory.packs.lock().insert(packs[0].id, bytes.into());
    table.edit_cells(0.01);
    assert!(memory.load(&memory.follow(&first, &table.bytes()).0).unwrap() == table.bytes());
}
