//! How often one class was the label, the prediction, or both.

#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub actual: f64,
    pub predicted: f64,
    pub right: f64,
}

/// A share of no rows is NaN.
impl Tally {
    /// One for each class. A row is its label and its prediction.
    pub fn count(classes: usize, rows: impl Iterator<Item = (usize, usize)>) -> Vec<Self> {
        let mut tallies = vec![Self::default(); classes];
        for (actual, predicted) in rows {
            tallies[actual].actual += 1.0;
            tallies[predicted].predicted += 1.0;
            tallies[actual].right += f64::from(predicted == actual);
        }
        tallies
    }

    pub fn occurs(&self) -> bool {
        self.actual + self.predicted > 0.0
    }

    pub fn precision(&self) -> f64 {
        self.right / self.predicted
    }

    pub fn recall(&self) -> f64 {
        self.right / self.actual
    }

    pub fn f1(&self) -> f64 {
        2.0 * self.right / (self.actual + self.predicted)
    }
}
