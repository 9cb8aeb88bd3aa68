//! The one encoding of a space that every sampler works in: an axis for each parameter.

use std::hash::{Hash, Hasher};

use graven_values::{Params, Space};

use crate::axis::Axis;
use crate::sampler::Rng;

/// A combination that the space holds, a coordinate for each axis. Only an [`Encoding`] makes one.
#[derive(Clone, Debug)]
pub(crate) struct Point(Box<[f64]>);

impl Point {
    /// NaN where a conditional parameter does not apply.
    pub fn coordinates(&self) -> &[f64] {
        &self.0
    }

    fn bits(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|coordinate| coordinate.to_bits())
    }
}

impl PartialEq for Point {
    fn eq(&self, other: &Self) -> bool {
        self.bits().eq(other.bits())
    }
}

impl Eq for Point {}

impl Hash for Point {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits().for_each(|bits| state.write_u64(bits));
    }
}

/// An earlier axis, and the coordinates of which it must have one.
struct Condition {
    parent: usize,
    wanted: Vec<f64>,
}

pub(crate) struct Encoding {
    names: Vec<String>,
    axes: Vec<Axis>,
    conditions: Vec<Vec<Condition>>,
}

impl Encoding {
    pub fn new(space: &Space) -> Self {
        let mut encoding = Self { names: Vec::new(), axes: Vec::new(), conditions: Vec::new() };
        for parameter in space.parameters() {
            let conditions = parameter.when.iter().map(|(name, values)| {
                let parent = encoding.names.iter().position(|other| other == name);
                let parent = parent.expect("a space lists parents first");
                let wanted = values.iter().filter_map(|value| encoding.axes[parent].encode(value)).collect();
                Condition { parent, wanted }
            });
            let conditions = conditions.collect();
            encoding.axes.push(Axis::new(&parameter.range));
            encoding.names.push(parameter.name.clone());
            encoding.conditions.push(conditions);
        }
        encoding
    }

    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// The point nearest to the coordinates that `pick` gives. It is asked, in order, for just those
    /// axes that apply, and may answer with any number.
    pub fn point(&self, mut pick: impl FnMut(usize, &Axis) -> f64) -> Point {
        self.assemble(|index, axis| Some(axis.snap(pick(index, axis)))).expect("every axis was answered")
    }

    /// Uniform over each axis.
    pub fn draw(&self, rng: &mut Rng) -> Point {
        self.point(|_, axis| axis.draw(rng))
    }

    /// `None` unless the parameters are exactly those that apply, each within its range.
    pub fn encode(&self, params: &Params) -> Option<Point> {
        let point = self.assemble(|index, axis| axis.encode(params.get(&self.names[index])?))?;
        (point.0.iter().filter(|coordinate| !coordinate.is_nan()).count() == params.len()).then_some(point)
    }

    /// A script's trial would have had the same result with any value of a parameter that it never
    /// asked for, so such a one is drawn. Those that the space lacks are passed over.
    pub fn complete(&self, params: &Params, rng: &mut Rng) -> Option<Point> {
        self.assemble(|index, axis| match params.get(&self.names[index]) {
            Some(value) => axis.encode(value),
            None => Some(axis.snap(axis.draw(rng))),
        })
    }

    pub fn decode(&self, point: &Point) -> Params {
        let all = self.names.iter().zip(&self.axes).zip(&point.0);
        let active = all.filter(|(_, coordinate)| !coordinate.is_nan());
        active.map(|((name, axis), coordinate)| (name.clone(), axis.decode(*coordinate))).collect()
    }

    fn assemble(&self, mut coordinate: impl FnMut(usize, &Axis) -> Option<f64>) -> Option<Point> {
        let mut point = Vec::with_capacity(self.axes.len());
        for (index, (axis, conditions)) in self.axes.iter().zip(&self.conditions).enumerate() {
            let applies =
                conditions.iter().all(|Condition { parent, wanted }| wanted.contains(&point[*parent]));
            point.push(if applies { coordinate(index, axis)? } else { f64::NAN });
        }
        Some(Point(point.into()))
    }
}
