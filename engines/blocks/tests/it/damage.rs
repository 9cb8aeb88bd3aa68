//! The formats, written out here as the manual gives them, and what happens to bytes that break them.

use std::fs;

use graven_blocks::{File, MAX_PACK_BYTES, Reader, Tree, Writer, check_pack, check_upload};
use graven_values::{Code, Hash, PackId, Result, Stored};

use crate::memory::{Memory, folder, noise};

/// Hash, size, stored size and encoding.
type Header = ([u8; 32], u32, u32, u8);

fn pack(blocks: &[u8], index: &[Header]) -> Vec<u8> {
    let index: Vec<_> =
        index.iter().map(|&(hash, size, stored, kind)| (hash, size, stored, 0u32, kind)).collect();
    sealed(blocks, &postcard::to_stdvec(&(index, [0u8; 0].as_slice())).unwrap())
}

fn sealed(blocks: &[u8], index: &[u8]) -> Vec<u8> {
    let index = [&(index.len() as u32).to_le_bytes()[..], &zstd::bulk::compress(index, 1).unwrap()].concat();
    [blocks, &index, &Hash::of(&index).0, &(index.len() as u32).to_le_bytes(), b"GRVPACK\x01"].concat()
}

/// Stores a listing, and the block `hi`.
fn store_listing(memory: &Memory, listing: &[u8]) -> Stored {
    let root = [&b"GRVTREE\x01"[..], &Hash::of(listing).0].concat();
    let blocks = [b"hi", listing, &root];
    let index = blocks.map(|block| (Hash::of(block).0, block.len() as u32, block.len() as u32, 0));
    let id = PackId::random();
    memory.packs.lock().insert(id, pack(&blocks.concat(), &index).into());
    Stored { root: Hash::of(&root), files: 1, bytes: 2, packs: vec![id] }
}

fn file_row(path: &str) -> Vec<u8> {
    postcard::to_stdvec(&(path, 0u8, false, 2u64, Hash::of(b"hi").0, 0u8)).unwrap()
}

fn is_corrupt<T>(result: Result<T>) -> bool {
    result.is_err_and(|error| error.code == Code::Corrupt)
}

#[test]
fn the_formats_and_the_cuts_stay_as_they_are() {
    let memory = Memory::default();
    let by_hand = store_listing(&memory, &file_row("data"));
    assert_eq!(memory.load(&by_hand).unwrap(), b"hi");
    assert_eq!(memory.store(b"hi", &by_hand.packs), (by_hand, vec![]));
    assert_eq!(memory.store(&noise(1, 10 << 20), &[]).0.root.short(), "ef6ab804918c");
}

#[test]
fn a_flipped_bit_or_a_cut_anywhere_is_never_data() {
    let (memory, content) = (Memory::default(), "some text that compresses, ".repeat(20).into_bytes());
    let (stored, packs) = memory.store(&content, &[]);
    let whole = memory.pack(packs[0].id).unwrap().to_vec();
    for place in 0..whole.len() {
        let flipped = (0..8).map(|bit| {
            let mut bytes = whole.clone();
            bytes[place] ^= 1 << bit;
            bytes
        });
        for bytes in flipped.chain([whole[..place].to_vec(), whole[place + 1..].to_vec()]) {
            let checked = check_pack(&bytes);
            memory.packs.lock().insert(packs[0].id, bytes.into());
            // A few bits of a zstd frame do not bear on its content.
            match memory.load(&stored) {
                Ok(bytes) => assert!(bytes == content && checked.is_ok()),
                failed => assert!(is_corrupt(failed) && is_corrupt(checked)),
            }
        }
    }
}

#[test]
fn an_index_that_lies_is_refused() {
    let hash = Hash::of(b"hi").0;
    check_pack(&pack(b"hi", &[(hash, 2, 2, 0)])).unwrap();
    for (size, stored, encoding) in [(3, 2, 0), (2, 1, 0), (2, 3, 0), (u32::MAX, 2, 1), (2, 2, 1), (2, 2, 99)]
    {
        assert!(is_corrupt(check_pack(&pack(b"hi", &[(hash, size, stored, encoding)]))));
    }
    let zeros = vec![0; 4 << 20];
    let packed = zstd::bulk::compress(&zeros, 1).unwrap();
    let header = (Hash::of(&zeros).0, 4 << 20, packed.len() as u32, 1);
    check_pack(&pack(&packed, &[header])).unwrap();
    assert!(is_corrupt(check_pack(&pack(&packed.repeat(300), &[header; 300]))));
    assert!(check_pack(&vec![0; MAX_PACK_BYTES + 1]).unwrap_err().message.contains("at most"));
}

