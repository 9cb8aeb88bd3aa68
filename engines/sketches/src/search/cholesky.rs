//! The factor L of a kernel matrix K = LLᵀ, grown by a point at a time.

/// Sums in lanes, so that the compiler can use vector instructions.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let whole = a.len().min(b.len()) / 4 * 4;
    let mut sums = [0.0; 4];
    for (a, b) in a[..whole].chunks_exact(4).zip(b.chunks_exact(4)) {
        (0..4).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    a[whole..].iter().zip(&b[whole..]).map(|(a, b)| a * b).chain(sums).sum()
}

pub(super) fn subtract(from: &mut [f64], times: f64, vector: &[f64]) {
    from.iter_mut().zip(vector).for_each(|(entry, part)| *entry -= times * part);
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cholesky {
    pub rows: Vec<Vec<f64>>,
}

impl Cholesky {
    /// Adds a point, given its kernel with each earlier one and with itself. `noise` joins the diagonal.
    pub fn push(&mut self, earlier: Vec<f64>, own: f64, noise: f64) {
        let mut row = self.forward(earlier);
        row.push(((own - dot(&row, &row)).max(0.0) + noise).sqrt());
        self.rows.push(row);
    }

    /// L⁻¹ v
    pub fn forward(&self, mut vector: Vec<f64>) -> Vec<f64> {
        for (at, row) in self.rows.iter().enumerate() {
            vector[at] = (vector[at] - dot(&row[..at], &vector)) / row[at];
        }
        vector
    }

    /// L⁻ᵀ v
    pub fn backward(&self, mut vector: Vec<f64>) -> Vec<f64> {
        for (at, row) in self.rows.iter().enumerate().rev() {
            let solved = vector[at] / row[at];
            vector[at] = solved;
            subtract(&mut vector, solved, &row[..at]);
        }
        vector
    }
}
