//! What holds for the samplers that learn from results.

use graven_samplers::{Outcome, samplers};
use graven_values::Direction::{Maximize, Minimize};
use graven_values::{Parameter, Params, Range, Space};

use crate::study::{Study, choice, float, int, loss, number, space, when};

const SEEDS: u64 = 9;

fn learners() -> impl Iterator<Item = &'static str> {
    samplers().filter(|name| !["random", "sobol", "grid"].contains(name))
}

pub fn median(measure: impl Fn(u64) -> f64) -> f64 {
    let mut measures: Vec<_> = (0..SEEDS).map(measure).collect();
    measures.sort_by(f64::total_cmp);
    measures[measures.len() / 2]
}

pub fn cube(axes: usize) -> Space {
    space((0..axes).map(|axis| float(&format!("x{axis}"), 0.0, 1.0)).collect::<Vec<_>>())
}

pub fn bowl(params: &Params) -> f64 {
    params.values().map(|value| (value.number().unwrap() - 0.3).powi(2)).sum()
}

/// Each learner ends at least `times` nearer to the optimum, 0, than random search does.
fn assert_beats_random(
    learners: impl IntoIterator<Item = &'static str>,
    times: f64,
    space: &Space,
    trials: usize,
    value: fn(&Params) -> f64,
    report: fn(f64) -> Outcome,
) {
    let best = |sampler| {
        median(|seed| {
            let study = Study::new(space, sampler, seed).run(trials, |params| report(value(params)));
            study.trials.iter().map(value).fold(f64::MAX, f64::min)
        })
    };
    let random = best("random");
    for sampler in learners {
        let ours = best(sampler);
        assert!(ours * times < random, "{sampler}: {ours} against {random}");
    }
}

#[test]
fn a_bowl_is_descended_and_a_long_study_goes_on_gaining() {
    assert_beats_random(learners(), 10.0, &cube(5), 100, bowl, loss);
    assert_beats_random(["tpe", "cmaes", "policy", "evolution"], 100.0, &cube(10), 600, bowl, loss);
}

#[test]
fn pruned_trials_teach_too() {
    assert_beats_random(learners(), 10.0, &cube(5), 100, bowl, |value| Outcome::Pruned(Some(value)));
}

#[test]
fn the_right_branch_of_a_conditional_space_is_found_and_tuned() {
    let rate = Parameter::new("rate", Range::Float { min: 1e-6, max: 1.0, log: true, step: None });
    let branches = [when("kind", "a", float("x", 0.0, 1.0)), when("kind", "b", rate)];
    let space = space([&[choice("kind", "a b c"), int("depth", 1, 20)], &branches[..]].concat());
    let value = |params: &Params| {
        let branch = match params["kind"].to_string().as_str() {
            "a" => 1.0 + number(params, "x"),
            "b" => (number(params, "rate").log10() + 4.0).abs() / 4.0,
            _ => 1.5,
        };
        branch + (number(params, "depth") - 7.0).abs() / 20.0
    };
    assert_beats_random(learners(), 5.0, &space, 100, value, loss);
}

#[test]
fn failures_are_steered_away_from_even_beside_the_optimum() {
    let objective = |params: &Params| match number(params, "x0") {
        ..=0.7 => loss(-number(params, "x0")),
        _ => Outcome::Failed,
    };
    for sampler in learners() {
        for seed in 0..SEEDS {
            let trials = Study::new(&cube(1), sampler, seed).run(100, objective).trials;
            let (passed, failed): (Vec<_>, Vec<_>) =
                trials.iter().map(|params| number(params, "x0")).partition(|x| *x <= 0.7);
            assert!(failed.len() <= 33, "{sampler}, seed {seed}: {} failed", failed.len());
            assert!(passed.iter().any(|x| *x > 0.68), "{sampler}, seed {seed}");
        }
    }
}

#[test]
fn a_running_trial_keeps_the_next_one_away() {
    for sampler in learners() {
        // The same draws, after a trial that either runs at the first suggestion or does not fit.
        let gap = |seed, running: bool| {
            let start = || Study::new(&cube(2), sampler, seed).run(20, |params| loss(bowl(params)));
            let (mut blind, mut study) = (start(), start());
            blind.begin(Params::new());
            let favourite = blind.next().unwrap();
            study.begin(if running { favourite.clone() } else { Params::new() });
            let next = study.next().unwrap();
            ["x0", "x1"]
                .map(|name| (number(&next, name) - number(&favourite, name)).abs())
                .iter()
                .sum::<f64>()
        };
        assert_eq!(median(|seed| gap(seed, false)), 0.0);
        assert!(median(|seed| gap(seed, true)) > 0.01, "{sampler}");
    }
}

#[test]
fn several_objectives_fill_the_front() {
    // The front is where every axis but the first is 0.3.
    let off_front = |params: &Params| bowl(params) - (number(params, "x0") - 0.3).powi(2);
    let objective = |params: &Params| {
        let (along, off) = (number(params, "x0"), off_front(params));
        Outcome::Completed(vec![along + off, along.sqrt() - off])
    };
    let worst_fifth = |sampler| {
        median(|seed| {
            let trials =
                Study::towards(&[Minimize, Maximize], &cube(5), sampler, seed).run(300, objective).trials;
            let nearest = |fifth: u8| {
                let within = trials.iter().filter(|params| (number(params, "x0") * 5.0) as u8 == fifth);
                within.map(off_front).fold(f64::MAX, f64::min)
            };
            (0..5).map(nearest).fold(0.0, f64::max)
        })
    };
    for (sampler, times) in [("tpe", 3.0), ("evolution", 3.0), ("forest", 2.0)] {
        let (ours, random) = (worst_fifth(sampler), worst_fifth("random"));
        assert!(ours * times < random, "{sampler}: {ours} against {random}");
    }
}
