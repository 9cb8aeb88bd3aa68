//! Read models: a module for each feature turns events into rows of one SQLite file, and answers
//! queries from them. The file can always be deleted and rebuilt from the log.

pub mod access;
pub mod audit;
pub mod dataset;
pub mod erasure;
pub mod history;
pub mod leaderboard;
pub mod market;
pub mod metric;
pub mod model;
pub mod pack;
pub mod pipeline;
pub mod prediction;
pub mod prune;
pub mod run;
pub mod space;
pub mod study;
pub mod webhook;

mod advance;
mod attachment;
mod db;
mod page;
mod pending;
mod replay;
mod search;
mod story;
mod views;

pub use db::{Db, Fault};
pub use page::{Page, Slice};
pub use replay::{Difference, Replay};
pub use search::Search;
pub use views::Views;
