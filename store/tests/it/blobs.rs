use std::ops::Range;
use std::thread;

use graven_blocks::{Bytes, Packs, Reader, Tree, Writer};
use graven_store::Blobs;
use graven_values::{Code, PackId};
use tempfile::TempDir;

fn open() -> (TempDir, Blobs) {
    let dir = TempDir::new().unwrap();
    let blobs = Blobs::folder(dir.path().join("new 100%/blobs")).unwrap();
    (dir, blobs)
}

#[test]
fn a_pack_is_written_once_and_read_by_range() {
    let ((_dir, blobs), id) = (open(), PackId::random());
    blobs.put(id, Bytes::from("abcdef")).unwrap();
    blobs.put(id, Bytes::from("abcdef")).unwrap();
    assert_eq!(blobs.put(id, Bytes::from("ABCDEF")).unwrap_err().code, Code::Conflict);
    assert_eq!(blobs.size(id).unwrap(), 6);
    assert_eq!(blobs.read(id, 2..6).unwrap(), "cdef");
    assert_eq!(blobs.read(id, 6..6).unwrap(), "");
    for beyond in [2..7, 6..7, 9..9, 0..u64::MAX] {
        assert_eq!(blobs.read(id, beyond).unwrap_err().code, Code::Corrupt);
    }
    assert_eq!(blobs.read(id, Range { start: 3, end: 2 }).unwrap_err().code, Code::InvalidInput);
}

#[test]
fn a_deleted_pack_leaves_no_file() {
    let ((dir, blobs), id) = (open(), PackId::random());
    blobs.put(id, Bytes::from("abc")).unwrap();
    blobs.delete(id).unwrap();
    blobs.delete(id).unwrap();
    assert_eq!(blobs.size(id).unwrap_err().code, Code::NotFound);
    assert_eq!(blobs.read(id, 0..1).unwrap_err().code, Code::NotFound);
    assert_eq!(std::fs::read_dir(dir.path().join("new 100%/blobs/packs")).unwrap().count(), 0);
}

#[test]
fn racing_markers_agree_on_one_value() {
    let (_dir, blobs) = &open();
    assert_eq!(blobs.marker("log").unwrap(), None);
    let values = thread::scope(|scope| {
        let racers: [_; 16] =
            std::array::from_fn(|racer| scope.spawn(move || blobs.mark_once("log", &racer.to_string())));
        racers.map(|racer| racer.join().unwrap().unwrap())
    });
    let standing = blobs.marker("log").unwrap().unwrap();
    assert!(values.iter().all(|value| *value == standing), "{values:?}");
}

#[test]
fn a_tree_is_stored_from_a_full_blocking_pool_and_read_on_a_runtime() {
    let (_dir, blobs) = open();
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(1).build().unwrap();
    runtime.block_on(async move {
        let shared = blobs.clone();
        let stored = tokio::task::spawn_blocking(move || {
            let mut writer = Writer::new(&shared, &[]).unwrap();
            let tree = Tree::single("model", writer.add_bytes(b"weights").unwrap()).unwrap();
            writer.finish([&tree]).unwrap().0
        });
        let [stored] = stored.await.unwrap();
        let reader = Reader::open(&blobs, &stored.packs).unwrap();
        assert_eq!(reader.read(&reader.tree(stored.root).unwrap(), "model").unwrap(), b"weights");
    });
}

#[test]
fn a_store_that_cannot_be_made_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = Blobs::folder(file.path()).unwrap_err();
    assert!(error.message.contains(file.path().to_str().unwrap()), "{error}");
}
