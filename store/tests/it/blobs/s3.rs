//! What is particular to S3, on a real service.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use graven_blocks::{Bytes, Packs};
use graven_store::Blobs;
use graven_testbed::S3;
use graven_values::{Code, PackId};

use super::open_bucket;

fn listed(blobs: &Blobs) -> Vec<PackId> {
    let all = blobs.packs_from_before(SystemTime::now() + Duration::from_secs(3600)).unwrap();
    all.iter().map(|pack| pack.id).collect()
}

#[test]
fn a_listing_goes_on_past_its_first_page() {
    let bucket = S3::shared().bucket();
    let blobs = open_bucket(&bucket.url(), &bucket, &[]);
    let ids: BTreeSet<_> = (0..1010).map(|_| PackId::random()).collect();
    ids.iter().for_each(|id| blobs.put(*id, Bytes::new()).unwrap());
    let mut listed = listed(&blobs);
    listed.sort_unstable();
    assert!(listed == Vec::from_iter(ids));
}

#[test]
fn a_store_keeps_to_its_own_keys() {
    let bucket = S3::shared().bucket();
    let [ours, longer, nested] =
        ["a", "ab", "a/packs"].map(|prefix| open_bucket(&format!("{}/{prefix}", bucket.url()), &bucket, &[]));
    let id = PackId::random();
    [&longer, &nested].iter().for_each(|other| other.put(id, Bytes::from("theirs")).unwrap());
    ours.mark_once("log", "1").unwrap();
    assert_eq!((listed(&ours), listed(&longer)), (vec![], vec![id]));
    assert_eq!(
        bucket.keys(),
        ["a/markers/log".into(), format!("a/packs/packs/{id}"), format!("ab/packs/{id}")]
    );
}

#[test]
fn a_missing_bucket_is_not_taken_for_an_empty_store() {
    let blobs = open_bucket("s3://absent/prefix", &S3::shared().bucket(), &[]);
    let error = blobs.marker("log").unwrap_err();
    assert!(
        error.message.contains("s3://absent/prefix") && error.message.contains("does not exist"),
        "{error}"
    );
    assert_eq!(error.code, Code::Unavailable);
}

#[test]
fn wrong_keys_are_named_as_the_cause_and_pasted_ones_work() {
    let bucket = S3::shared().bucket();
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
        let blobs = open_bucket(&bucket.url(), &bucket, &[(name, "hush")]);
        let told = format!("{blobs:?} {:?}", blobs.marker("log").unwrap_err());
        assert!(
            told.contains("access is refused") && told.contains(name) && !told.contains("hush"),
            "{told}"
        );
    }
    let pasted = bucket.variables().map(|(name, value)| (name.to_owned(), format!(" {value}\r\n")));
    assert_eq!(Blobs::s3(&bucket.url(), pasted).unwrap().mark_once("log", "1").unwrap(), "1");
}
