//! Bends losses towards a normal distribution, as HEBO does (Cowen-Rivers et al., 2022), so that a few
//! disasters do not hide the differences among good trials. The bend is a Box-Cox transform, fitted
//! along with the kernel (Snelson et al., 2003).

pub(super) struct Warped {
    /// With mean 0 and variance 1.
    pub values: Vec<f64>,
    /// The sum of the logs of the transform's slopes, which makes likelihoods comparable.
    pub log_slope: f64,
}

/// `losses` are 0 or more, and not all equal. A power of 1 changes nothing, and one of 0 takes logs.
pub(super) fn warp(losses: &[f64], power: f64, log_offset: f64) -> Warped {
    let (count, offset) = (losses.len() as f64, log_offset.exp());
    let mut values: Vec<_> = losses.iter().map(|loss| (loss + offset).ln()).collect();
    let log_slope = (power - 1.0) * values.iter().sum::<f64>();
    if power != 0.0 {
        values.iter_mut().for_each(|log| *log = (power * *log).exp_m1() / power);
    }
    let mean = values.iter().sum::<f64>() / count;
    let spread = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
    values.iter_mut().for_each(|value| *value = (*value - mean) / spread);
    Warped { values, log_slope: log_slope - count * spread.ln() }
}
