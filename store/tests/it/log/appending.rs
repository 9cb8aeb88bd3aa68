//! Atomic appends, groups, keys, versions and limits.

use std::sync::{Arc, mpsc};

use graven_domain::Position;
use graven_store::{Decision, Intent, MAX_EVENT_BYTES};
use graven_values::{Code, Error};

use super::account::*;
use super::site::Site;

contract!(
    an_append_spans_streams_and_fills_in_the_envelope,
    a_refused_intent_leaves_the_rest_of_its_group,
    a_panic_fails_only_its_own_intent,
    a_repeated_key_returns_the_first_append,
    a_key_is_spent_only_by_writing,
    a_wrong_expected_version_is_a_conflict,
    input_past_a_limit_is_refused_and_leaves_no_trace,
    creating_a_stream_that_exists_changes_nothing,
    a_failed_insert_fails_its_whole_group,
    dropping_the_log_finishes_what_was_submitted,
    the_log_can_be_dropped_anywhere,
);

fn an_append_spans_streams_and_fills_in_the_envelope(site: &Site) {
    let log = site.open();
    add(&log, "a", &[10]).unwrap();
    let intent = Intent { correlation: Some("rent".into()), ..keyed("bo", "k") };
    let transfer = |decision: &mut Decision| {
        assert_eq!(decision.execute::<Account>("a", Command::Add(vec![-4]))?, [Event::Added { amount: -4 }]);
        assert_eq!(decision.state::<Account>("a")?.balance, 6);
        decision.create::<Account>("b", Command::Add(vec![4])).map(drop)
    };
    let appended = log.append(intent, transfer).unwrap();
    assert_eq!(appended.position, Position(3));
    let time = appended.records[0].time;
    let shared = format!(
        r#""type":"Added","schema":1,"time":"{time}","actor":"bo","correlation":"rent","causation":2"#
    );
    let bodies = [
        format!(
            r#"{{"position":2,"stream":"account/a","version":2,{shared},"key":"k","data":{{"amount":-4}}}}"#
        ),
        format!(r#"{{"position":3,"stream":"account/b","version":1,{shared},"data":{{"amount":4}}}}"#),
    ];
    assert_eq!(site.bodies()[1..], bodies);
    let nothing = add(&log, "a", &[]).unwrap();
    assert_eq!((nothing.position, nothing.records.len()), (Position(3), 0));
}

fn a_refused_intent_leaves_the_rest_of_its_group(site: &Site) {
    let log = site.open();
    let half_done = |decision: &mut Decision| {
        adding("a", &[100])(decision)?;
        adding("b", &[-1])(decision)
    };
    let [first, refused, overdrawn, last] = in_one_group(&log, || {
        [
            log.submit(by("ada"), adding("a", &[5])),
            log.submit(by("ada"), half_done),
            log.submit(by("ada"), adding("a", &[-6])),
            log.submit(by("ada"), adding("a", &[-5])),
        ]
    });
    assert_eq!([refused.unwrap_err().message, overdrawn.unwrap_err().message], ["overdrawn"; 2]);
    assert_eq!(positions(&first.unwrap().records), [1]);
    let last = &last.unwrap().records[0];
    assert_eq!((last.position.0, last.version), (2, 2));
    assert_sound(&log, 2);
}

fn a_panic_fails_only_its_own_intent(site: &Site) {
    let log = site.open();
    let late = |decision: &mut Decision| adding("a", &[100])(decision).map(|()| panic!("on purpose"));
    let outcomes = in_one_group(&log, || {
        [
            log.submit(by("ada"), adding("a", &[1])),
            log.submit(by("ada"), late),
            log.submit(by("ada"), running("a", Command::Break)),
            log.submit(by("ada"), adding("a", &[2])),
        ]
    });
    let codes = outcomes.map(|outcome| outcome.err().map(|error| error.code));
    assert_eq!(codes, [None, Some(Code::Internal), Some(Code::Internal), None]);
    assert_eq!(balance(&log, "a"), 3);
    assert_sound(&log, 2);
}

fn a_repeated_key_returns_the_first_append(site: &Site) {
    let log = site.open();
    let once = || Intent { expected: vec![("account/a".into(), 0)], ..keyed("ada", "k\0") };
    let [first, next, repeat] = in_one_group(&log, || {
        [
            log.submit(once(), adding("a", &[1; 20])),
            log.submit(keyed("ad", "ak\0"), adding("a", &[1])),
            log.submit(once(), adding("a", &[7])),
        ]
    });
    assert_eq!(next.unwrap().position, Position(21));
    for appended in [first, repeat, site.open().append(once(), adding("a", &[7]))].map(Result::unwrap) {
        assert_eq!((appended.position.0, positions(&appended.records)), (20, (1..=20).collect()));
    }
    for _ in 0..2 {
        assert_eq!(positions(&log.append(keyed("bo", "k\0"), adding("a", &[1])).unwrap().records), [22]);
    }
    assert_sound(&log, 22);
}

fn a_key_is_spent_only_by_writing(site: &Site) {
    let log = site.open();
    let tries: [&[i64]; 3] = [&[-1], &[], &[1]];
    let outcomes =
        in_one_group(&log, || tries.map(|amounts| log.submit(keyed("ada", "k"), adding("a", amounts))));
    assert_eq!(outcomes.map(|outcome| outcome.ok().map(|done| done.records.len())), [None, Some(0), Some(1)]);
}

fn a_wrong_expected_version_is_a_conflict(site: &Site) {
    let (log, other) = (site.open(), site.open());
    let at = |version| Intent { expected: vec![("account/a".into(), version)], ..by("ada") };
    let [won, lost] = in_one_group(&log, || [0, 0].map(|version| log.submit(at(version), adding("a", &[1]))));
    won.unwrap();
    let lost = lost.unwrap_err();
    assert_eq!((lost.code, &*lost.message), (Code::Conflict, "account/a is at version 1, not 0"));
    assert_eq!(other.append(at(2), adding("b", &[1])).unwrap_err().code, Code::Conflict);
    other.append(at(1), adding("a", &[1])).unwrap();
    assert_eq!(log.append(at(1), adding("a", &[1])).unwrap_err().code, Code::Conflict);
    assert_sound(&log, 2);
}

fn input_past_a_limit_is_refused_and_leaves_no_trace(site: &Site) {
    let log = site.open();
    let memo = |bytes| running("a", Command::Memo("x".repeat(bytes)));
    let carry_on = move |decision: &mut Decision| {
        adding("a", &[1])(decision)?;
        let refusal = memo(MAX_EVENT_BYTES)(decision).unwrap_err();
        assert_eq!(refusal.message, "a Noted event is larger than the limit of 4 MiB");
        memo(MAX_EVENT_BYTES - 1000)(decision)
    };
    let records = log.append(by("ada"), carry_on).unwrap().records;
    assert_eq!(records.iter().map(|record| record.version).collect::<Vec<_>>(), [1, 2]);
    for id in ["a\0b", &"x".repeat(3000)] {
        assert_eq!(add(&log, id, &[1]).unwrap_err().code, Code::InvalidInput);
    }
    assert_sound(&log, 2);
}

fn creating_a_stream_that_exists_changes_nothing(site: &Site) {
    add(&site.open(), "a", &[5]).unwrap();
    for amount in [1, -1] {
        let log = site.open();
        let create = move |decision: &mut Decision| {
            decision.create::<Account>("a", Command::Add(vec![amount])).map(drop)
        };
        log.append(by("ada"), create).unwrap_err();
        assert_eq!(balance(&log, "a"), 5);
        assert_sound(&log, 1);
    }
}

fn a_failed_insert_fails_its_whole_group(site: &Site) {
    add(&site.open(), "taken", &[5]).unwrap();
    let log = site.open();
    let submit = |turn| match turn {
        0 => log.submit(by("ada"), |decision| {
            decision.create::<Account>("taken", Command::Add(vec![1])).map(drop)
        }),
        _ => log.submit(by("ada"), adding("a", &[1])),
    };
    let outcomes = in_one_group::<1200>(&log, || std::array::from_fn(submit));
    assert!(outcomes.into_iter().all(|outcome| outcome.unwrap_err().code == Code::Unavailable));
    assert_eq!(add(&log, "a", &[1]).unwrap().records[0].version, 1);
    assert_sound(&log, 2);
}

fn dropping_the_log_finishes_what_was_submitted(site: &Site) {
    let log = site.open();
    // More than the queue or a group holds.
    let pending: Vec<_> = (0..10_000).map(|_| log.submit(by("ada"), adding("a", &[1]))).collect();
    drop(log);
    assert_sound(&site.open(), 10_000);
    assert!(pending.into_iter().map(|pending| pending.wait().unwrap().position.0).eq(1..=10_000));
}

fn the_log_can_be_dropped_anywhere(site: &Site) {
    let log = site.open();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let log = tokio::task::spawn_blocking(|| add(&log, "a", &[1]).and(log.size()).map(|_| log));
        drop(log.await.unwrap().unwrap());
    });

    let log = Arc::new(site.open());
    let (last_handle, (gate, closed)) = (log.clone(), mpsc::channel::<Result<(), Error>>());
    let pending = log.submit(by("ada"), move |decision| {
        closed.recv().unwrap()?;
        drop(last_handle);
        adding("a", &[1])(decision)
    });
    drop(log);
    gate.send(Ok(())).unwrap();
    assert_eq!(pending.wait().unwrap().position, Position(2));
}
