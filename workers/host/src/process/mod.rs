//! One run of a user's command.

mod meter;
mod streams;
mod supervisor;

use std::ffi::OsString;
use std::io::{self, PipeWriter};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use graven_domain::job::{Exit, Usage};
use graven_domain::metric::Segment;
use graven_values::{Code, Error, OrFail, Result};

use self::meter::Meter;
use self::streams::{Inbox, Streams};
use self::supervisor::Supervisor;
use crate::group::Group;
use crate::{Slot, program};

#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// No shell reads it. A program with a `/` in its name is found from `folder`, any other on `PATH`.
    pub command: Vec<String>,
    pub folder: PathBuf,
    /// Changes to graven's own environment. `None` unsets.
    pub env: Vec<(String, Option<OsString>)>,
    pub time_limit: Option<Duration>,
}

#[derive(Debug)]
pub struct Polled {
    pub segments: Vec<Segment>,
    /// The command has exited or passed its time limit. [`Process::finish`] may still bring segments.
    pub over: bool,
}

#[derive(Debug)]
pub struct Ended {
    pub exit: Exit,
    /// A command may catch SIGTERM and exit with 0, so this counts before `exit` does.
    pub timed_out: bool,
    pub usage: Usage,
    /// Those not yet polled.
    pub segments: Vec<Segment>,
    /// Stdout and stderr together. Past 8 MiB, the start and the end.
    pub output: Vec<u8>,
    pub last_error_line: Option<String>,
    pub unread: crate::Unread,
}

/// Dropping it ends the command and all that it started.
pub struct Process {
    inbox: Arc<Inbox>,
    /// The supervisor, and a pipe whose closing tells it to end the group.
    running: Option<(JoinHandle<Result<Ended>>, PipeWriter)>,
}

impl Process {
    /// The slot's GPUs stay taken until the process is gone, even if the slot is dropped first.
    pub fn spawn(launch: Launch, slot: &Slot) -> Result<Self> {
        let mut command = program::command(&launch.command, &launch.folder)?;
        command.envs(slot.env());
        for (name, value) in &launch.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let (stop, go_on) = io::pipe().or_fail(Code::Unavailable, "cannot make a pipe")?;
        let (group, pipes) = Group::spawn(&mut command)?;
        let inbox = Arc::new(Inbox::new());
        let supervisor = Supervisor {
            deadline: launch.time_limit.and_then(|limit| group.started().checked_add(limit)),
            meter: Meter::new(&group, slot.gpus()),
            streams: Streams::new(pipes, inbox.clone())?,
            group,
            stop,
        };
        let thread = thread::Builder::new().name("graven-process".into()).spawn(|| supervisor.run());
        Ok(Self {
            inbox,
            running: Some((thread.or_fail(Code::Unavailable, "cannot start a thread")?, go_on)),
        })
    }

    /// Returns as soon as there are new reports or the command is over. A command that is tens of
    /// thousands of points ahead of its poller is made to wait.
    pub fn poll(&mut self, wait: Duration) -> Polled {
        self.inbox.fetch(wait)
    }

    /// The last 64 KiB of output.
    pub fn tail(&self) -> String {
        self.inbox.tail()
    }

    /// Ends the command if it is still running, and all that it started.
    pub fn finish(mut self) -> Result<Ended> {
        self.end().unwrap_or_else(|| Err(Error::internal("the thread that watched the command failed")))
    }

    fn end(&mut self) -> Option<Result<Ended>> {
        let (supervisor, go_on) = self.running.take()?;
        drop(go_on);
        supervisor.join().ok()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}
