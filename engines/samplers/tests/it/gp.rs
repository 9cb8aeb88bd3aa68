//! What the Gaussian process, and so `auto`, does beyond what every learner must.

use graven_samplers::{Next, Outcome};
use graven_values::Direction::Minimize;
use graven_values::{Params, Space};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::learning::{bowl, cube, median};
use crate::study::{Study, choice, float, loss, number, space, when};

fn best(study: &Study, value: impl Fn(&Params) -> f64) -> f64 {
    study.trials.iter().map(value).fold(f64::MAX, f64::min)
}

/// From 0 to 1, and unrelated to the place of the point.
fn luck(params: &Params) -> f64 {
    Xoshiro256PlusPlus::seed_from_u64(bowl(params).to_bits()).random()
}

fn slanted_valley(params: &Params) -> f64 {
    let [a, b, c] = ["x0", "x1", "x2"].map(|name| number(params, name) - 0.7);
    100.0 * (a - b).powi(2) + 10.0 * (b + c).powi(2) + (a + b - c).powi(2)
}

fn ripples(params: &Params) -> f64 {
    let offsets = params.values().map(|value| value.number().unwrap() - 0.8);
    offsets.map(|offset| 4.0 * offset * offset + 0.3 * (1.0 - (20.0 * offset).cos())).sum()
}

#[test]
fn auto_does_in_half_the_trials_what_tpe_does() {
    for (axes, value) in [(8, bowl as fn(&Params) -> f64), (3, slanted_valley), (4, ripples)] {
        let [auto, tpe] = [("auto", 50), ("tpe", 100)].map(|(sampler, trials)| {
            median(|seed| {
                best(&Study::new(&cube(axes), sampler, seed).run(trials, |params| loss(value(params))), value)
            })
        });
        assert!(auto < tpe, "{axes} axes: {auto} against {tpe}");
    }
}

#[test]
fn noise_is_averaged_away() {
    let late = median(|seed| {
        let study =
            Study::new(&cube(3), "gp", seed).run(60, |params| loss(bowl(params) + 0.2 * luck(params)));
        study.trials[40..].iter().map(bowl).sum::<f64>() / 20.0
    });
    assert!(late < 0.05, "a quarter of the noise's width: {late}");
}

#[test]
fn failures_that_strike_at_random_do_not_mislead() {
    let flaky = |params: &Params| if luck(params) < 0.15 { Outcome::Failed } else { loss(bowl(params)) };
    let reached = median(|seed| best(&Study::new(&cube(5), "gp", seed).run(50, flaky), bowl));
    assert!(reached < 1e-4, "{reached}");
}

#[test]
fn a_branch_that_starts_badly_still_gets_tuned() {
    let narrow = ["x", "y"].map(|name| when("kind", "narrow", float(name, 0.0, 1.0)));
    let space = space(
        [&[choice("kind", "easy narrow"), when("kind", "easy", float("z", 0.0, 1.0))], &narrow[..]].concat(),
    );
    let value = |params: &Params| match params.get("z") {
        Some(z) => 0.1 + 0.1 * z.number().unwrap(),
        None => 20.0 * (number(params, "x") - 0.8).hypot(number(params, "y") - 0.3).powi(2),
    };
    let reached =
        median(|seed| best(&Study::new(&space, "gp", seed).run(50, |params| loss(value(params))), value));
    assert!(reached < 0.05, "{reached}");
}

#[test]
fn eight_workers_get_points_apart_even_once_the_optimum_is_known() {
    for (seed, warm_up) in (0..).zip([0, 9, 15, 40]) {
        let mut study = Study::new(&cube(3), "gp", seed).run(warm_up, |params| loss(bowl(params)));
        for _ in 0..8 {
            let next = study.next().unwrap();
            for other in &study.trials[warm_up..] {
                let squared: f64 =
                    next.keys().map(|name| (number(&next, name) - number(other, name)).powi(2)).sum();
                assert!(squared.sqrt() >= 0.02, "after {warm_up}: {next:?} beside {other:?}");
            }
            study.begin(next);
        }
    }
}

#[test]
fn a_history_too_long_for_the_model_still_teaches() {
    let mut study = Study::new(&cube(4), "gp", 1);
    let random = Study::new(&cube(4), "random", 1).run(2000, |params| loss(bowl(params)));
    for params in &random.trials {
        study.record(params.clone(), loss(bowl(params)));
    }
    let study = study.run(4, |params| loss(bowl(params)));
    assert!(100.0 * best(&study, bowl) < best(&random, bowl));
}

#[test]
fn auto_chooses_by_space_and_history() {
    let choice = |space: &Space, objectives: usize, trials: usize| {
        let directions = vec![Minimize; objectives];
        let mut study = Study::towards(&directions, space, "auto", 1);
        for params in Study::new(space, "random", 1).run(trials, |_| loss(0.0)).trials {
            let values = vec![bowl(&params); objectives];
            study.record(params, Outcome::Completed(values));
        }
        let Ok(Next::Try(suggestion)) = study.tuner.suggest(None) else { panic!("no suggestion") };
        suggestion.sampler
    };
    assert_eq!(choice(&cube(4), 1, 20), "auto/gp");
    assert_eq!(choice(&cube(4), 1, 5000), "auto/tpe");
    assert_eq!(choice(&cube(4), 2, 20), "auto/tpe");
    assert_eq!(choice(&cube(1000), 1, 20), "auto/tpe");
}
