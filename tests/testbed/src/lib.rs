//! Real services for tests and benchmarks, on loopback, which end with the process that started them.

mod bucket;
mod postgres;
mod s3;
mod watchdog;

pub use bucket::Bucket;
pub use postgres::Postgres;
pub use s3::S3;
