//! Statistical specifications of data, and the search among them.
