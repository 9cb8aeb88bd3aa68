//! The Gaussian kernel exp(-|a-b|²) between sets of points, by matrix products.

use ndarray::{Array1, Array2, ArrayView2, Axis};

/// Squared distances, a row for each of `a`.
pub fn distances(a: ArrayView2<f32>, b: ArrayView2<f32>) -> Array2<f32> {
    let of_b = lengths(b);
    let mut products = Array2::zeros((a.nrows(), b.nrows()));
    ndarray::linalg::general_mat_mul(-2.0, &a, &b.t(), 0.0, &mut products);
    for (mut row, of_a) in products.rows_mut().into_iter().zip(lengths(a)) {
        row.zip_mut_with(&of_b, |product, of_b| *product += of_a + of_b);
    }
    products
}

fn lengths(points: ArrayView2<f32>) -> Array1<f32> {
    points.rows().into_iter().map(|point| point.dot(&point)).collect()
}

pub fn gram(a: ArrayView2<f32>, b: ArrayView2<f32>) -> Array2<f32> {
    distances(a, b).mapv_into(decay)
}

/// Leaves each NaN of `a` out of its point's distances.
pub fn gram_with_gaps(a: &Array2<f32>, b: ArrayView2<f32>) -> Array2<f32> {
    let gaps = a.mapv(|value| f32::from(value.is_nan()));
    let filled = a.mapv(|value| if value.is_nan() { 0.0 } else { value });
    (distances(filled.view(), b) - gaps.dot(&b.pow2().t())).mapv_into(decay)
}

/// exp(-x) to six digits, in a form that vectorises: a power of two times a Taylor polynomial.
/// It stops falling at x = 60, before products with it become slow subnormal numbers.
fn decay(x: f32) -> f32 {
    // Adding this leaves a whole number in the lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    let power = x.clamp(0.0, 60.0) * -std::f32::consts::LOG2_E;
    let rounded = power + ROUNDER;
    let rest = (power - (rounded - ROUNDER)) * std::f32::consts::LN_2;
    let terms = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let fraction = terms.iter().fold(1.0 / 720.0, |sum, term| sum * rest + term);
    fraction * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

/// Groups of rows as Gaussians, in the kernel's units. Their kernel mean has a closed form, which is
/// why a sketch can be weighted for a kernel that its owner never saw.
pub struct Blobs {
    pub means: Array2<f32>,
    pub variances: Array2<f32>,
    pub shares: Array1<f32>,
}

impl Blobs {
    /// For each group alone, the best weight of its mean: less than its share, by how far its rows scatter.
    pub fn faded_shares(&self) -> Array1<f32> {
        let widening = |variances: ndarray::ArrayView1<f32>| {
            variances.iter().map(|&variance| f64::from(1.0 + 2.0 * variance)).product::<f64>()
        };
        let groups = self.variances.rows().into_iter().zip(&self.shares);
        groups.map(|(variances, share)| share * widening(variances).sqrt().recip() as f32).collect()
    }

    /// The weights, none negative, that bring the means nearest to the kernel mean of all groups
    /// (Schölkopf and others, 1999), by coordinate descent.
    pub fn fitted_weights(&self) -> Array1<f32> {
        const SWEEPS: usize = 12;
        let mut weights = self.faded_shares();
        let wanted = self.reach().dot(&weights);
        let gram = gram(self.means.view(), self.means.view());
        for _ in 0..SWEEPS {
            for (at, row) in gram.rows().into_iter().enumerate() {
                weights[at] = (weights[at] + wanted[at] - row.dot(&weights)).max(0.0);
            }
        }
        weights
    }

    /// At each mean, each group's kernel mean as a part of its height at its own mean.
    fn reach(&self) -> Array2<f32> {
        let narrowing = self.variances.mapv(|variance| (1.0 + 2.0 * variance).recip());
        let pulled = &narrowing * &self.means;
        let own = (&pulled * &self.means).sum_axis(Axis(1));
        (self.means.pow2().dot(&narrowing.t()) - self.means.dot(&pulled.t()) * 2.0 + own).mapv_into(decay)
    }
}
