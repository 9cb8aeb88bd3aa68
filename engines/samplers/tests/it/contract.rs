//! What holds for every sampler in the registry.

use graven_samplers::{Outcome, Tuner, samplers};
use graven_values::Direction::{Maximize, Minimize};
use graven_values::{Parameter, Params, Range, Space, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::study::{Study, choice, float, int, loss, number, space, when};

fn mixed() -> Space {
    let rate = Parameter::new("rate", Range::Float { min: 1e-5, max: 1.0, log: true, step: None });
    space([rate, int("depth", 1, 12), choice("kind", "a b"), when("kind", "a", float("momentum", 0.0, 1.0))])
}

fn sum(params: &Params) -> Outcome {
    loss(params.values().filter_map(Value::number).sum())
}

#[test]
fn a_finite_space_is_tried_once_over_and_then_exhausted() {
    let log_int = Parameter::new("n", Range::Int { min: 1, max: 300, log: true, step: 1 });
    let tree = [choice("kind", "a b c"), when("kind", "a", int("x", 0, 4)), when("x", 2, int("y", 0, 49))];
    for (space, points) in [
        (space(["a", "b", "c"].map(|name| int(name, 0, 3))), 64),
        (space([log_int]), 300),
        (space(tree), 56),
        (space([float("fixed", 2.0, 2.0), float("two", 1.0, 1f64.next_up())]), 2),
        (Space::default(), 1),
    ] {
        for sampler in samplers() {
            let study = Study::new(&space, sampler, 1).run(points + 1, sum);
            assert_eq!((study.trials.len(), study.distinct()), (points, points), "{sampler}: {space:?}");
        }
    }
}

#[test]
fn a_seldom_active_float_is_never_exhausted() {
    let space = space([int("n", 0, 199), when("n", 7, float("x", 0.0, 1.0))]);
    for sampler in samplers() {
        assert_eq!(Study::new(&space, sampler, 1).run(260, sum).distinct(), 260, "{sampler}");
    }
}

#[test]
fn steps_give_the_values_that_a_user_would_write() {
    let stepped = Parameter::new("x", Range::Float { min: -0.3, max: 0.3, log: false, step: Some(0.1) });
    for sampler in samplers() {
        let study = Study::new(&space([stepped.clone()]), sampler, 1).run(10, sum);
        let mut values: Vec<_> = study.trials.iter().map(|params| params["x"].to_string()).collect();
        values.sort();
        assert_eq!(values, ["-0.1", "-0.2", "-0.3", "0.0", "0.1", "0.2", "0.3"], "{sampler}");
    }
}

#[test]
fn running_trials_are_not_repeated() {
    for (space, warm_up) in [(mixed(), 0), (mixed(), 30), (space([int("a", 0, 5), int("b", 0, 5)]), 20)] {
        for sampler in samplers() {
            let mut study = Study::new(&space, sampler, 1).run(warm_up, sum);
            for _ in 0..8 {
                let params = study.next().unwrap();
                study.begin(params);
            }
            assert_eq!(study.distinct(), warm_up + 8, "{sampler}");
        }
    }
}

#[test]
fn a_suggestion_depends_only_on_seed_and_history() {
    for directions in [&[Minimize][..], &[Minimize, Maximize]] {
        let outcome = |params: &Params| {
            Outcome::Completed([number(params, "depth"), number(params, "rate")][..directions.len()].to_vec())
        };
        for sampler in samplers() {
            let start = |seed| Study::towards(directions, &mixed(), sampler, seed);
            let (mut live, mut rebuilt) = (start(1).run(40, outcome), start(1));
            for params in &live.trials {
                rebuilt.begin(params.clone());
            }
            for (number, params) in live.trials.iter().enumerate().rev() {
                rebuilt.tuner.end(number, outcome(params));
            }
            assert_eq!([live.next(), live.next()], [rebuilt.next(), rebuilt.next()], "{sampler}");
            assert_ne!(start(2).run(40, outcome).trials, live.trials, "{sampler}");
        }
    }
}

#[test]
fn maximizing_mirrors_minimizing() {
    for sampler in samplers() {
        let down = Study::new(&mixed(), sampler, 1).run(40, |params| loss(number(params, "rate")));
        let up =
            Study::towards(&[Maximize], &mixed(), sampler, 1).run(40, |params| loss(-number(params, "rate")));
        assert_eq!(down.trials, up.trials, "{sampler}");
    }
}

#[test]
fn values_that_cannot_be_ranked_are_failures() {
    for sampler in samplers() {
        let run = |bad: Outcome| {
            let objective =
                |params: &Params| if number(params, "depth") < 5.0 { bad.clone() } else { sum(params) };
            Study::new(&mixed(), sampler, 1).run(40, objective).trials
        };
        let failed = run(Outcome::Failed);
        let unfinished = [Outcome::Completed(vec![]), Outcome::Pruned(Some(f64::NAN))];
        for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY].map(loss).into_iter().chain(unfinished) {
            assert_eq!(run(bad), failed, "{sampler}");
        }
    }
}

