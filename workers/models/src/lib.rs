//! Predicts with a model of any format, and makes one model of several.
