//! Minimises a smooth convex function by limited-memory BFGS (Liu and Nocedal, 1989).

use std::collections::VecDeque;

const STEPS: usize = 40;
const MEMORY: usize = 6;
const HALVINGS: usize = 20;
/// A step that promises less than this share of the cost is not taken.
const TOLERANCE: f64 = 1e-4;

/// A move, and the change of the gradient along it.
type Pair = (Vec<f64>, Vec<f64>);

/// `cost` returns a positive value and its gradient. `curvatures` guess the Hessian's diagonal.
pub fn minimise(at: Vec<f64>, curvatures: &[f64], cost: impl Fn(&[f64]) -> (f64, Vec<f64>)) -> Vec<f64> {
    descend(at, curvatures, TOLERANCE, 0..STEPS, cost)
}

/// Takes at most one step for each item of `steps`.
pub fn descend(
    mut at: Vec<f64>,
    curvatures: &[f64],
    tolerance: f64,
    steps: impl Iterator,
    cost: impl Fn(&[f64]) -> (f64, Vec<f64>),
) -> Vec<f64> {
    let (mut value, mut gradient) = cost(&at);
    let mut history = VecDeque::new();
    for _ in steps {
        let uphill = direction(&gradient, curvatures, &history);
        let promise = dot(&uphill, &gradient);
        if promise <= tolerance * value {
            break;
        }
        let step = (0..HALVINGS as i32).map(|halvings| 0.5_f64.powi(halvings)).find_map(|length| {
            let next = plus(&at, -length, &uphill);
            let (lower, slope) = cost(&next);
            (lower <= value - 1e-4 * length * promise).then_some((next, lower, slope))
        });
        let Some((next, lower, slope)) = step else { break };
        let pair = (plus(&next, -1.0, &at), plus(&slope, -1.0, &gradient));
        if dot(&pair.0, &pair.1) > 0.0 {
            history.push_front(pair);
            history.truncate(MEMORY);
        }
        (at, value, gradient) = (next, lower, slope);
    }
    at
}

fn direction(gradient: &[f64], curvatures: &[f64], history: &VecDeque<Pair>) -> Vec<f64> {
    let scaled = |vector: &[f64]| vector.iter().zip(curvatures).map(|(x, by)| x / by).collect::<Vec<_>>();
    let (mut direction, mut shares) = (gradient.to_vec(), Vec::new());
    for (moved, change) in history {
        let share = dot(moved, &direction) / dot(moved, change);
        direction = plus(&direction, -share, change);
        shares.push(share);
    }
    let size =
        history.front().map_or(1.0, |(moved, change)| dot(moved, change) / dot(change, &scaled(change)));
    direction = scaled(&direction).iter().map(|x| size * x).collect();
    for ((moved, change), share) in history.iter().zip(shares).rev() {
        direction = plus(&direction, share - dot(change, &direction) / dot(moved, change), moved);
    }
    direction
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn plus(a: &[f64], times: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + times * b).collect()
}