#[test]
fn a_tree_that_is_unsafe_or_malformed_is_refused() {
    let link = |target: &str| postcard::to_stdvec(&("a", 1u8, target)).unwrap();
    for listing in [
        file_row("../a"),
        file_row("/a"),
        [link(".."), file_row("a/b")].concat(),
        [file_row("b"), file_row("a")].concat(),
        [file_row("a"), file_row("a")].concat(),
        link(""),
        file_row("a")[..20].to_vec(),
        postcard::to_stdvec(&("a", 0u8, false, 2u64, [0u8; 32], u64::MAX)).unwrap(),
        postcard::to_stdvec(&("a", 0u8, false, 2u64, Hash::of(b"hi").0, vec![Hash::of(b"hi").0])).unwrap(),
    ] {
        let memory = Memory::default();
        let stored = store_listing(&memory, &listing);
        assert!(is_corrupt(Reader::open(&memory, &stored.packs).unwrap().tree(stored.root)), "{listing:?}");
    }
}

#[test]
fn a_file_that_is_not_its_blocks_is_refused() {
    let (memory, dir) = (Memory::default(), folder(""));
    for length in [10, 6 << 20] {
        let (stored, _) = memory.store(&noise(1, length), &[]);
        let reader = Reader::open(&memory, &stored.packs).unwrap();
        let file = reader.tree(stored.root).unwrap().files().next().unwrap().1.clone();
        for file in [File { hash: Hash::of(b"other"), ..file.clone() }, File { size: u64::MAX, ..file }] {
            let tree = Tree::single("deep/data", file).unwrap();
            assert!(is_corrupt(reader.read(&tree, "deep/data")));
            assert!(is_corrupt(reader.restore(&tree, dir.path())));
            assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
        }
    }
}

#[test]
fn a_check_finds_wrong_counts_and_unnamed_packs() {
    let memory = Memory::default();
    let (_, first, _) = memory.commit(folder("a=1").path(), &[]);
    let (_, second, packs) = memory.commit(folder("a=1 b=2").path(), &first.packs);
    let reader = Reader::open(&memory, &second.packs).unwrap();
    reader.check(&first).unwrap();
    reader.check(&second).unwrap();
    for wrong in [
        Stored { files: 1, ..second.clone() },
        Stored { bytes: 3, ..second.clone() },
        Stored { packs: vec![packs[0].id], ..second.clone() },
        Stored { packs: second.packs.repeat(2), ..second.clone() },
        Stored { root: Hash::of(b"1"), ..second.clone() },
    ] {
        assert!(is_corrupt(reader.check(&wrong)), "{wrong:?}");
    }
}

#[test]
fn a_copy_does_not_spread_damage() {
    let memory = Memory::default();
    let (tree, stored, packs) = memory.commit(folder("a=content").path(), &[]);
    let mut bytes = memory.pack(packs[0].id).unwrap().to_vec();
    bytes[0] ^= 1;
    memory.packs.lock().insert(packs[0].id, bytes.into());
    let reader = Reader::open(&memory, &stored.packs).unwrap();
    let error = Writer::new(&memory, &[]).unwrap().copy(&tree, &reader).unwrap_err();
    assert!(error.code == Code::Corrupt && error.message.contains(&packs[0].id.to_string()), "{error}");
}

/// A pack of deltas, each of which decodes to `hi`, claims a content and names a base.
fn deltas(claims: &[(&[u8], &[u8])], rests_on: &[PackId]) -> Vec<u8> {
    let frame = zstd::bulk::compress(b"hi", 1).unwrap();
    let header = |(content, base): &(&[u8], &[u8])| {
        (Hash::of(content).0, 2u32, frame.len() as u32, 0u32, 2u8, vec![Hash::of(base).0])
    };
    let index: (Vec<_>, Vec<_>) =
        (claims.iter().map(header).collect(), rests_on.iter().map(|id| id.0).collect());
    sealed(&frame.repeat(claims.len()), &postcard::to_stdvec(&index).unwrap())
}

#[test]
fn an_upload_is_refused_unless_its_deltas_give_what_they_claim() {
    let memory = Memory::default();
    let (base, _) = memory.store(b"base", &[]);
    check_upload(&deltas(&[(b"hi", b"base")], &base.packs), &memory).unwrap();
    assert!(is_corrupt(check_upload(&deltas(&[(b"ho", b"base")], &base.packs), &memory)));
    assert!(is_corrupt(check_upload(&deltas(&[(b"hi", b"base")], &[]), &memory)));
}

#[test]
fn a_block_whose_bases_are_missing_or_circular_is_stored_again() {
    let (memory, id) = (Memory::default(), PackId::random());
    memory.packs.lock().insert(id, deltas(&[(b"hi", b"ho"), (b"ho", b"hi"), (b"ha", b"gone")], &[]).into());
    for content in [b"hi", b"ha"] {
        let (stored, _) = memory.store(content, &[id]);
        assert!(!stored.packs.contains(&id));
        assert_eq!(memory.load(&stored).unwrap(), content);
    }
}
