//! Operational state.

use std::collections::BTreeSet;
use std::sync::mpsc;
use std::time::Duration;

use graven_values::{Code, WorkerId};

use super::site::Site;

contract!(notes_are_set_replaced_and_removed, leases_run_out_and_are_cleared);

fn notes_are_set_replaced_and_removed(site: &Site) {
    let (log, other) = (site.open(), site.open());
    for value in [None, Some(&b"\0\xff"[..]), Some(b""), None] {
        log.set_note("cursor", value).unwrap();
        assert_eq!(other.note("cursor").unwrap().as_deref(), value);
        log.set_durable_note("secret", value).unwrap();
        assert_eq!(other.note("secret").unwrap().as_deref(), value);
    }
    assert_eq!(log.set_note("a\0", Some(b"")).unwrap_err().code, Code::InvalidInput);
    assert_eq!(log.size().unwrap().0, 0);
}

fn leases_run_out_and_are_cleared(site: &Site) {
    let (log, [a, b, c]) = (site.open(), [(); 3].map(|()| WorkerId::random()));
    log.set_note(&format!("lease/{a}"), Some(b"not a lease")).unwrap();
    for (worker, term) in [(a, Duration::from_secs(600)), (b, Duration::MAX), (c, Duration::ZERO)] {
        log.renew_lease(worker, term).unwrap();
    }
    assert_eq!(site.open().live_workers().unwrap(), BTreeSet::from([a, b]));
    log.renew_lease(c, Duration::from_secs(600)).unwrap();
    log.release_lease(a).unwrap();
    assert_eq!(log.live_workers().unwrap(), BTreeSet::from([b, c]));

    site.notes().run("UPDATE notes SET expires = expires - 86400000");
    assert_eq!(log.live_workers().unwrap(), BTreeSet::from([b]));
    assert_eq!(
        site.notes().texts("SELECT key FROM notes ORDER BY key"),
        [format!("lease/{b}"), format!("note/lease/{a}")]
    );
}

#[test]
fn a_heartbeat_does_not_wait_for_a_writer_of_events() {
    let site = Site::sqlite();
    let (log, (inside, is_inside), (release, released)) = (site.open(), mpsc::channel(), mpsc::channel());
    let append = log.submit(graven_store::Intent::default(), move |_| {
        inside.send(()).unwrap();
        released.recv().unwrap()
    });
    is_inside.recv().unwrap();
    log.renew_lease(WorkerId::random(), Duration::from_secs(600)).unwrap();
    release.send(Ok(())).unwrap();
    append.wait().unwrap();
    assert_eq!(log.live_workers().unwrap().len(), 1);
}
