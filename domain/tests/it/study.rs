use graven_domain::prune::Pruner;
use graven_domain::study::{Standing, Standings};
use proptest::prelude::*;

#[test]
fn halving_has_a_rung_at_each_power_and_lets_one_in_three_go_on() {
    let pruner = Pruner::Halving { min_step: 2, reduction: 3 };
    assert_eq!(
        [1, 2, 5, 6, 17, 18].map(|step| pruner.rung(step)),
        [None, Some(2), Some(2), Some(6), Some(6), Some(18)]
    );
    assert!(pruner.rung(i64::MAX).is_some());
    assert!(!pruner.prunes(0, 0) && pruner.prunes(1, 1) && !pruner.prunes(2, 8) && pruner.prunes(3, 8));
}

#[test]
fn the_median_rule_waits_for_company_and_spares_the_better_half() {
    let pruner = Pruner::Median { min_step: 3 };
    assert_eq!([2, 3].map(|step| pruner.rung(step)), [None, Some(3)]);
    assert!(!pruner.prunes(4, 4) && !pruner.prunes(3, 6) && pruner.prunes(4, 6));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_top_n_and_the_front_are_kept_in_whatever_order_trials_end(
        trials in prop::collection::vec([0..5u8, 0..5u8], 1..40).prop_map(|all| all.into_iter().zip(0u32..).collect::<Vec<_>>()).prop_shuffle(),
        objectives in 1..=2usize,
        top in 1..5u32,
    ) {
        let standing = |(losses, number): &([u8; 2], u32)| Standing {
            number: (*number).into(),
            losses: losses[..objectives].iter().map(|loss| f64::from(*loss)).collect(),
            model: Some(*number),
candidate: None,
        };
        let mut all: Vec<_> = trials.iter().map(standing).collect();
        let mut standings = Standings::default();
        all.iter().for_each(|trial| standings.enter(trial.clone(), top));
        all.sort_by(|a, b| (&a.losses, a.number).partial_cmp(&(&b.losses, b.number)).unwrap());
        let kept = all.iter().zip(0..).filter(|(trial, place)| *place < top || !all.iter().any(|other| other.beats(trial)));
        prop_assert_eq!(standings.models().collect::<Vec<_>>(), kept.filter_map(|(trial, _)| trial.model).collect::<Vec<_>>());
    }
}
