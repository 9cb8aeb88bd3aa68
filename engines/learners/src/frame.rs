//! The numbers that pass between operators.

use std::ops::Range;

/// A row-major matrix, at least one column wide. A gap is NaN.
#[derive(Clone, Debug)]
pub struct Frame {
    pub width: usize,
    pub values: Vec<f32>,
}

impl Frame {
    pub fn repeat(row: &[f32], rows: usize) -> Self {
        Self { width: row.len(), values: row.repeat(rows) }
    }

    pub fn from_columns(columns: &[Vec<f32>], rows: usize) -> Self {
        let mut values = Vec::with_capacity(rows * columns.len());
        for row in 0..rows {
            values.extend(columns.iter().map(|column| column[row]));
        }
        Self { width: columns.len(), values }
    }

    /// The weighted sum of frames of one shape.
    pub fn blend(parts: &[(&Self, f32)]) -> Self {
        let mut sum = Self { width: parts[0].0.width, values: vec![0.0; parts[0].0.values.len()] };
        parts.iter().for_each(|(part, weight)| sum.add(part, *weight));
        sum
    }

    pub fn columns(&self) -> Vec<Vec<f32>> {
        let mut columns: Vec<_> = (0..self.width).map(|_| Vec::with_capacity(self.len())).collect();
        for row in self.rows() {
            columns.iter_mut().zip(row).for_each(|(column, value)| column.push(*value));
        }
        columns
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.width)
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self { width: self.width, values: self.values[rows.start * self.width..rows.end * self.width].into() }
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        let mut values = Vec::with_capacity(rows.len() * self.width);
        for &row in rows {
            values.extend_from_slice(&self.values[row as usize * self.width..][..self.width]);
        }
        Self { width: self.width, values }
    }

    pub fn add(&mut self, other: &Self, weight: f32) {
        for (sum, value) in self.values.iter_mut().zip(&other.values) {
            *sum += weight * value;
        }
    }
}

/// The values at the given rows.
pub fn gather<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}
