//! The use cases, written once: each reads views, computes, and appends. Access is checked here.
//! Every call blocks.

pub mod serving;
pub mod webhook;

mod access;
mod audit;
mod backup;
mod branch;
mod collect;
mod dataset;
mod diff;
mod erase;
mod health;
mod history;
mod journal;
mod key_file;
mod lease;
mod market;
mod model;
mod open;
mod pack;
mod past;
mod pipeline;
mod prediction;
mod proof;
mod rewrite;
mod run;

mod session;
mod space;
mod story;
mod study;
mod verify;

pub use access::{Principal, Secret};
pub use audit::Tip;
pub use backup::{Backup, Copied};
pub use branch::{Committed, TempCommit};
pub use collect::Collected;
pub use diff::{Change, Diff, DiffOptions};
pub use erase::{Erased, ErasureTarget};
pub use graven_store::install_tls;
pub use health::Vitals;
pub use history::{Pruned, Retention};
pub use journal::Recorded;
pub use lease::LEASE;
pub use market::{Destination, Found, Publication, Published};
pub use open::{App, Storage};
pub use past::Moment;
pub use pipeline::{Driven, StepStart};
pub use proof::{PublicKey, Standing};
pub use run::RunEnd;
pub use session::{Session, WriteOptions, Written};
pub use space::SpaceEdit;
pub use study::{Blank, Combination, Follower, Next, Offer, Retraining, StudyEdit, Trial, TrialRequest};
pub use verify::Verified;
