//! What is particular to a folder.

use graven_blocks::{Bytes, Packs};
use graven_store::Blobs;
use graven_values::PackId;

#[test]
fn a_deleted_pack_leaves_no_file() {
    let (folder, id) = (tempfile::TempDir::new().unwrap(), PackId::random());
    let blobs = Blobs::folder(folder.path()).unwrap();
    blobs.put(id, Bytes::from("abc")).unwrap();
    blobs.delete(id).unwrap();
    assert_eq!(std::fs::read_dir(folder.path().join("packs")).unwrap().count(), 0);
}

#[test]
fn a_store_that_cannot_be_made_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = Blobs::folder(file.path()).unwrap_err();
    assert!(error.message.contains(file.path().to_str().unwrap()), "{error}");
}
