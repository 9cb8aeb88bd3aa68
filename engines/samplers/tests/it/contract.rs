//! What holds for every sampler in the registry.

use graven_samplers::{Outcome, Tuner, samplers};
use graven_values::Direction::{Maximize, Minimize};
use graven_values::{Parameter, Params, Range, Space, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::ranges::any_range;
use crate::study::{Study, choice, float, int, loss, number, space, when};

/// Each sampler, and a bandit over those that keep state.
fn subjects() -> impl Iterator<Item = &'static str> {
    samplers().chain(["cmaes+policy+grid+sobol"])
}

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
        for sampler in subjects() {
            let study = Study::new(&space, sampler, 1).run(points + 1, sum);
            assert_eq!((study.trials.len(), study.distinct()), (points, points), "{sampler}: {space:?}");
        }
    }
}

#[test]
fn a_seldom_active_float_is_never_exhausted() {
    let space = space([int("n", 0, 199), when("n", 7, float("x", 0.0, 1.0))]);
    for sampler in subjects() {
        assert_eq!(Study::new(&space, sampler, 1).run(260, sum).distinct(), 260, "{sampler}");
    }
}

#[test]
fn steps_give_the_values_that_a_user_would_write() {
    let stepped = Parameter::new("x", Range::Float { min: -0.3, max: 0.3, log: false, step: Some(0.1) });
    for sampler in subjects() {
        let study = Study::new(&space([stepped.clone()]), sampler, 1).run(10, sum);
        let mut values: Vec<_> = study.trials.iter().map(|params| params["x"].to_string()).collect();
        values.sort();
        assert_eq!(values, ["-0.1", "-0.2", "-0.3", "0.0", "0.1", "0.2", "0.3"], "{sampler}");
    }
}

#[test]
fn running_trials_are_not_repeated() {
    for (space, warm_up) in [(mixed(), 0), (mixed(), 30), (space([int("a", 0, 5), int("b", 0, 5)]), 20)] {
        for sampler in subjects() {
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
        for sampler in subjects() {
            let start = |seed| Study::towards(directions, &mixed(), sampler, seed);
            let (mut live, mut rebuilt) = (start(1).run(40, outcome), start(1));
            for (params, chooser) in live.trials.iter().zip(&live.choosers) {
                rebuilt.tuner.begin(params, chooser);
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
fn a_tuner_rebuilt_while_trials_run_and_end_out_of_order_agrees() {
    for sampler in subjects() {
        let (mut live, mut running) = (Study::new(&mixed(), sampler, 1), Vec::new());
        for step in 0..60 {
            let mut rebuilt = Study::new(&mixed(), sampler, 1);
            for (number, (params, chooser)) in live.trials.iter().zip(&live.choosers).enumerate() {
                rebuilt.tuner.begin(params, chooser);
                if !running.contains(&number) {
                    rebuilt.tuner.end(number, sum(params));
                }
            }
            let params = live.next().unwrap();
            assert_eq!(rebuilt.next().unwrap(), params, "{sampler}, step {step}");
            running.push(live.begin(params));
            if running.len() == 5 {
                // The oldest runs on for a long while.
                let number = running.remove(if step % 20 == 0 { 0 } else { 1 + step * step % 4 });
                live.tuner.end(number, sum(&live.trials[number]));
            }
        }
    }
}

#[test]
fn a_very_wide_space_is_searched() {
    let space = space((0..300).map(|axis| float(&format!("x{axis}"), 0.0, 1.0)).collect::<Vec<_>>());
    for sampler in subjects() {
        assert_eq!(Study::new(&space, sampler, 1).run(24, sum).distinct(), 24, "{sampler}");
    }
}

#[test]
fn maximizing_mirrors_minimizing() {
    for sampler in subjects() {
        let down = Study::new(&mixed(), sampler, 1).run(40, |params| loss(number(params, "rate")));
        let up =
            Study::towards(&[Maximize], &mixed(), sampler, 1).run(40, |params| loss(-number(params, "rate")));
        assert_eq!(down.trials, up.trials, "{sampler}");
    }
}

#[test]
fn values_that_cannot_be_ranked_are_failures() {
    for sampler in subjects() {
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
        for sampler in subjects() {
            assert_eq!(Study::new(&mixed(), sampler, 1).run(40, objective).distinct(), 40, "{sampler}");
        }
    }
}

#[test]
fn no_mix_of_outcomes_for_several_objectives_stops_a_sampler() {
    let objective = |params: &Params| match number(params, "depth") as u8 {
        1 | 2 => Outcome::Failed,
        3 | 4 => Outcome::Pruned(Some(f64::MIN)),
        5 | 6 => Outcome::Completed(vec![f64::MAX, f64::MIN, 0.0]),
        7 | 8 => Outcome::Completed(vec![f64::MIN, f64::MAX, 0.0]),
        _ => Outcome::Completed(vec![number(params, "rate"), 1e-320, 0.0]),
    };
    for sampler in subjects() {
        let study = Study::towards(&[Minimize, Minimize, Maximize], &mixed(), sampler, 1);
        assert_eq!(study.run(60, objective).distinct(), 60, "{sampler}");
    }
}

#[test]
fn a_widened_space_keeps_its_history() {
    for sampler in subjects() {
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
    for sampler in subjects() {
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

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn suggestions_fit_any_space_and_never_repeat(
        first in any_range(), second in any_range(), gated: bool, seed: u64,
    ) {
        let mut parameters = vec![Parameter::new("first", first)];
        if gated {
            parameters.extend([choice("gate", "on off"), when("gate", "on", Parameter::new("second", second))]);
        }
        let space = space(parameters);
        for sampler in subjects() {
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
