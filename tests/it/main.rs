//! The `graven` program, as users run it.

mod api;
mod audit;
mod collect;
mod crashes;
mod data;
mod diff;
mod errors;
mod fit;
mod formats;
mod histories;
mod home;
mod manual;
mod market;
mod past;
mod pipeline;
mod repository;
mod s3;
mod server;
mod serving;
mod spaces;
mod stock;
mod top;
mod trials;
mod tune;
mod workers;
mod working;
