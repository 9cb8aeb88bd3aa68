//! A covariance matrix and its Cholesky factor, which does the work of an eigendecomposition (Krause et
//! al., 2016).

/// Axes are correlated only within blocks of this many, so that a wide space costs no more per axis.
pub(super) const BLOCK: usize = 32;

/// Both are lower triangles. A row runs from the start of its block to the diagonal.
#[derive(Clone)]
pub(super) struct Covariance {
    rows: Vec<Vec<f64>>,
    factor: Vec<Vec<f64>>,
}

fn block_start(row: usize) -> usize {
    row - row % BLOCK
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Covariance {
    pub fn identity(size: usize) -> Self {
        let row = |row: usize| (block_start(row)..=row).map(|column| f64::from(column == row)).collect();
        let rows: Vec<_> = (0..size).map(row).collect();
        Self { factor: rows.clone(), rows }
    }

    pub fn variance(&self, axis: usize) -> f64 {
        self.rows[axis][axis % BLOCK]
    }

    /// Keeps a part of the matrix and adds each step's weighted outer product. `least` is then given
    /// each axis and its variance, and may raise that.
    pub fn update(&mut self, kept: f64, steps: &[(&[f64], f64)], mut least: impl FnMut(usize, f64) -> f64) {
        for (row, entries) in self.rows.iter_mut().enumerate() {
            for (entry, column) in entries.iter_mut().zip(block_start(row)..) {
                let added: f64 = steps.iter().map(|(step, weight)| weight * step[row] * step[column]).sum();
                *entry = kept * *entry + added;
            }
            entries[row % BLOCK] = least(row, entries[row % BLOCK]);
        }
        self.factorize();
    }

    fn factorize(&mut self) {
        for (row, entries) in self.rows.iter().enumerate() {
            let (above, rest) = self.factor.split_at_mut(row);
            let (own, last) = (&mut rest[0], row % BLOCK);
            for (column, other) in above[block_start(row)..].iter().enumerate() {
                own[column] = (entries[column] - dot(&own[..column], other)) / other[column];
            }
            // Rounding can leave a nearly singular matrix just short of positive.
            own[last] = (entries[last] - dot(&own[..last], own)).max(1e-14 * entries[last]).sqrt();
        }
    }

    /// Gives independent standard normal numbers this covariance.
    pub fn colour(&self, white: &[f64]) -> Vec<f64> {
        self.factor.iter().enumerate().map(|(row, factor)| dot(factor, &white[block_start(row)..])).collect()
    }

    /// Undoes [`Self::colour`].
    pub fn whiten(&self, step: &[f64]) -> Vec<f64> {
        let mut white = Vec::with_capacity(step.len());
        for (row, factor) in self.factor.iter().enumerate() {
            white.push((step[row] - dot(factor, &white[block_start(row)..])) / factor[row % BLOCK]);
        }
        white
    }
}
