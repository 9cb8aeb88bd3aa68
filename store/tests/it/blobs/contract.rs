//! What every back end must do.

use std::ops::Range;
use std::thread;
use std::time::{Duration, SystemTime};

use graven_blocks::{Bytes, Packs, Reader, Tree, Writer};
use graven_store::Blobs;
use graven_testbed::S3;
use graven_values::{Code, NewPack, PackId};

fn on_s3(more: &[(&str, &str)]) -> Blobs {
    let bucket = S3::shared().bucket();
    super::open_bucket(&format!("{}/new 100%/é+/", bucket.url()), &bucket, more)
}

macro_rules! contract {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn in_a_folder() {
                let folder = tempfile::TempDir::new().unwrap();
                super::$test(super::Blobs::folder(folder.path().join("new 100%/blobs")).unwrap());
            }

            #[test]
            fn on_s3() {
                super::$test(super::on_s3(&[]));
            }

            /// No condition is sent, which comes to the same as a service that ignores it.
            #[test]
            fn on_s3_without_conditional_puts() {
                super::$test(super::on_s3(&[("AWS_CONDITIONAL_PUT", "disabled")]));
            }
        }
    )*};
}

contract!(
    a_pack_is_written_once,
    any_range_is_read_whole_or_refused,
    a_deleted_pack_is_gone,
    packs_are_listed_by_age,
    racing_markers_agree_on_one_value,
    it_works_from_a_full_blocking_pool_and_on_a_runtime,
);

fn a_pack_is_written_once(blobs: Blobs) {
    let id = PackId::random();
    blobs.put(id, Bytes::from("abcdef")).unwrap();
    blobs.put(id, Bytes::from("abcdef")).unwrap();
    assert_eq!(blobs.put(id, Bytes::from("ABCDEF")).unwrap_err().code, Code::Conflict);
    assert_eq!(blobs.read(id, 0..6).unwrap(), "abcdef");
}

fn any_range_is_read_whole_or_refused(blobs: Blobs) {
    for size in [0, 6, 100_000] {
        let (id, bytes) = (PackId::random(), (0..size).map(|at| (at % 251) as u8).collect::<Bytes>());
        blobs.put(id, bytes.clone()).unwrap();
        // Asking for the size may fetch the pack's end ahead of a read.
        for sized_first in [false, true] {
            let read = |range| {
                assert!(!sized_first || blobs.size(id).unwrap() == size);
                blobs.read(id, range)
            };
            for range in [0..size, size / 3..size / 2, size - size / 6..size, size..size] {
                assert!(read(range.clone()).unwrap() == bytes[range.start as usize..range.end as usize]);
            }
            for beyond in
                [size / 2..size + 1, size..size + 1, size + 3..size + 3, 0..u64::MAX, u64::MAX - 1..u64::MAX]
            {
                let error = read(beyond.clone()).unwrap_err();
                assert_eq!(error.code, Code::Corrupt, "{beyond:?} of {size}: {error}");
            }
            assert_eq!(read(Range { start: 3, end: 2 }).unwrap_err().code, Code::InvalidInput);
        }
    }
}

fn a_deleted_pack_is_gone(blobs: Blobs) {
    let id = PackId::random();
    blobs.put(id, Bytes::from("abc")).unwrap();
    assert_eq!(blobs.size(id).unwrap(), 3);
    blobs.delete(id).unwrap();
    blobs.delete(id).unwrap();
    assert_eq!(blobs.read(id, 0..1).unwrap_err().code, Code::NotFound);
    assert_eq!(blobs.size(id).unwrap_err().code, Code::NotFound);
}

fn packs_are_listed_by_age(blobs: Blobs) {
    let (id, now, hour) = (PackId::random(), SystemTime::now(), Duration::from_secs(3600));
    assert_eq!(blobs.packs_from_before(now + hour).unwrap(), []);
    blobs.put(id, Bytes::from("abc")).unwrap();
    blobs.mark_once("log", "1").unwrap();
    assert_eq!(blobs.packs_from_before(now + hour).unwrap(), [NewPack { id, bytes: 3 }]);
    assert_eq!(blobs.packs_from_before(now - hour).unwrap(), []);
}

fn racing_markers_agree_on_one_value(blobs: Blobs) {
    let blobs = &blobs;
    assert_eq!(blobs.marker("log").unwrap(), None);
    let values = thread::scope(|scope| {
        let racers: [_; 16] =
            std::array::from_fn(|racer| scope.spawn(move || blobs.mark_once("log", &racer.to_string())));
        racers.map(|racer| racer.join().unwrap().unwrap())
    });
    let standing = blobs.marker("log").unwrap().unwrap();
    assert!(values.iter().all(|value| *value == standing), "{values:?}");
}

/// The last handle is dropped on the runtime too.
fn it_works_from_a_full_blocking_pool_and_on_a_runtime(blobs: Blobs) {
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
        // More requests than a task's budget allows between two yields.
        for _ in 0..150 {
            assert_eq!(blobs.marker("none").unwrap(), None);
        }
        assert_eq!(reader.read(&reader.tree(stored.root).unwrap(), "model").unwrap(), b"weights");
    });
}
