//! The user's wish to stop, which long work checks between its pieces.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use graven_values::{Code, Error, Result};

#[derive(Clone, Default)]
pub struct Stop(pub Arc<AtomicBool>);

impl Stop {
    pub fn ask(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn wanted(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        if self.wanted() { Err(Error::new(Code::Interrupted, "interrupted")) } else { Ok(()) }
    }
}
