//! The `graven` program, as users run it.

mod api;
mod audit;
mod errors;
mod fit;
mod home;
mod manual;
mod server;
mod serving;
