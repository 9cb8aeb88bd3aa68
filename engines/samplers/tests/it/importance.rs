//! Each parameter's share of the differences in loss.

use std::collections::BTreeMap;

use graven_samplers::{Scored, importance};
use graven_values::{Params, Space};

use crate::study::{Study, choice, float, loss, number, space, when};

fn trials(space: &Space, count: usize, value: fn(&Params) -> f64) -> Vec<Scored> {
    let study = Study::new(space, "random", 1).run(count, |params| loss(value(params)));
    study.trials.into_iter().map(|params| Scored { loss: value(&params), params }).collect()
}

fn shares(space: &Space, trials: &[Scored]) -> BTreeMap<String, f64> {
    let shares = importance(space, trials);
    assert_eq!(shares, importance(space, trials));
    assert!(shares.is_sorted_by(|a, b| a.1 >= b.1));
    assert!((shares.iter().map(|(_, share)| share).sum::<f64>() - 1.0).abs() < 1e-9);
    shares.into_iter().collect()
}

fn square(size: f64) -> Space {
    space(["a", "b", "idle"].map(|name| float(name, -size, size)))
}

#[test]
fn shares_are_those_of_the_variance_even_outside_the_bounds_and_past_a_diverged_run() {
    for count in [300, 5000] {
        let mut trials = trials(&square(1.0), count, |at| 2.0 * number(at, "a") + number(at, "b"));
        (trials[0].loss, trials[1].loss) = (1e300, f64::NAN);
        let shares = shares(&square(0.001), &trials);
        assert!((shares["a"] - 0.8).abs() < 0.07 && shares["idle"] < 0.02, "{shares:?}");
    }
}

#[test]
fn parameters_that_act_only_together_share_the_credit() {
    let shares = shares(&square(1.0), &trials(&square(1.0), 300, |at| number(at, "a") * number(at, "b")));
    assert!(shares["a"].min(shares["b"]) > 0.4, "{shares:?}");
}

#[test]
fn a_branch_is_credited_to_the_choice_that_leads_there() {
    let space = space([choice("kind", "a b c"), when("kind", "b", float("idle", 0.0, 1.0))]);
    let shares = shares(&space, &trials(&space, 30, |at| f64::from(at.contains_key("idle"))));
    assert!(shares["kind"] > 0.9, "{shares:?}");
}

#[test]
fn too_few_or_equal_results_show_nothing() {
    assert_eq!(importance(&square(1.0), &trials(&square(1.0), 4, |at| number(at, "a"))), []);
    assert_eq!(importance(&square(1.0), &trials(&square(1.0), 50, |_| 1.0)), []);
}
