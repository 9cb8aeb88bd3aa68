//! Ranges of every kind and size, for property tests.

use graven_values::{Range, Value};
use proptest::prelude::*;

pub fn any_range() -> impl Strategy<Value = Range> {
    let size =
        || (1..1000, -12..12).prop_map(|(digits, power): (i32, i32)| f64::from(digits) * 10f64.powi(power));
    let ends = |a: f64, b: f64, log| Range::Float { min: a.min(b), max: a.max(b), log, step: None };
    prop_oneof![
        (size(), size(), any::<bool>()).prop_map(move |(a, b, log)| ends(if log { a } else { -a }, b, log)),
        (size(), 0..40, any::<bool>()).prop_map(move |(a, ulps, log)| ends(
            a,
            a + a * f64::from(ulps) * 2e-16,
            log
        )),
        (size(), -5.0..5.0, 0.0..30.0).prop_map(|(step, start, steps): (f64, f64, f64)| {
            Range::Float { min: step * start, max: step * (start + steps), log: false, step: Some(step) }
        }),
        (0..54u32, 0..54u32, 1..9i64).prop_map(|(a, b, step)| Range::Int {
            min: -(1i64 << a),
            max: 1 << b,
            log: false,
            step
        }),
        (1..9i64, 0..50u32).prop_map(|(min, power)| Range::Int {
            min,
            max: min << power,
            log: true,
            step: 1
        }),
        (1..6i64, any::<bool>()).prop_map(|(count, ordered)| Range::Choice {
            choices: (0..count).map(Value::Int).collect(),
            ordered
        }),
    ]
}
