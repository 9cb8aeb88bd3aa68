//! What each sampler is there for.

use std::collections::BTreeSet;

use graven_samplers::Outcome;
use graven_values::Direction::Minimize;
use graven_values::{Params, Value};

use crate::learning::{bowl, cube, median};
use crate::study::{Study, choice, float, int, loss, number, space};

fn least(study: Study, trials: usize, value: impl Fn(&Params) -> f64) -> f64 {
    study.run(trials, |params| loss(value(params))).trials.iter().map(value).fold(f64::MAX, f64::min)
}

#[test]
fn sobol_puts_one_point_in_each_cell_even_between_other_trials() {
    let mut study = Study::new(&cube(2), "sobol", 1).run(30, |_| loss(0.0));
    study.begin([("x0".into(), 0.5.into()), ("x1".into(), 0.5.into())].into());
    let mut trials = study.run(34, |_| loss(0.0)).trials;
    trials.remove(30);
    let cell = |params| ["x0", "x1"].map(|name| (number(params, name) * 8.0) as u8);
    assert_eq!(trials.iter().map(cell).collect::<BTreeSet<_>>().len(), 64);
}

#[test]
fn a_grid_finishes_each_level_before_the_next() {
    let space = space([float("x", 0.0, 8.0), int("n", 1, 4), choice("kind", "a b c d")]);
    let trials = Study::new(&space, "grid", 1).run(9 * 4 * 4, |_| loss(0.0)).trials;
    for (count, step) in [(3 * 3 * 4, 4), (5 * 4 * 4, 2), (9 * 4 * 4, 1)] {
        let mut values: Vec<_> = trials[..count].iter().map(|params| number(params, "x")).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        assert_eq!(values, (0..=8).step_by(step).map(f64::from).collect::<Vec<_>>());
    }
}

#[test]
fn cmaes_follows_a_narrow_slanted_valley() {
    let valley = |params: &Params| {
        let [a, b, c] = ["x0", "x1", "x2"].map(|name| number(params, name));
        1e4 * ((a - b).powi(2) + (b - c).powi(2)) + (a + b + c - 0.9).powi(2)
    };
    assert!(median(|seed| least(Study::new(&cube(3), "cmaes", seed), 900, valley)) < 1e-8);
}

#[test]
fn cmaes_starts_again_once_it_has_converged() {
    let trials = Study::new(&cube(2), "cmaes", 1).run(900, |params| loss(bowl(params)));
    let converged = trials.trials.iter().position(|params| bowl(params) < 1e-12).unwrap();
    let later = trials.trials.iter().zip(&trials.choosers).skip(converged);
    assert!(later.filter(|(params, chooser)| *chooser == "cmaes" && bowl(params) > 0.01).count() > 5);
}

#[test]
fn integers_and_choices_are_settled_beside_floats() {
    let kinds = |n| {
        [int(&format!("i{n}"), 0, 9), choice(&format!("c{n}"), "a b c d"), float(&format!("f{n}"), 0.0, 1.0)]
    };
    let space = space([kinds(0), kinds(1), kinds(2)].concat());
    let miss = |value: &Value| match value {
        Value::Int(int) => (*int as f64 - 7.0).powi(2) / 25.0,
        Value::Float(float) => (float - 0.3).powi(2),
        other => f64::from(other.to_string() != "c") / 5.0,
    };
    for sampler in ["cmaes", "policy", "evolution", "forest"] {
        let best =
            median(|seed| least(Study::new(&space, sampler, seed), 300, |at| at.values().map(miss).sum()));
        assert!(best < 0.01, "{sampler}: {best}");
    }
}

#[test]
fn nsga2_covers_most_of_the_hypervolume() {
    // ZDT1 (Zitzler et al., 2000), whose front dominates two thirds of the unit square.
    let losses = |params: &Params| {
        let first = number(params, "x0");
        let rest = 1.0 + 9.0 * (params.values().filter_map(Value::number).sum::<f64>() - first) / 5.0;
        [first, rest - (first * rest).sqrt()]
    };
    let hypervolume = |sampler| {
        median(|seed| {
            let study = Study::towards(&[Minimize; 2], &cube(6), sampler, seed);
            let trials = study.run(500, |params| Outcome::Completed(losses(params).into())).trials;
            let mut points: Vec<_> = trials.iter().map(losses).collect();
            points.sort_by(|a, b| a[0].total_cmp(&b[0]));
            let slab = |(volume, top): (f64, f64), [first, second]: [f64; 2]| {
                (volume + (1.0 - first) * (top - second).max(0.0), top.min(second))
            };
            points.into_iter().fold((0.0, 1.0), slab).0
        })
    };
    let (ours, random) = (hypervolume("nsga2"), hypervolume("random"));
    assert!(ours > 0.6 && random < 0.2, "{ours} against {random}");
}
