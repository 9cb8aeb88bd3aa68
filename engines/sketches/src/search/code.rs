//! A code: a member's place at a byte per coordinate, with the number of rows behind it.

pub(super) const LENGTH: usize = 236;
/// The coordinates, then five little-endian floats, in the order of `Code::floats`.
pub(super) const WIDTH: usize = LENGTH + 20;

/// An embedding as seen from a basis. The two vectors have at most `LENGTH` numbers together.
pub(super) struct Place {
    /// Its projection on the landmarks' span.
    pub spanned: Vec<f32>,
    /// The length of what the projection leaves out.
    pub rest: f32,
    /// The rough direction of that, at any length.
    pub heading: Vec<f32>,
}

#[derive(Clone, Copy)]
pub(super) struct Code<'a>(&'a [u8; WIDTH]);

struct Floats {
    step: f32,
    /// The squared length of the projection, as rounded, and the rest.
    square: f32,
    rest: f32,
    /// What makes the heading's length 1.
    heading_step: f32,
    rows: f32,
}

impl<'a> Code<'a> {
    /// Each code has steps of its own, so no member is ever out of range.
    pub fn write(place: &Place, spreads: &[f32], rows: f32) -> Vec<u8> {
        let (spanned, step) =
            round(place.spanned.iter().zip(spreads).map(|(value, spread)| value / spread), 127.0);
        let (heading, _) = round(place.heading.iter().copied(), 127.0);
        let rounded = spanned.iter().zip(spreads).map(|(&level, spread)| f32::from(level) * step * spread);
        let floats = [step, square(rounded.chain([place.rest])), place.rest, unit_step(&heading), rows];
        let mut code: Vec<u8> = spanned.into_iter().chain(heading).map(|level| level as u8).collect();
        code.resize(LENGTH, 0);
        code.extend(floats.into_iter().flat_map(f32::to_le_bytes));
        code
    }

    pub fn all(codes: &'a [u8]) -> impl Iterator<Item = Self> {
        codes.as_chunks().0.iter().map(Self)
    }

    fn floats(self) -> Floats {
        let float = |index: usize| f32::from_le_bytes(self.0[LENGTH..].as_chunks().0[index]);
        Floats { step: float(0), square: float(1), rest: float(2), heading_step: float(3), rows: float(4) }
    }

    pub fn rows(self) -> f32 {
        self.floats().rows
    }

    pub fn place(self, spreads: &[f32]) -> Place {
        let Floats { step, rest, .. } = self.floats();
        let mut levels = self.0[..LENGTH].iter().map(|level| f32::from(level.cast_signed()));
        let spanned = spreads.iter().zip(&mut levels).map(|(spread, level)| level * step * spread).collect();
        Place { spanned, rest, heading: levels.collect() }
    }
}

/// A place made ready to be compared with many codes, in integers.
pub(super) struct Probe {
    spanned: Vec<i16>,
    step: f32,
    square: f32,
    rest: f32,
    heading: Vec<i16>,
    heading_step: f32,
    /// A squared cosine that unrelated headings reach by chance.
    chance: f32,
}

impl Probe {
    pub fn new(place: &Place, spreads: &[f32]) -> Self {
        let top = f32::from(i16::MAX);
        let (spanned, step) =
            round(place.spanned.iter().zip(spreads).map(|(value, spread)| value * spread), top);
        let (heading, _) = round(place.heading.iter().copied(), top);
        let square = square(place.spanned.iter().copied().chain([place.rest]));
        let (heading_step, chance) = (unit_step(&heading), 4.0 / heading.len() as f32);
        Self { spanned, step, square, rest: place.rest, heading, heading_step, chance }
    }

    /// Estimates the MMD². Only the angle between the two rests is a guess, and a faint likeness of
    /// headings is discounted: the rests of members that the landmarks span well are mostly unrelated.
    pub fn distance(&self, code: Code) -> f32 {
        let other = code.floats();
        let (spanned, heading) = code.0.split_at(self.spanned.len());
        let cosine = product(&self.heading, heading) * self.heading_step * other.heading_step;
        let believed = cosine.powi(3) * (1.0 + self.chance) / (cosine * cosine + self.chance);
        let inner =
            product(&self.spanned, spanned) * self.step * other.step + believed * self.rest * other.rest;
        (self.square + other.square - 2.0 * inner).max(0.0)
    }
}

/// `LENGTH` products of an i16 and an i8 cannot overflow an i32.
fn product(own: &[i16], other: &[u8]) -> f32 {
    let products = own.iter().zip(other).map(|(&a, b)| i32::from(a).wrapping_mul(b.cast_signed().into()));
    products.fold(0, i32::wrapping_add) as f32
}

/// Whole numbers of at most `top`, and the step that they count.
fn round(values: impl Iterator<Item = f32> + Clone, top: f32) -> (Vec<i16>, f32) {
    let step = values.clone().fold(1e-20, |largest, value| value.abs().max(largest)) / top;
    (values.map(|value| (value / step).round() as i16).collect(), step)
}

fn square(values: impl Iterator<Item = f32>) -> f32 {
    values.map(|value| value * value).sum()
}

fn unit_step(levels: &[i16]) -> f32 {
    square(levels.iter().map(|&level| level.into())).max(1.0).sqrt().recip()
}
