//! Minimises a smooth function in a box, by L-BFGS (Liu and Nocedal, 1989) with projected steps.

use super::matrix::{add_scaled, dot};

pub(super) struct Descent<'a> {
    pub bounds: &'a [(f64, f64)],
    /// The length of the first step, before anything is known of the curvature.
    pub first_step: f64,
    pub evaluations: usize,
    /// It stops at a step that gains less than this.
    pub tolerance: f64,
}

/// A step, and the change in the gradient over it.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
}

impl Descent<'_> {
    /// `function` gives a value and its gradient.
    pub fn minimize(&self, mut at: Vec<f64>, function: impl Fn(&[f64]) -> (f64, Vec<f64>)) -> Vec<f64> {
        let (mut value, mut gradient) = function(&at);
        let (mut secants, mut stride) = (Vec::new(), 1.0);
        for _ in 1..self.evaluations {
            let uphill = self.uphill(&at, &gradient, &secants);
            if !(dot(&uphill, &gradient)).is_normal() {
                break;
            }
            let moved = at.iter().zip(&uphill).zip(self.bounds);
            let next: Vec<_> =
                moved.map(|((at, up), &(low, high))| (at - stride * up).clamp(low, high)).collect();
            let (next_value, next_gradient) = function(&next);
            if next_value >= value || next_value.is_nan() {
                stride *= 0.25;
                continue;
            }
            let secant = Secant { step: minus(&next, &at), change: minus(&next_gradient, &gradient) };
            let (curved, gain) = (dot(&secant.step, &secant.change) > 1e-12, value - next_value);
            secants.extend(curved.then_some(secant));
            (at, value, gradient) = (next, next_value, next_gradient);
            if gain < self.tolerance && stride == 1.0 {
                break;
            }
            stride = if curved { 1.0 } else { 2.0 * stride };
        }
        at
    }

    /// The gradient times the inverse Hessian, along the axes that are not pressed against a bound.
    fn uphill(&self, at: &[f64], gradient: &[f64], secants: &[Secant]) -> Vec<f64> {
        let free = |mut vector: Vec<f64>| {
            for (axis, &(low, high)) in self.bounds.iter().enumerate() {
                if (at[axis] <= low && gradient[axis] >= 0.0) || (at[axis] >= high && gradient[axis] <= 0.0) {
                    vector[axis] = 0.0;
                }
            }
            vector
        };
        let (mut uphill, mut shares) = (free(gradient.to_vec()), Vec::new());
        for Secant { step, change } in secants.iter().rev() {
            let share = dot(step, &uphill) / dot(step, change);
            add_scaled(&mut uphill, -share, change);
            shares.push(share);
        }
        let scale = match secants.last() {
            Some(Secant { step, change }) => dot(step, change) / dot(change, change),
            None => self.first_step / dot(&uphill, &uphill).sqrt(),
        };
        uphill.iter_mut().for_each(|entry| *entry *= scale);
        for (Secant { step, change }, share) in secants.iter().zip(shares.iter().rev()) {
            let back = dot(change, &uphill) / dot(step, change);
            add_scaled(&mut uphill, share - back, step);
        }
        free(uphill)
    }
}

fn minus(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}