#[test]
fn no_run_of_outcomes_stops_a_sampler() {
    let extreme = |params: &Params| loss(if number(params, "depth") < 6.0 { f64::MAX } else { f64::MIN });
    let objectives: [&dyn Fn(&Params) -> Outcome; 4] =
        [&|_| Outcome::Failed, &|_| Outcome::Pruned(None), &|_| loss(0.0), &extreme];
    for objective in objectives {
        for sampler in samplers() {
            assert_eq!(Study::new(&mixed(), sampler, 1).run(40, objective).distinct(), 40, "{sampler}");
        }
    }
}

#[test]
fn a_widened_space_keeps_its_history() {
    for sampler in samplers() {
        let narrow = Study::new(&space([choice("kind", "a b"), int("n", 0, 9)]), sampler, 1).run(20, sum);
        let mut wide = Study::new(&space([choice("kind", "c a b"), int("n", 0, 9)]), sampler, 1);
        for params in narrow.trials {
            wide.record(params, loss(1.0));
        }
        let wide = wide.run(20, sum);
        assert_eq!((wide.trials.len(), wide.distinct()), (30, 30), "{sampler}");
    }
}

#[test]
fn a_misfit_or_a_second_result_teaches_nothing() {
    let x = |value: f64| ("x".to_owned(), Value::from(value));
    let misfits =
        [Params::new(), [x(2.0)].into(), [x(f64::NAN)].into(), [x(0.5), ("y".into(), 1.into())].into()];
    for sampler in samplers() {
        let [plain, troubled] = [false, true].map(|troubled| {
            let mut study = Study::new(&space([float("x", 0.0, 1.0)]), sampler, 1).run(20, sum);
            for misfit in misfits.clone() {
                study.record(if troubled { misfit } else { Params::new() }, loss(-9.0));
            }
            if troubled {
                (0..30).for_each(|number| study.tuner.end(number, loss(-9.0)));
            }
            study.run(20, sum).trials.split_off(24)
        });
        assert_eq!(plain, troubled, "{sampler}");
    }
}

#[test]
fn what_cannot_be_tuned_is_refused_with_a_hint() {
    let refusal = |space, directions, sampler: &str| {
        Tuner::new(&space, directions, &[sampler.into()], 1).err().unwrap()
    };
    assert_eq!(refusal(mixed(), &[Minimize], "randm").hint.unwrap(), "did you mean \"random\"?");
    assert_eq!(refusal(mixed(), &[], "tpe").message, "a study needs an objective");
    let fine = Parameter::new("x", Range::Float { min: 0.0, max: 1.0, log: false, step: Some(1e-13) });
    assert_eq!(Space::new(vec![fine]).unwrap_err().error.message, "step is too fine for the bounds");
}

pub fn any_range() -> impl Strategy<Value = Range> {
    let size =
        || (1..1000, -12..12).prop_map(|(digits, power): (i32, i32)| f64::from(digits) * 10f64.powi(power));
    let ends = |a: f64, b: f64, log| Range::Float { min: a.min(b), max: a.max(b), log, step: None };
    prop_oneof![
        (size(), size(), any::<bool>()).prop_map(move |(a, b, log)| ends(if log { a } else { -a }, b, log)),
        (size(), 0..40, any::<bool>()).prop_map(move |(a, ulps, log)| ends(
            a,
            a + a * f64::from(ulps) * 2e-16,
            log
        )),
        (size(), -5.0..5.0, 0.0..30.0).prop_map(|(step, start, steps): (f64, f64, f64)| {
            Range::Float { min: step * start, max: step * (start + steps), log: false, step: Some(step) }
        }),
        (0..54u32, 0..54u32, 1..9i64).prop_map(|(a, b, step)| Range::Int {
            min: -(1i64 << a),
            max: 1 << b,
            log: false,
            step
        }),
        (1..9i64, 0..50u32).prop_map(|(min, power)| Range::Int {
            min,
            max: min << power,
            log: true,
            step: 1
        }),
        (1..6i64, any::<bool>()).prop_map(|(count, ordered)| Range::Choice {
            choices: (0..count).map(Value::Int).collect(),
            ordered
        }),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn suggestions_fit_any_space_and_never_repeat(
        first in any_range(), second in any_range(), gated: bool, seed: u64,
    ) {
        let mut parameters = vec![Parameter::new("first", first)];
        if gated {
            parameters.extend([choice("gate", "on off"), when("gate", "on", Parameter::new("second", second))]);
        }
        let space = space(parameters);
        for sampler in samplers() {
            let study = Study::new(&space, sampler, seed).run(30, sum);
            prop_assert_eq!(study.distinct(), study.trials.len());
            for params in &study.trials {
                for parameter in space.parameters() {
                    let value = params.get(&parameter.name);
                    prop_assert_eq!(value.is_some(), parameter.applies(params));
                    prop_assert_eq!(value.and_then(|value| parameter.range.admit(value)), value.cloned());
                }
            }
        }
    }
}
