//! What acts over time. Runners use the client alone, so they work against a home or a server.

pub mod batch;
pub mod fit;
pub mod market;
pub mod pipeline;
pub mod predict;
pub mod script;
pub mod tune;
pub mod webhook;

mod execution;
mod reports;
mod scratch;
mod source;
mod stop;
mod watch;

pub use stop::Stop;
