//! The typed client. Every call is a GraphQL request, answered in this process or over HTTP, so a
//! command behaves the same against a home folder and a server. Every call blocks.

pub mod access;
pub mod audit;
pub mod collect;
pub mod dataset;
pub mod diff;
pub mod erase;
pub mod evidence;
pub mod folder;
pub mod journal;
pub mod market;
pub mod model;
pub mod past;
pub mod pipeline;
pub mod proof;
pub mod run;
pub mod space;
pub mod study;
pub mod trial;
pub mod webhook;

mod anchor;
mod attachment;
mod client;
mod embedded;
mod files;
mod http;
mod lease;
mod lock;
mod memory;
mod prediction;
mod story;
mod wire;

pub use client::{Client, Search};
pub use lease::{GIVEN_UP_WITHIN, Lease};
pub use lock::Lock;
