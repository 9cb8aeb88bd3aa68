//! What can happen in graven, and the rules for it: an aggregate for each feature, which turns a
//! command into events. There is no I/O, clock or randomness here.

pub mod access;
pub mod dataset;
pub mod declaration;
pub mod erasure;
pub mod filter;
pub mod gate;
pub mod job;
pub mod market;
pub mod metric;
pub mod model;
pub mod origin;
pub mod pack;
pub mod pipeline;
pub mod prediction;
pub mod protection;
pub mod prune;
pub mod reference;
pub mod run;
pub mod signing;
pub mod space;
pub mod story;
pub mod study;
pub mod webhook;

mod codec;
mod decide;
mod event;
mod record;

pub use codec::Payload;
pub use decide::Decide;
pub use event::Event;
pub use record::{Position, Record};
