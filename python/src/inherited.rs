//! Values that belong to one process.

use std::ops::Deref;

use graven_values::{Error, Result};

/// A forked child has none of its parent's threads, so it must never drop what waits for them.
pub struct ProcessOwned<T> {
    value: Option<T>,
    process: u32,
}

impl<T> From<T> for ProcessOwned<T> {
    fn from(value: T) -> Self {
        Self { value: Some(value), process: std::process::id() }
    }
}

impl<T> ProcessOwned<T> {
    pub fn here(&self, what: &str) -> Result<&T> {
        if self.process != std::process::id() {
            return Err(Error::conflict(format!("{what} can be used only in the process that began it")));
        }
        Ok(self)
    }
}

impl<T> Deref for ProcessOwned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("only dropping takes the value")
    }
}

impl<T> Drop for ProcessOwned<T> {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(self.value.take());
        }
    }
}
