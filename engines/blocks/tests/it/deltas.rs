//! A version costs about what its change does.

use std::fs;
use std::path::Path;

use graven_blocks::{Reader, Writer};
use graven_values::{Code, Stored};

use crate::memory::{Memory, folder, noise};
use crate::table::Table;

/// An edit, and the most bits that it may add for each row of the table.
type Step = (fn(&mut Table), f64);

fn check_costs(mut table: Table, steps: &[Step]) {
    let memory = Memory::default();
    let (mut stored, _) = memory.store(&table.bytes(), &[]);
    for (step, (edit, most)) in steps.iter().enumerate() {
        edit(&mut table);
        let bytes = table.bytes();
        let (next, added) = memory.follow(&stored, &bytes);
        let bits = 8.0 * added as f64 / table.rows.len() as f64;
        assert!(bits < *most, "step {step} added {bits} bits a row");
        assert!(memory.load(&next).unwrap() == bytes);
        stored = next;
    }
}

#[test]
fn edits_to_a_table_with_no_key_cost_what_they_change() {
    let table = Table::new(1, 30_000, &[0, 1, 2, 3, 4, 5]);
    check_costs(
        Table { newline: "\r\n", ..table },
        &[
            (|table| table.insert(30_000, 300), 3.0),
            (|table| table.edit_cells(0.01), 1.5),
            (|table| table.delete(0.01), 0.8),
            (|table| table.rewrite_column(2, 0), 25.0),
            (|table| table.add_column(6, 5), 3.0),
            (|table| table.swap_columns(0, 3), 0.5),
            (|table| table.drop_column(1), 0.5),
            (Table::shuffle, 17.0),
        ],
    );
}

#[test]
fn rows_are_found_among_many_equal_ones() {
    let steps: [Step; 2] = [(|table| table.delete(0.01), 0.8), (|table| table.add_column(0, 5), 3.0)];
    check_costs(Table::new(1, 30_000, &[1, 5, 1, 5]), &steps);
}

#[test]
fn cells_of_several_lines_are_not_stored_again() {
    let mut table = Table::new(1, 10_000, &[0, 2, 2, 2]);
    table.rows.iter_mut().for_each(|row| row[2] = format!("\"{}\n{}\"", row[2], row[3]));
    check_costs(table, &[(|table| table.rewrite_column(0, 0), 36.0), (|table| table.add_column(4, 5), 8.0)]);
}

#[test]
fn rows_are_found_all_over_a_large_file() {
    let shuffle_and_add = |table: &mut Table| {
        table.shuffle();
        table.add_column(1, 5);
    };
    let steps: [Step; 3] =
        [(Table::shuffle, 19.0), (|table| table.edit_cells(0.01), 2.0), (shuffle_and_add, 22.0)];
    check_costs(Table::new(1, 90_000, &[2; 8]), &steps);
}

#[test]
fn a_long_history_stays_small_and_its_chains_short() {
    let (memory, mut table) = (Memory::default(), Table::new(1, 3_000, &[2, 2, 0, 2]));
    let (mut stored, first) = memory.store(&table.bytes(), &[]);
    for _ in 0..60 {
        table.edit_cells(0.01);
        stored = memory.follow(&stored, &table.bytes()).0;
        assert!(stored.packs.len() <= 9, "{:?}", stored.packs);
    }
    assert!(memory.load(&stored).unwrap() == table.bytes());
    assert!((memory.total() as u64) < first[0].bytes * 3 / 2, "{} after {first:?}", memory.total());
}

#[test]
fn scattered_edits_and_a_large_cut_in_a_binary_file_cost_little() {
    let (memory, mut bytes) = (Memory::default(), noise(1, 24 << 20));
    let (first, _) = memory.store(&bytes, &[]);
    bytes.drain(3 << 20..12 << 20);
    bytes.iter_mut().step_by(100_000).for_each(|byte| *byte ^= 1);
    let (second, added) = memory.follow(&first, &bytes);
    assert!(added < 4 << 20, "only the block that spans the cut may be stored whole: {added}");
    bytes.extend(b"one more line\n");
    let (third, added) = memory.follow(&second, &bytes);
    assert!(added < 2_000, "{added}");
    assert!(memory.load(&third).unwrap() == bytes);
}

fn commit_after(memory: &Memory, parent: &Stored, dir: &Path) -> (Stored, u64) {
    let mut writer = Writer::new(memory, &parent.packs).unwrap();
    writer.follow(&memory.tree(parent));
    let tree = writer.add_folder(dir).unwrap();
    let ([stored], packs) = writer.finish([&tree]).unwrap();
    (stored, packs.iter().map(|pack| pack.bytes).sum())
}

#[test]
fn a_renamed_file_and_the_listing_are_deltas_too() {
    let (memory, dir) = (Memory::default(), folder(""));
    for number in 0..500 {
        fs::write(dir.path().join(number.to_string()), noise(number, 4_000)).unwrap();
    }
    let (_, first, _) = memory.commit(dir.path(), &[]);
    fs::remove_file(dir.path().join("7")).unwrap();
    let edited = [&noise(7, 4_000)[..], b"more"].concat();
    fs::write(dir.path().join("seven"), &edited).unwrap();
    let (second, added) = commit_after(&memory, &first, dir.path());
    assert!(added < 700, "{added}");
    assert_eq!(fs::read(memory.checkout(&second).path().join("seven")).unwrap(), edited);
}

#[test]
fn a_check_finds_that_a_base_is_in_no_named_pack() {
    let (memory, bytes) = (Memory::default(), noise(1, 10_000));
    let (first, _) = memory.store(&bytes, &[]);
    let (mut second, _) = memory.follow(&first, &bytes[1..]);
    second.packs.retain(|id| !first.packs.contains(id));
    assert_eq!(Reader::open(&memory, &second.packs).unwrap().check(&second).unwrap_err().code, Code::Corrupt);
}

#[test]
fn a_merge_rests_on_main_and_on_no_step_of_its_branch() {
    for rows in [2_000, 70_000] {
        let (memory, mut table) = (Memory::default(), Table::new(1, rows, &[2, 0, 2]));
        let (main, first) = memory.store(&table.bytes(), &[]);
        table.insert(100, rows / 2);
        let (step, _) = memory.follow(&main, &table.bytes());
        table.rows.drain(110..100 + rows / 2);
        table.edit_cells(0.01);
        let (last, _) = memory.follow(&step, &table.bytes());

        let (tree, mut writer) = (memory.tree(&last), Writer::new(&memory, &main.packs).unwrap());
        writer.follow(&memory.tree(&main));
        writer.copy(&tree, &Reader::open(&memory, &last.packs).unwrap()).unwrap();
        let ([merged], added) = writer.finish([&tree]).unwrap();
        memory.packs.lock().retain(|id, _| main.packs.contains(id) || *id == added[0].id);

        assert!(memory.load(&merged).unwrap() == table.bytes());
        assert!(added[0].bytes < first[0].bytes / 20, "{added:?}");
    }
}
