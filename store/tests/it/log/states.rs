//! The writer's cached states are always right, and are not loaded more often than they must be.

use graven_store::Decision;
use graven_values::{Error, LogId};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::account::*;
use super::site::Site;

contract!(
    two_writers_agree_with_a_model,
    refusals_and_other_writers_cause_no_reload,
    a_long_stream_outlasts_many_short_ones,
    a_database_put_back_is_noticed,
    a_state_reloads_right_while_its_group_is_being_inserted,
);

/// The commands of an intent: which account, and what to add to it.
type Steps = Vec<(usize, i64)>;

fn two_writers_agree_with_a_model(site: &Site) {
    let logs = [site.open(), site.open()];
    let intent = prop::collection::vec((0..3usize, -6..6i64), 0..4);
    let groups = prop::collection::vec((0..2usize, prop::array::uniform4(intent)), 1..6);
    let config =
        Config { cases: 16, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let run = |groups: Vec<(usize, [Steps; 4])>| {
        let (ids, mut model) = ([(); 3].map(|()| LogId::random().to_string()), [0; 3]);
        for (writer, intents) in groups {
            let submit = |steps: &Steps| {
                let steps: Vec<_> = steps.iter().map(|&(id, amount)| adding(&ids[id], &[amount])).collect();
                logs[writer]
                    .submit(by("ada"), |decision| steps.into_iter().try_for_each(|step| step(decision)))
            };
            let outcomes = in_one_group(&logs[writer], || intents.each_ref().map(submit));
            for (steps, outcome) in intents.iter().zip(outcomes) {
                let mut next = model;
                let allowed = steps.iter().all(|&(id, amount)| {
                    next[id] += amount;
                    next[id] >= 0
                });
                prop_assert_eq!(outcome.ok().map(|done| done.records.len()), allowed.then_some(steps.len()));
                model = if allowed { next } else { model };
            }
        }
        for log in &logs {
            prop_assert_eq!(ids.each_ref().map(|id| balance(log, id)), model);
        }
        Ok(())
    };
    TestRunner::new(config).run(&groups, run).unwrap();
    assert_eq!(logs[0].verify().unwrap().fault, None);
}

fn refusals_and_other_writers_cause_no_reload(site: &Site) {
    let (log, other, memo) = (site.open(), site.open(), LogId::random().to_string());
    log.append(by("ada"), running("a", Command::Memo(memo.clone()))).unwrap();
    add(&log, "a", &[1; 5000]).unwrap();
    add(&other, "a", &[7]).unwrap();
    assert_eq!((balance(&other, "a"), times_applied(&memo)), (5007, 2));

    add(&log, "a", &[-9000]).unwrap_err();
    let only_looks = |decision: &mut Decision| {
        decision.state::<Account>("a")?;
        adding("b", &[1])(decision).and(Err(Error::conflict("no")))
    };
    log.append(by("ada"), only_looks).unwrap_err();
    assert_eq!((balance(&log, "a"), balance(&log, "b"), times_applied(&memo)), (5007, 0, 2));
}

fn a_long_stream_outlasts_many_short_ones(site: &Site) {
    let (log, long, short) = (site.open(), LogId::random().to_string(), LogId::random().to_string());
    log.append(by("ada"), running("short", Command::Memo(short.clone()))).unwrap();
    log.append(by("ada"), running("long", Command::Memo(long.clone()))).unwrap();
    add(&log, "long", &[1; 12_000]).unwrap();
    let crowd = |decision: &mut Decision| {
        (0..17_000)
            .try_for_each(|id| decision.create::<Account>(&id.to_string(), Command::Add(vec![2])).map(drop))
    };
    log.append(by("ada"), crowd).unwrap();
    assert_eq!(["long", "short", "0"].map(|id| balance(&log, id)), [12_000, 0, 2]);
    assert_eq!((times_applied(&long), times_applied(&short)), (1, 2));
}

fn a_database_put_back_is_noticed(site: &Site) {
    let log = site.open();
    add(&log, "a", &[1; 4]).unwrap();
    site.unguard();
    // The other history is shorter than the one that the writer knew, as long, and longer.
    for events in 0..3 {
        add(&log, "a", &[100]).unwrap();
        site.restore();
        add(&site.open(), "a", &vec![1; events]).unwrap();
        assert_eq!(balance(&log, "a"), 4 + events as i64);
        site.restore();
    }
    add(&log, "a", &[1]).unwrap();
    assert_sound(&log, 5);
}

fn a_state_reloads_right_while_its_group_is_being_inserted(site: &Site) {
    let log = site.open();
    let submit = |turn: usize| match turn % 300 {
        299 => log.submit(by("ada"), |decision| adding("a", &[9])(decision).and(Err(Error::conflict("no")))),
        _ => log.submit(keyed("ada", &(turn % 1500).to_string()), adding("a", &[1])),
    };
    let outcomes = in_one_group::<1800>(&log, || std::array::from_fn(submit));
    let ends: Vec<_> = outcomes.into_iter().flatten().map(|appended| appended.position.0).collect();
    assert_eq!(ends, (1..=1495).chain(1..=299).collect::<Vec<_>>());
    assert_eq!([balance(&log, "a"), balance(&site.open(), "a")], [1495; 2]);
    assert_sound(&log, 1495);
}
