//! What is stored once, what is stored again, and which packs a tree rests on.

use std::fs;
use std::sync::atomic::Ordering::Relaxed;

use graven_blocks::{Reader, Tree, Writer};
use graven_values::Code;

use crate::memory::{Memory, folder, noise};

#[test]
fn an_unchanged_or_empty_tree_costs_nothing() {
    let (memory, dir) = (Memory::default(), folder("a=1 b/c=2"));
    let (_, first, _) = memory.commit(dir.path(), &[]);
    let (_, second, packs) = memory.commit(dir.path(), &first.packs);
    assert_eq!((second, packs), (first, vec![]));
    let (_, empty, packs) = memory.commit(folder("").path(), &[]);
    assert!(empty.packs.is_empty() && packs.is_empty());
    assert_eq!(fs::read_dir(memory.checkout(&empty).path()).unwrap().count(), 0);
    assert_eq!(memory.packs.lock().len(), 1);
}

#[test]
fn an_edit_stores_only_the_blocks_around_it() {
    let (memory, bytes) = (Memory::default(), noise(1, 30 << 20));
    let (first, _) = memory.store(&bytes, &[]);
    for place in [0, bytes.len() / 2, bytes.len()] {
        let edited = [&bytes[..place], b"one more line\n", &bytes[place..]].concat();
        let (stored, packs) = memory.store(&edited, &first.packs);
        assert!(packs.len() == 1 && packs[0].bytes < 3 << 20, "{packs:?}");
        assert!(memory.load(&stored).unwrap() == edited);
    }
}

#[test]
fn a_streamed_file_is_cut_as_its_bytes_are() {
    let (memory, dir, bytes) = (Memory::default(), folder(""), noise(1, 26 << 20));
    fs::write(dir.path().join("data"), &bytes).unwrap();
    let (stored, _) = memory.store(&bytes, &[]);
    assert_eq!(memory.commit(dir.path(), &stored.packs).1, stored);
}

#[test]
fn repeats_are_stored_once_and_compressed() {
    let (memory, dir) = (Memory::default(), folder(""));
    for name in ["a", "b", "c"] {
        fs::write(dir.path().join(name), noise(1, 100_000)).unwrap();
    }
    fs::write(dir.path().join("zeros"), vec![0; 20 << 20]).unwrap();
    memory.commit(dir.path(), &[]);
    assert!(memory.total() < 102_000, "{}", memory.total());
}

#[test]
fn a_tree_names_only_the_packs_it_needs() {
    let memory = Memory::default();
    let ((used, _), (unused, _)) = (memory.store(b"used", &[]), memory.store(b"unused", &[]));
    let mut writer = Writer::new(&memory, &[used.packs[0], unused.packs[0]]).unwrap();
    let [old, new] = ["used", "new"].map(|text| writer.add_bytes(text.as_bytes()).unwrap());
    let (old, new) = (Tree::single("data", old).unwrap(), Tree::single("data", new).unwrap());
    let ([old, new], packs) = writer.finish([&old, &new]).unwrap();
    assert_eq!((old, new.packs), (used, vec![packs[0].id]));
}

#[test]
fn discarding_a_branch_frees_its_bytes_and_spares_its_twin() {
    let (memory, bytes) = (Memory::default(), noise(1, 1 << 20));
    let (main, _) = memory.store(b"main", &[]);
    let size = memory.total();
    let ((gone, first), (twin, second)) =
        (memory.store(&bytes, &main.packs), memory.store(&bytes, &main.packs));
    memory.retire(&first);
    assert_eq!(memory.load(&gone).unwrap_err().code, Code::NotFound);
    assert!(memory.load(&twin).unwrap() == bytes);
    memory.retire(&second);
    assert_eq!(memory.total(), size);
}

#[test]
fn a_copied_tree_rests_on_none_of_its_branch() {
    let (memory, dir) = (Memory::default(), folder("dropped=private"));
    let kept = folder("");
    for dir in [&dir, &kept] {
        fs::write(dir.path().join("shared"), noise(1, 50_000)).unwrap();
    }
    let (_, main, _) = memory.commit(kept.path(), &[]);
    let bytes = noise(2, 6 << 20);
    fs::write(dir.path().join("data"), &bytes).unwrap();
    let (_, step, mut branch) = memory.commit(dir.path(), &main.packs);
    fs::remove_file(dir.path().join("dropped")).unwrap();
    let (tree, last, more) = memory.commit(dir.path(), &step.packs);
    branch.extend(more);

    let mut writer = Writer::new(&memory, &main.packs).unwrap();
    writer.copy(&tree, &Reader::open(&memory, &last.packs).unwrap()).unwrap();
    let ([merged], packs) = writer.finish([&tree]).unwrap();
    memory.retire(&branch);

    assert_eq!(merged.root, last.root);
    assert!(packs[0].bytes < (6 << 20) + 2_000, "main's blocks are not copied");
    assert!(fs::read(memory.checkout(&merged).path().join("data")).unwrap() == bytes);
    assert!(!memory.pack(packs[0].id).unwrap().windows(7).any(|window| window == b"private"));
}

#[test]
fn no_tree_is_finished_after_a_failed_write_and_a_retry_works() {
    let bytes = noise(1, 40 << 20);
    let file = Writer::new(&Memory::default(), &[]).unwrap().add_bytes(&bytes).unwrap();
    let tree = Tree::single("data", file).unwrap();
    for failing in 1..=3 {
        let memory = Memory::default();
        memory.failing_put.store(failing, Relaxed);
        let mut writer = Writer::new(&memory, &[]).unwrap();
        let _ignored = writer.add_bytes(&bytes).or_else(|_| writer.add_bytes(&bytes));
        assert!(writer.finish([&tree]).is_err());
        assert!(memory.load(&memory.store(&bytes, &[]).0).unwrap() == bytes);
    }
}

#[test]
fn many_small_files_take_few_reads_and_a_check_reads_none_of_them() {
    let (memory, dir) = (Memory::default(), folder(""));
    for number in 0..2_000 {
        fs::write(dir.path().join(number.to_string()), noise(number, 1_000)).unwrap();
    }
    let (_, stored, _) = memory.commit(dir.path(), &[]);
    Reader::open(&memory, &stored.packs).unwrap().check(&stored).unwrap();
    assert!(memory.bytes_read.load(Relaxed) < 200_000);
    assert_eq!(fs::read(memory.checkout(&stored).path().join("1234")).unwrap(), noise(1234, 1_000));
    assert!(memory.reads.load(Relaxed) < 200, "{:?}", memory.reads);
}
