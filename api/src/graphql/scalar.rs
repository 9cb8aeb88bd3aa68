//! Scalars for what GraphQL's own cannot hold.

use async_graphql::scalar;
use graven_domain::Position;
use graven_values::{Error, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Long(pub i64);
scalar!(Long, "Long", "A 64-bit integer.");

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Real(pub graven_values::Real);
scalar!(Real, "Real", "A number, or one of the strings NaN, Infinity and -Infinity.");

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Time(pub Timestamp);
scalar!(Time, "Time", "An instant in RFC 3339 form, in UTC.");

impl Long {
    pub fn unsigned(self) -> Result<u64> {
        self.0.try_into().map_err(|_| Error::invalid(format!("{} is negative, and must not be", self.0)))
    }
}

impl From<u64> for Long {
    fn from(number: u64) -> Self {
        Self(number.try_into().unwrap_or(i64::MAX))
    }
}

impl From<Position> for Long {
    fn from(position: Position) -> Self {
        position.0.into()
    }
}
