//! Arrow's values as the floats that their usual text would be read as.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType};
use arrow_schema::DataType;
use arrow_schema::TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};

const DAY: i64 = 86_400;
const MILLI: i64 = 1_000;
const MICRO: i64 = 1_000_000;
const NANO: i64 = 1_000_000_000;
/// Every power of ten that a float holds exactly.
const TENS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
    1e19, 1e20, 1e21, 1e22,
];

/// Times are in seconds. The value at a null means nothing.
pub fn of(array: &dyn Array) -> Vec<f64> {
    use DataType::*;
    match *array.data_type() {
        Int8 => each::<Int8Type>(array, f64::from),
        Int16 => each::<Int16Type>(array, f64::from),
        Int32 => each::<Int32Type>(array, f64::from),
        Int64 => each::<Int64Type>(array, |value| value as f64),
        UInt8 => each::<UInt8Type>(array, f64::from),
        UInt16 => each::<UInt16Type>(array, f64::from),
        UInt32 => each::<UInt32Type>(array, f64::from),
        UInt64 => each::<UInt64Type>(array, |value| value as f64),
        Float16 => each::<Float16Type>(array, f64::from),
        Float32 => each::<Float32Type>(array, widened),
        Float64 => each::<Float64Type>(array, |value| value),
        Decimal32(_, scale) => each::<Decimal32Type>(array, |digits| decimal(digits.into(), scale)),
        Decimal64(_, scale) => each::<Decimal64Type>(array, |digits| decimal(digits.into(), scale)),
        Decimal128(_, scale) => each::<Decimal128Type>(array, |digits| decimal(digits, scale)),
        Decimal256(_, scale) => each::<Decimal256Type>(array, |digits| {
            let (low, high) = digits.to_parts();
            let huge = || shifted(high as f64 * 2f64.powi(128) + low as f64, -i32::from(scale));
            digits.to_i128().map_or_else(huge, |digits| decimal(digits, scale))
        }),
        Date32 => each::<Date32Type>(array, |days| f64::from(days) * DAY as f64),
        Date64 => seconds::<Date64Type>(array, MILLI),
        Timestamp(Second, _) => seconds::<TimestampSecondType>(array, 1),
        Timestamp(Millisecond, _) => seconds::<TimestampMillisecondType>(array, MILLI),
        Timestamp(Microsecond, _) => seconds::<TimestampMicrosecondType>(array, MICRO),
        Timestamp(Nanosecond, _) => seconds::<TimestampNanosecondType>(array, NANO),
        Duration(Second) => seconds::<DurationSecondType>(array, 1),
        Duration(Millisecond) => seconds::<DurationMillisecondType>(array, MILLI),
        Duration(Microsecond) => seconds::<DurationMicrosecondType>(array, MICRO),
        Duration(Nanosecond) => seconds::<DurationNanosecondType>(array, NANO),
        Time32(Second) => seconds::<Time32SecondType>(array, 1),
        Time32(Millisecond) => seconds::<Time32MillisecondType>(array, MILLI),
        Time64(Microsecond) => seconds::<Time64MicrosecondType>(array, MICRO),
        Time64(Nanosecond) => seconds::<Time64NanosecondType>(array, NANO),
        _ => vec![f64::NAN; array.len()],
    }
}

fn each<T: ArrowPrimitiveType>(array: &dyn Array, read: impl Fn(T::Native) -> f64) -> Vec<f64> {
    array.as_primitive::<T>().values().iter().map(|&value| read(value)).collect()
}

/// Summed in the order in which a date's text is, so that both round alike.
fn seconds<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array, per_second: i64) -> Vec<f64> {
    each::<T>(array, |ticks| {
        let ticks: i64 = ticks.into();
        let (whole, rest) = (ticks.div_euclid(per_second), ticks.rem_euclid(per_second));
        let midnight = whole.div_euclid(DAY) as f64 * DAY as f64;
        midnight + (whole.rem_euclid(DAY) as f64 + rest as f64 / per_second as f64)
    })
}

/// Trailing zeros go first, so that 0.1 with 18 places is still divided exactly.
fn decimal(mut digits: i128, scale: i8) -> f64 {
    let mut power = -i32::from(scale);
    while digits.unsigned_abs() >= 1 << 53 && digits % 10 == 0 {
        (digits, power) = (digits / 10, power + 1);
    }
    shifted(digits as f64, power)
}

/// Times ten to this power.
fn shifted(value: f64, power: i32) -> f64 {
    let ten = TENS.get(power.unsigned_abs() as usize).copied().unwrap_or_else(|| 10f64.powi(power.abs()));
    if power < 0 { value / ten } else { value * ten }
}

/// The shortest decimal that rounds to this float: 0.1, as a CSV file has it, and not 0.10000000149.
fn widened(narrow: f32) -> f64 {
    let wide = f64::from(narrow);
    if !narrow.is_normal() {
        return wide;
    }
    let leading = wide.abs().log10().floor() as i32;
    let rounded = |places: i32| shifted(shifted(wide, places).round_ties_even(), -places);
    (5..9).map(|more| rounded(more - leading)).find(|&short| short as f32 == narrow).unwrap_or(wide)
}
