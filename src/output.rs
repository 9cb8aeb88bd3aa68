//! Results go to stdout, as text or as one JSON value. Notes, progress and errors go to stderr.

use std::io::{self, ErrorKind, IsTerminal, Write};

use graven_values::{Code, Error, OrFail, Result};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::json;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::commands::Answer;
use crate::text::printable;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn show<T: Serialize + ?Sized>(self, value: &T, text: impl FnOnce(&T) -> String) -> Result<Answer> {
        let shown = match self.json {
            true => serde_json::to_string(value).or_fail(Code::Internal, "cannot write JSON")?,
            false => text(value),
        };
        written(writeln!(io::stdout(), "{shown}")).map(|()| Answer::Yes)
    }

    pub fn failure(self, error: &Error) {
        if self.json {
            let _ = writeln!(io::stdout(), "{}", json!({"error": error}));
            return;
        }
        let _ = writeln!(io::stderr(), "error: {}", printable(&error.message));
        if let Some(hint) = &error.hint {
            let _ = writeln!(io::stderr(), "hint: {}", printable(hint));
        }
    }
}

/// A reader that has seen enough, as `head` does, is no failure.
pub fn written(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.or_fail(Code::Unavailable, "cannot write the output"),
    }
}

/// A program's output goes to a pipe as it was, and to a terminal as plain text.
pub fn as_printed(output: &str) -> String {
    if io::stdout().is_terminal() {
        printable(&output.replace("\r\n", "\n").replace('\r', "\n"))
    } else {
        output.to_owned()
    }
}

pub fn note(text: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", printable(text.as_ref()));
}

/// Drawn only on a terminal, and cleared when dropped.
pub fn progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {elapsed:>3} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(length).with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
    bar.enable_steady_tick(std::time::Duration::from_millis(200));
    bar
}

/// `GRAVEN_LOG=debug` shows more than warnings, but only graven's: a library's trace may hold secrets.
pub fn start_tracing() {
    let level =
        std::env::var("GRAVEN_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(tracing::Level::WARN);
    let wanted = Targets::new().with_target("graven", level).with_default(level.min(tracing::Level::WARN));
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(io::stderr);
    let _ = tracing_subscriber::registry().with(lines).with(wanted).try_init();
}
