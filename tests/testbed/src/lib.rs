//! Real services for tests and benchmarks, on loopback, which end with the process that started them.

mod postgres;

pub use postgres::Postgres;
