//! Fusing the best trials, and reshaping a space around them.

use graven_samplers::{Scored, expand, fuse, shrink, with_range};
use graven_values::{Parameter, Params, Range, Space, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::ranges::any_range;
use crate::study::{Study, choice, float, int, loss, number, space, when};

fn params<const N: usize>(pairs: [(&str, Value); N]) -> Params {
    pairs.map(|(name, value)| (name.to_owned(), value)).into()
}

fn tied(all: impl IntoIterator<Item = Params>) -> Vec<Scored> {
    all.into_iter().map(|params| Scored { params, loss: 1.0 }).collect()
}

fn xs<V: Into<Value> + Copy>(values: &[V]) -> Vec<Scored> {
    tied(values.iter().map(|value| params([("x", (*value).into())])))
}

fn floats(min: f64, max: f64, log: bool, step: Option<f64>) -> Range {
    Range::Float { min, max, log, step }
}

fn ints(min: i64, max: i64, log: bool, step: i64) -> Range {
    Range::Int { min, max, log, step }
}

fn only(range: Range) -> Space {
    space([Parameter::new("x", range)])
}

#[test]
fn fusing_averages_each_kind_of_range_in_its_own_way() {
    let Range::Choice { choices, .. } = choice("x", "s m l").range else { unreachable!() };
    let sizes = |ordered| Range::Choice { choices: choices.clone(), ordered };
    for (range, top, fused) in [
        (floats(0.0, 1.0, false, None), xs(&[0.1, 0.2, 0.6]), Value::from(0.3)),
        (floats(1e-6, 1.0, true, None), xs(&[1e-4, 1e-2]), 1e-3.into()),
        (floats(0.0, 1.0, false, Some(0.1)), xs(&[0.1, 0.3, 0.6]), 0.3.into()),
        (floats(0.0, 1.0, false, None), xs(&[3.0, 0.5]), 1.0.into()),
        (ints(1, 1000, true, 1), xs(&[10, 1000]), 100.into()),
        (ints(2, 100, false, 10), xs(&[2, 12, 42]), 22.into()),
        (sizes(true), xs(&["s", "l"]), "m".into()),
        (sizes(false), xs(&["l", "s"]), "l".into()),
        (sizes(false), xs(&["gone", "gone", "s", "m", "m"]), "m".into()),
    ] {
        assert_eq!(fuse(&only(range), &top).unwrap()["x"], fused);
    }
}

#[test]
fn the_better_trial_weighs_more_whatever_the_size_of_the_losses() {
    let space = space([float("x", 0.0, 1.0)]);
    for losses in [[1.0, 2.0], [-2.0, -1.0], [0.0, 1e-300], [f64::MIN, f64::MAX]] {
        let mut top = xs(&[0.0, 1.0, 1.0]);
        [top[0].loss, top[1].loss] = losses;
        top[2].loss = f64::NAN;
        assert_eq!(number(&fuse(&space, &top).unwrap(), "x"), 0.2, "{losses:?}");
    }
    assert_eq!(fuse(&space, &[]).unwrap_err().message, "no trial has a result yet");
}

#[test]
fn candidates_pool_the_parameters_that_they_share() {
    let space = space([
        choice("candidate", "a.1 b"),
        when("candidate", "a.1", int("a.1.depth", 1, 10)),
        when("candidate", "a.1", int("a.1.trees", 1, 10)),
        when("candidate", "a.1", float("a.1.own", 0.0, 1.0)),
        when("candidate", "b", int("b.depth", 1, 99)),
        when("candidate", "b", int("b.trees", 1, 99)),
    ]);
    let a = |depth: i64, trees: i64, own: f64| {
        let depth = ("a.1.depth", depth.into());
        params([("candidate", "a.1".into()), depth, ("a.1.trees", trees.into()), ("a.1.own", own.into())])
    };
    let b = params([("candidate", "b".into()), ("b.depth", 12.into()), ("b.trees", 90.into())]);
    assert_eq!(fuse(&space, &tied([b, a(2, 5, 0.2), a(4, 5, 0.4)])).unwrap(), a(6, 10, 0.3));
}

#[test]
fn shrinking_leaves_a_margin_around_the_top() {
    for (range, top, shrunk) in [
        (floats(0.0, 10.0, false, None), xs(&[4.0, 8.0]), floats(3.0, 9.0, false, None)),
        (floats(0.0, 10.0, false, None), xs(&[10.0, 99.0]), floats(9.5, 10.0, false, None)),
        (floats(0.0, 10.0, false, None), xs(&[99.0]), floats(0.0, 10.0, false, None)),
        (floats(1e-9, 1.0, true, None), xs(&[1e-7, 1e-3]), floats(1e-8, 1e-2, true, None)),
        (floats(0.1, 1.0, false, Some(0.2)), xs(&[0.5]), floats(0.3, 0.7, false, Some(0.2))),
        (ints(1, 20, false, 3), xs(&[10, 10]), ints(7, 13, false, 3)),
        (choice("x", "a b c").range, xs(&["c", "a"]), choice("x", "a c").range),
    ] {
        assert_eq!(shrink(&only(range), &top).unwrap(), only(shrunk));
    }
}

#[test]
fn expanding_moves_crowded_bounds_as_far_as_is_safe() {
    for (range, top, expanded) in [
        (floats(2.0, 4.0, false, None), xs(&[3.9, 4.0, 3.0]), floats(2.0, 5.0, false, None)),
        (floats(2.0, 4.0, false, None), xs(&[3.9, 3.1, 3.0]), floats(2.0, 4.0, false, None)),
        (floats(-1.0, 1.0, false, None), xs(&[-1.0, 7.0]), floats(-2.0, 2.0, false, None)),
        (floats(0.0, 1.0, false, None), xs(&[0.0, 1.0]), floats(0.0, 1.0, false, None)),
        (floats(0.1, 0.9, false, None), xs(&[0.1, 0.9]), floats(0.01, 0.99, false, None)),
        (floats(-9.0, -1.0, false, None), xs(&[-1.0]), floats(-9.0, -0.1, false, None)),
        (floats(1e-4, 1e-2, true, None), xs(&[1e-4, 1e-2]), floats(1e-5, 0.1, true, None)),
        (floats(0.3, 0.8, false, Some(0.2)), xs(&[0.3, 0.7]), floats(0.1, 0.9, false, Some(0.2))),
        (floats(1.0, 1.01, true, None), xs(&[1.01]), floats(1.0, 1.015, true, None)),
        (ints(3, 11, false, 1), xs(&[3, 11]), ints(1, 15, false, 1)),
        (ints(4, 20, false, 4), xs(&[4, 20]), ints(4, 28, false, 4)),
        (ints(0, 1, false, 1), xs(&[0, 1]), ints(0, 1, false, 1)),
        (ints(4, 64, true, 1), xs(&[4, 64]), ints(1, 260, true, 1)),
        (ints(5, 5, false, 1), xs(&[5]), ints(5, 5, false, 1)),
    ] {
        assert_eq!(expand(&only(range), &top).unwrap(), only(expanded));
    }
}

#[test]
fn a_new_range_takes_with_it_what_can_no_longer_apply() {
    let mut either = when("kind", "a", int("either", 0, 1));
    either.when.get_mut("kind").unwrap().push("b".into());
    let branch = [when("kind", "a", int("x", 0, 4)), when("x", 2, int("y", 0, 9))];
    let old = space([&[choice("kind", "a b"), either], &branch[..]].concat());
    let new = with_range(&old, "kind", choice("", "b c").range).unwrap();
    assert_eq!(new, space([choice("kind", "b c"), when("kind", "b", int("either", 0, 1))]));
    let refusal = |name, range| with_range(&old, name, range).unwrap_err();
    assert_eq!(refusal("kin", ints(0, 1, false, 1)).hint.unwrap(), "did you mean \"kind\"?");
    assert_eq!(refusal("x", ints(4, 0, false, 1)).message, "parameter \"x\": min (4) is above max (0)");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_top_fits_every_reshaping_of_any_space(
        first in any_range(), second in any_range(), count in 1..4usize, seed: u64,
    ) {
        let gated = when("gate", "on", Parameter::new("second", second));
        let old = space([Parameter::new("first", first), choice("gate", "on off"), gated]);
        let all = Study::new(&old, "random", seed).run(12, |_| loss(0.0)).trials;
        let top = tied(all.iter().take(count).cloned());
        let (narrow, wide) = (shrink(&old, &top).unwrap(), expand(&old, &top).unwrap());
        for (space, held) in [(&narrow, &all[..top.len()]), (&wide, &all)] {
            for params in held.iter().chain([&fuse(space, &tied(all.clone())).unwrap()]) {
                prop_assert_eq!(space.conform(params), Ok(params.clone()));
            }
        }
        for params in Study::new(&narrow, "random", seed).run(4, |_| loss(0.0)).trials {
            prop_assert!(old.conform(&params).is_ok(), "{params:?}");
        }
        let values = |space: &Space| {
            let alone = only(space.get("first").unwrap().range.clone());
            Study::new(&alone, "random", 0).run(2, |_| loss(0.0)).trials.len()
        };
        let choices = matches!(old.parameters()[0].range, Range::Choice { .. });
        prop_assert!(choices || values(&narrow) == values(&old));
    }
}
