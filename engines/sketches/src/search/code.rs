//! A code: a vector at a byte per coordinate, with the number of rows behind it.

pub(super) const LENGTH: usize = 240;
/// The coordinates, then three little-endian floats: their step, the vector's squared length, and the rows.
pub(super) const WIDTH: usize = LENGTH + 12;

pub(super) type Vector = [f32; LENGTH];

#[derive(Clone, Copy)]
pub(super) struct Code<'a>(&'a [u8; WIDTH]);

impl<'a> Code<'a> {
    /// Each code has a step of its own, so no member is ever out of range.
    pub fn write(vector: &Vector, spreads: &Vector, rows: f32) -> Vec<u8> {
        let scaled: Vector = std::array::from_fn(|at| vector[at] / spreads[at]);
        let step = largest(&scaled) / 127.0;
        let levels = scaled.map(|value| (value / step).round() as i8);
        let square =
            levels.iter().zip(spreads).map(|(&level, spread)| (f32::from(level) * step * spread).powi(2));
        let floats = [step, square.sum(), rows];
        levels
            .map(i8::cast_unsigned)
            .into_iter()
            .chain(floats.into_iter().flat_map(f32::to_le_bytes))
            .collect()
    }

    pub fn all(codes: &'a [u8]) -> impl Iterator<Item = Self> {
        codes.as_chunks().0.iter().map(Self)
    }

    fn float(self, index: usize) -> f32 {
        f32::from_le_bytes(self.0[LENGTH..].as_chunks().0[index])
    }

    pub fn rows(self) -> f32 {
        self.float(2)
    }

    pub fn vector(self, spreads: &Vector) -> Vector {
        std::array::from_fn(|at| f32::from(self.0[at].cast_signed()) * self.float(0) * spreads[at])
    }
}

/// A vector made ready to be compared with many codes, in integers.
pub(super) struct Probe {
    levels: [i16; LENGTH],
    step: f32,
    square: f32,
}

impl Probe {
    pub fn new(vector: &Vector, spreads: &Vector) -> Self {
        let scaled: Vector = std::array::from_fn(|at| vector[at] * spreads[at]);
        let step = largest(&scaled) / f32::from(i16::MAX);
        let square = vector.iter().map(|value| value * value).sum();
        Self { levels: scaled.map(|value| (value / step).round() as i16), step, square }
    }

    /// The squared distance. 240 products of an i8 and an i16 cannot overflow an i32.
    pub fn distance(&self, code: Code) -> f32 {
        let pairs = self.levels.iter().zip(code.0);
        let product = pairs.fold(0, |sum: i32, (&own, other)| {
            sum.wrapping_add(i32::from(own).wrapping_mul(i32::from(other.cast_signed())))
        });
        (self.square + code.float(1) - 2.0 * product as f32 * self.step * code.float(0)).max(0.0)
    }
}

fn largest(vector: &Vector) -> f32 {
    vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()))
}
