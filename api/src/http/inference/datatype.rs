//! The protocol's types of element, and their bytes: little-endian, with no padding.

use graven_table::Value;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Datatype {
    Bool,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Int8,
    Int16,
    Int32,
    Int64,
    Fp16,
    Bf16,
    Fp32,
    Fp64,
    Bytes,
}

impl Datatype {
    /// Takes one element off the front. `None` if the bytes end early, or if a string is not UTF-8.
    pub fn take<'a>(self, bytes: &mut &'a [u8]) -> Option<Value<'a>> {
        macro_rules! next {
            ($type:ty) => {
                <$type>::from_le_bytes(bytes.split_off(..size_of::<$type>())?.try_into().ok()?)
            };
        }
        Some(match self {
            Self::Bool => boolean(next!(u8) != 0),
            Self::Uint8 => Value::Whole(next!(u8).into()),
            Self::Uint16 => Value::Whole(next!(u16).into()),
            Self::Uint32 => Value::Whole(next!(u32).into()),
            Self::Uint64 => Value::Whole(next!(u64).into()),
            Self::Int8 => Value::Whole(next!(i8).into()),
            Self::Int16 => Value::Whole(next!(i16).into()),
            Self::Int32 => Value::Whole(next!(i32).into()),
            Self::Int64 => Value::Whole(next!(i64).into()),
            Self::Fp16 => Value::Fraction(half(next!(u16))),
            Self::Bf16 => Value::Fraction(f32::from_bits(u32::from(next!(u16)) << 16).into()),
            Self::Fp32 => Value::Fraction(next!(f32).into()),
            Self::Fp64 => Value::Fraction(next!(f64)),
            Self::Bytes => {
                let length = next!(u32) as usize;
                Value::Text(str::from_utf8(bytes.split_off(..length)?).ok()?.into())
            }
        })
    }
}

pub fn boolean(truth: bool) -> Value<'static> {
    Value::Text(if truth { "true" } else { "false" }.into())
}

/// Makes an FP32 the decimal that it was rounded from: 0.1, as a file has it, and not 0.10000000149.
pub fn widen(value: &mut Value) {
    if let Value::Fraction(number) = value
        && number.fract() != 0.0
        && f64::from(*number as f32) == *number
    {
        *number = (*number as f32).to_string().parse().unwrap_or(*number);
    }
}

/// IEEE 754's binary16.
fn half(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from((bits >> 10) & 0x1f), f64::from(bits & 0x3ff));
    let size = match exponent {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 0 { size } else { -size }
}
