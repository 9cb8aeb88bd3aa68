//! What a model says about each row.

#[derive(Clone, Debug, PartialEq)]
pub enum Predictions {
    Values(Vec<f64>),
    Classes {
        classes: Vec<String>,
        /// Row-major: a probability for each class, for each row.
        probabilities: Vec<f64>,
    },
}

impl Predictions {
    pub fn rows(&self) -> usize {
        match self {
            Self::Values(values) => values.len(),
            Self::Classes { classes, probabilities } => probabilities.len() / classes.len(),
        }
    }

    /// The row's likeliest class, or `None` for a regression.
    pub fn label(&self, row: usize) -> Option<&str> {
        let Self::Classes { classes, probabilities } = self else { return None };
        Some(&classes[likeliest(&probabilities[row * classes.len()..][..classes.len()])])
    }
}

/// The first class wins a tie.
pub(crate) fn likeliest(probabilities: &[f64]) -> usize {
    (0..probabilities.len())
        .fold(0, |best, class| if probabilities[class] > probabilities[best] { class } else { best })
}
