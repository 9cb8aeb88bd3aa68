//! A wrong derivative would only make the search weaker, which no test of behaviour is sure to notice.

use graven_values::{Parameter, Range, Space, Value};
use rand::{RngExt, SeedableRng};

use super::descent::Descent;
use super::fit::Fit;
use super::model::{Model, log_improvement};
use super::sites::{Sites, site};
use crate::encoding::Encoding;
use crate::sampler::Rng;

const NUMERIC: usize = 3;

/// Random losses at random points, a fit that is off its optimum, and one more site.
fn example(seed: u64) -> (Sites, Vec<f64>, Fit, Vec<f64>) {
    let float = Range::Float { min: 0.0, max: 1.0, log: false, step: None };
    let choice = Range::Choice { choices: (0..3).map(Value::Int).collect(), ordered: false };
    let ranges = std::iter::repeat_n(float, NUMERIC).chain([choice]).enumerate();
    let space =
        Space::new(ranges.map(|(index, range)| Parameter::new(&format!("x{index}"), range)).collect());
    let (encoding, mut rng) = (Encoding::new(&space.unwrap()), Rng::seed_from_u64(seed));
    let points: Vec<_> = (0..14).map(|_| encoding.draw(&mut rng)).collect();
    let (sites, losses): (_, Vec<_>) =
        (Sites::new(&encoding, &points), points.iter().map(|_| rng.random()).collect());
    let mut fit = Fit::new(&sites, &losses, &mut rng);
    fit.0.iter_mut().for_each(|setting| *setting += rng.random_range(-0.5..0.5));
    (sites, losses, fit, site(&encoding.draw(&mut rng)))
}

fn assert_gradient(at: &[f64], gradient: &[f64], function: impl Fn(Vec<f64>) -> f64) {
    for (axis, slope) in gradient.iter().enumerate() {
        let [below, above] = [-1e-5, 1e-5].map(|step| {
            let mut moved = at.to_vec();
            moved[axis] += step;
            function(moved)
        });
        let measured = (above - below) / 2e-5;
        assert!((slope - measured).abs() < 1e-3 * (0.1 + measured.abs()), "{axis}: {slope}, not {measured}");
    }
}

#[test]
fn the_likelihood_has_the_gradient_that_it_claims() {
    for (sites, losses, fit, _) in (0..10).map(example) {
        let gradient = fit.surprise(&sites, &losses).1;
        assert_gradient(&fit.0, &gradient, |settings| Fit(settings).surprise(&sites, &losses).0);
    }
}

#[test]
fn promise_has_the_gradient_that_it_claims() {
    for (sites, losses, fit, site) in (0..10).map(example) {
        let mut model = Model::new(&fit, sites, &losses);
        model.believe(vec![0.1, 0.2, 0.3, 0.5]);
        let (promise, gradient) = model.promise_and_slopes(&site);
        assert_eq!(promise, model.promise(&site));
        assert_gradient(&site, &gradient[..NUMERIC], |site| model.promise(&site));
    }
}

#[test]
fn improvement_is_smooth_where_its_formula_changes() {
    let [below, above] = [-25f64.next_up(), -25.0].map(log_improvement);
    assert!((below.0 - above.0).abs() < 1e-3 && (below.1 - above.1).abs() < 1e-3, "{below:?}, {above:?}");
    assert!((log_improvement(0.0).0.exp() - 0.398_942).abs() < 1e-6);
}

#[test]
fn a_descent_follows_a_narrow_valley_to_a_bound() {
    let descent =
        Descent { bounds: &[(-1.0, 0.5), (-1.0, 1.0)], first_step: 0.1, evaluations: 100, tolerance: 1e-12 };
    let lowest = descent.minimize(vec![-0.8, 0.6], |at| {
        let (across, along) = (at[0] - at[1], at[0] - 2.0);
        (100.0 * across * across + along * along, vec![200.0 * across + 2.0 * along, -200.0 * across])
    });
    assert!(lowest[0] == 0.5 && (lowest[1] - 0.5).abs() < 1e-3, "{lowest:?}");
}
