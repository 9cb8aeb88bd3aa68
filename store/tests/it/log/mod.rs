//! The log's contract. Each test in `contract!` runs on both back ends.

/// Makes a test on each back end of each function that takes a `&Site`.
macro_rules! contract {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[test] fn $test() { super::$test(&$crate::log::site::Site::sqlite()) })*
        }
        mod postgres {
            $(#[test] fn $test() { super::$test(&$crate::log::site::Site::postgres()) })*
        }
    };
}

mod account;
mod appending;
mod connecting;
mod notes;
mod processes;
mod reading;
mod site;
mod states;
mod tampering;
mod upcasting;
