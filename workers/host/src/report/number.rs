//! One number, as the languages that people train in print it.

/// How PyTorch, TensorFlow, JAX, NumPy and Julia name what holds a number, less any bit width.
const HOLDERS: [&str; 6] = ["tensor", "array", "float", "bfloat", "int", "uint"];

pub fn parse(word: &str) -> Option<f64> {
    word.parse().ok().or_else(|| {
        let word = word.to_lowercase().replace('−', "-");
        spelled(held(&word).unwrap_or(&word).trim_start_matches('[').trim_end_matches(']').trim())
    })
}

/// The `0.31` of `np.float64(0.31)` or `tensor(0.31, device='cuda:0')`.
fn held(word: &str) -> Option<&str> {
    let (holder, arguments) = word.strip_suffix(')')?.split_once('(')?;
    let holder = holder.rsplit('.').next()?.trim_end_matches(|c: char| c.is_ascii_digit());
    let mut arguments = arguments.split(',');
    let number = arguments.next()?;
    let alone = arguments.next().is_none_or(|next| next.contains('='));
    (HOLDERS.contains(&holder) && alone).then_some(number)
}

fn spelled(word: &str) -> Option<f64> {
    let sign = if word.starts_with('-') { -1.0 } else { 1.0 };
    match word.strip_prefix(['-', '+']).unwrap_or(word) {
        // R's missing value, and Julia's narrow floats.
        "na" | "nan16" | "nan32" => Some(f64::NAN),
        "inf16" | "inf32" | "∞" => Some(sign * f64::INFINITY),
        // C may add a payload.
        nan if nan.starts_with("nan(") && nan.ends_with(')') => Some(f64::NAN),
        // Julia's Float32 and Fortran's doubles have their own letters for the exponent.
        _ => word.parse().or_else(|_| word.replace(['f', 'd'], "e").parse()).ok(),
    }
}
