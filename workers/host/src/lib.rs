//! Running a user's command on this machine: its code ([`Checkout`]), its share of CPUs and GPUs
//! ([`Allocator`]), its processes, output and reports ([`Process`]), and a program that answers in
//! JSON lines ([`Coprocess`]). Everything blocks. Nothing here knows a client, a log or a server.

mod checkout;
mod coprocess;
mod group;
mod members;
mod output;
mod own_meter;
mod pipe;
mod process;
mod program;
mod report;
mod slot;

pub use checkout::{Checkout, Survey, git_state};
pub use coprocess::Coprocess;
pub use own_meter::OwnMeter;
pub use process::{Ended, Launch, Polled, Process};
pub use report::Unread;
pub use slot::{Allocator, Slot};
