//! The little linear algebra that a Gaussian process needs.

/// Sums in lanes, which lets the compiler use vector instructions without changing the result.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<4>(), b[..length].as_chunks::<4>());
    let mut lanes = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        lanes = std::array::from_fn(|lane| lanes[lane] + a[lane] * b[lane]);
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]) + rest
}

pub(super) fn add_scaled(to: &mut [f64], scale: f64, from: &[f64]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to += scale * from);
}

/// The inverse of the Cholesky factor of a covariance matrix K, so that K⁻¹ = WᵀW. It is lower
/// triangular, and grows by a row at a time.
#[derive(Default)]
pub(super) struct Whitener {
    rows: Vec<Vec<f64>>,
}

impl Whitener {
    /// Adds a point, given its covariance with the earlier ones. The variance that they leave
    /// unexplained is at least its noise, whatever rounding says.
    pub fn push(&mut self, covariances: &[f64], variance: f64, noise: f64) {
        let explained = self.whiten(covariances);
        let scale = ((variance - dot(&explained, &explained)).max(0.0) + noise).sqrt().recip();
        let mut row = self.unwhiten(&explained);
        row.iter_mut().for_each(|entry| *entry *= -scale);
        row.push(scale);
        self.rows.push(row);
    }

    /// W v
    pub fn whiten(&self, vector: &[f64]) -> Vec<f64> {
        self.rows.iter().map(|row| dot(row, vector)).collect()
    }

    /// Wᵀ v
    pub fn unwhiten(&self, vector: &[f64]) -> Vec<f64> {
        self.combine(0, self.rows.len(), |row| vector[row])
    }

    /// A row of K⁻¹, up to and with the diagonal.
    pub fn inverse_row(&self, index: usize) -> Vec<f64> {
        self.combine(index, index + 1, |row| self.rows[row][index])
    }

    /// Half the log of K's determinant.
    pub fn log_volume(&self) -> f64 {
        -self.rows.iter().enumerate().map(|(index, row)| row[index].ln()).sum::<f64>()
    }

    /// The first `length` entries of a weighted sum of the rows from `first` on.
    fn combine(&self, first: usize, length: usize, weight: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut sum = Vec::with_capacity(length + 1);
        sum.resize(length, 0.0);
        for (index, row) in self.rows.iter().enumerate().skip(first) {
            add_scaled(&mut sum, weight(index), row);
        }
        sum
    }
}
