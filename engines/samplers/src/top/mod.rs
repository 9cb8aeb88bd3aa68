//! What can be made of a study's best trials: one fused point, or a narrower or wider space.

mod edit;
mod expand;
mod fuse;
mod shrink;

use graven_values::{Error, Parameter, Params, Result, Value};

use crate::axis::tidy;
pub use edit::with_range;
pub use expand::expand;
pub use fuse::fuse;
pub use shrink::shrink;

/// A finished trial. Its parameters may be from an earlier version of the space.
#[derive(Clone, Debug, PartialEq)]
pub struct Scored {
    pub params: Params,
    /// Lower is better. A trial whose loss is NaN or infinite is passed over.
    pub loss: f64,
}

/// The trials that have a result, of which there is at least one.
fn usable(top: &[Scored]) -> Result<Vec<&Scored>> {
    let usable: Vec<_> = top.iter().filter(|trial| trial.loss.is_finite()).collect();
    if usable.is_empty() {
        return Err(Error::conflict("no trial has a result yet").hint("run some trials first"));
    }
    Ok(usable)
}

/// What the trials have for a parameter, within its range or not.
fn values<'a>(parameter: &'a Parameter, top: &'a [&Scored]) -> impl Iterator<Item = &'a Value> {
    top.iter().filter_map(|trial| trial.params.get(&parameter.name))
}

/// A new bound in the fewest digits that keep most of its distance from `origin`.
fn rounded(bound: f64, origin: f64) -> f64 {
    let near = |short: &f64| (short - bound).abs() <= (origin - bound).abs().min(bound.abs()) / 5.0;
    (1..17).map(|digits| tidy(bound, digits)).find(near).unwrap_or(bound)
}
