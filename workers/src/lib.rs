//! What acts over time. Runners use the client alone, so they work against a home or a server.

pub mod fit;
pub mod tune;

mod execution;
mod stop;

pub use stop::Stop;
