//! The owner's and the user's side of the learnware market. Tables stay on this machine: what a
//! market gets is an exported model, a sketch, or a few metrics.

pub mod publish;
pub mod reuse;
pub mod search;

mod asking;
mod assess;
mod copy;
mod fetch;
mod islands;
mod points;
mod spec;
mod trial;

pub use asking::{tag_list, with_market_settings};
pub use fetch::fetch;
pub use spec::{Preview, Recipe, Spec, preview};
