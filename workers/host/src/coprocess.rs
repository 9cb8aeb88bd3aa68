//! A user's program that is asked, and answers, in JSON lines.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use graven_domain::job::Exit;
use graven_values::{Code, Error, OrFail, Result};
use memchr::memchr;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::group::Group;
use crate::output::Tail;
use crate::pipe::{self, Incoming};
use crate::program;
use crate::report::shorten;

const MAX_LINE_BYTES: usize = 16 << 20;
const STDERR_BYTES: usize = 2 << 10;
/// How often a wait looks at whether it is cancelled.
const PAUSE: Duration = Duration::from_millis(50);
/// The time that a program gets to exit by itself once a pipe to it has closed.
const FAREWELL: Duration = Duration::from_millis(300);

/// Dropping it closes the program's input, then ends it and all that it started.
pub struct Coprocess {
    name: String,
    group: Group,
    stdin: Option<File>,
    stdout: Incoming,
    stderr: Incoming,
    unsent: VecDeque<u8>,
    unread: Vec<u8>,
    /// This much of `unread` holds no newline.
    searched: usize,
    errors: Tail,
    /// After a failure, a late answer would be taken for the answer to the next question.
    failure: Option<Error>,
}

impl Coprocess {
    pub fn spawn(command: &[String], folder: &Path) -> Result<Self> {
        let (group, pipes) = Group::spawn(program::command(command, folder)?.stdin(Stdio::piped()))?;
        Ok(Self {
            name: shorten(&command.join(" ")),
            group,
            stdin: pipe::nonblocking(pipes.stdin)?,
            stdout: Incoming::new(pipes.stdout)?,
            stderr: Incoming::new(pipes.stderr)?,
            unsent: VecDeque::new(),
            unread: Vec::new(),
            searched: 0,
            errors: Tail::new(STDERR_BYTES),
            failure: None,
        })
    }

    /// Never waits: what the pipe has no room for goes out during [`Self::receive`].
    pub fn send(&mut self, message: &impl Serialize) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.unsent.extend(serde_json::to_vec(message).or_fail(Code::Internal, "cannot write JSON")?);
        self.unsent.push_back(b'\n');
        self.write();
        Ok(())
    }

    /// The next line that is not blank. After an error, every call gives that error.
    pub fn receive<T: DeserializeOwned>(&mut self, timeout: Duration, cancelled: &AtomicBool) -> Result<T> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let answer = self.next_line(timeout, cancelled).and_then(|line| {
            serde_json::from_slice(&line).map_err(|cause| {
                let line = shorten(String::from_utf8_lossy(&line).trim());
                let error =
                    self.fault(&format!("printed `{line}`, which is not the answer expected: {cause}"));
                error.hint("print one JSON value a line on stdout, and anything else on stderr")
            })
        });
        answer.inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn next_line(&mut self, timeout: Duration, cancelled: &AtomicBool) -> Result<Vec<u8>> {
        let since = Instant::now();
        let mut gone = false;
        loop {
            if let Some(line) = self.take_line(gone) {
                return Ok(line);
            } else if gone {
                return Err(self.departure());
            } else if cancelled.load(Ordering::Relaxed) {
                return Err(Error::new(Code::Interrupted, format!("stopped waiting for `{}`", self.name)));
            } else if self.unread.len() > MAX_LINE_BYTES {
                return Err(self.fault("printed a line of more than 16 MiB"));
            } else if since.elapsed() > timeout {
                let error = self.fault(&format!("did not answer within {timeout:?}"));
                return Err(error.hint("end each answer with a newline, and flush stdout"));
            }
            // Only a read that began after the exit can tell that nothing more is coming.
            let (exited, had) = (self.group.has_exited(), self.unread.len());
            self.exchange(PAUSE.min(timeout));
            gone = self.stdout.fd().is_none() || (exited && self.unread.len() == had);
        }
    }

    fn take_line(&mut self, gone: bool) -> Option<Vec<u8>> {
        self.unread.drain(..self.unread.len() - self.unread.trim_ascii_start().len());
        let newline = memchr(b'\n', &self.unread[self.searched..]).map(|at| self.searched + at);
        let end = newline.or((gone && !self.unread.is_empty()).then_some(self.unread.len()));
        self.searched = if end.is_some() { 0 } else { self.unread.len() };
        Some(self.unread.drain(..end?).collect())
    }

    /// Serves all three pipes, so that the program is never stuck on one while we wait on another.
    fn exchange(&mut self, at_most: Duration) {
        let stdin = self.stdin.as_ref().filter(|_| !self.unsent.is_empty()).map(File::as_fd);
        pipe::wait(&[self.stdout.fd(), self.stderr.fd(), Some(self.group.exit_fd())], stdin, at_most);
        self.write();
        self.unread.extend(self.stdout.read());
        self.errors.push(self.stderr.read());
    }

    fn write(&mut self) {
        while let Some(stdin) = self.stdin.as_mut().filter(|_| !self.unsent.is_empty()) {
            match stdin.write(self.unsent.as_slices().0) {
                Ok(count) => drop(self.unsent.drain(..count)),
                Err(cause) if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    return;
                }
                // It has stopped reading. Why shows when its answer is due.
                Err(_) => self.stdin = None,
            }
        }
        self.unsent.clear();
    }

    fn departure(&mut self) -> Error {
        let how = match self.end() {
            Ok(Exit::Status(status)) => format!("exited with status {status}"),
            Ok(Exit::Signal(signal)) => format!("was ended by signal {signal}"),
            Err(error) => return error,
        };
        self.fault(&format!("{how} before it answered"))
    }

    fn end(&mut self) -> Result<Exit> {
        let since = Instant::now();
        while !self.group.has_exited() && since.elapsed() < FAREWELL {
            self.stdin.take_if(|_| self.unsent.is_empty());
            self.exchange(PAUSE);
            self.unread.clear();
        }
        let reaped = self.group.end(|time| {
            pipe::wait(&[self.stdout.fd(), self.stderr.fd()], None, time);
            self.stdout.read();
            self.errors.push(self.stderr.read());
            self.stderr.fd().is_some()
        });
        reaped.map(|reaped| reaped.exit)
    }

    fn fault(&mut self, what: &str) -> Error {
        for _ in 0..self.stderr.reads_to_drain() {
            self.errors.push(self.stderr.read());
        }
        Error::invalid(match self.errors.text().trim() {
            "" => format!("`{}` {what}", self.name),
            errors => format!("`{}` {what}; its stderr ends:\n{errors}", self.name),
        })
    }
}

impl Drop for Coprocess {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
