//! What can happen in graven, and the rules for it: an aggregate for each feature, which turns a
//! command into events. There is no I/O, clock or randomness here.

mod codec;
mod decide;
mod record;

pub use codec::Payload;
pub use decide::Decide;
pub use record::{Position, Record};
