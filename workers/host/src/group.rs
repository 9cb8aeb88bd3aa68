//! A command and all that it starts, as one process group that cannot outlive graven.
//!
//! The group's id is its leader's process id. The leader is reaped only after the last signal, so
//! until then the id cannot be given to anyone else.

use std::io::{self, PipeReader};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use graven_domain::job::Exit;
use graven_values::{Code, Error, OrFail, Result};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid};
use wait4::{ResourceUsage, Wait4};

use crate::members::{self, Member};
use crate::{pipe, program};

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Its input closes when graven dies, in whatever way. Being in the group, it needs no id to name it.
const WATCHDOG: &str = "trap '' HUP INT QUIT TERM; read -r _; kill -s TERM 0; sleep 2; kill -s KILL 0";

pub struct Group {
    id: Pid,
    /// Taken when the group is ended.
    leader: Option<Child>,
    watchdog: Option<Child>,
    /// Closes when the leader exits.
    exit: PipeReader,
    /// Returns the time of that.
    waiter: Option<JoinHandle<Instant>>,
    started: Instant,
}

pub struct Pipes {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
}

/// Of the leader and the descendants that it waited for.
pub struct Reaped {
    pub exit: Exit,
    pub lifetime: Duration,
    pub usage: ResourceUsage,
}

impl Group {
    pub fn spawn(command: &mut Command) -> Result<(Self, Pipes)> {
        let (exit, running) = io::pipe().or_fail(Code::Unavailable, "cannot make a pipe")?;
        let started = Instant::now();
        let spawned = command.process_group(0).spawn();
        let mut leader = spawned.map_err(|cause| program::cannot_start(command, &cause))?;
        let id = Pid::from_child(&leader);
        let pipes =
            Pipes { stdin: leader.stdin.take(), stdout: leader.stdout.take(), stderr: leader.stderr.take() };
        let mut group = Self { id, leader: Some(leader), watchdog: None, exit, waiter: None, started };
        let waiter = thread::Builder::new().name("graven-exit".into()).spawn(move || {
            let _running = running;
            let _ = retry_on_intr(|| waitid(WaitId::Pid(id), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
            Instant::now()
        });
        group.waiter = Some(waiter.or_fail(Code::Unavailable, "cannot start a thread")?);
        group.watchdog = match group.spawn_watchdog() {
            // Some systems let nobody join a group whose processes have all exited.
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied && group.is_gone() => None,
            spawned => Some(spawned.or_fail(Code::Unavailable, "cannot start /bin/sh to watch the command")?),
        };
        Ok((group, pipes))
    }

    fn spawn_watchdog(&self) -> io::Result<Child> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCHDOG, "graven-watchdog"]).env_clear().current_dir("/");
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        shell.process_group(self.id()).spawn()
    }

    fn is_gone(&self) -> bool {
        pipe::wait(&[Some(self.exit_fd())], None, LONGEST_PAUSE);
        self.has_exited()
    }

    pub fn id(&self) -> i32 {
        self.id.as_raw_pid()
    }

    pub fn started(&self) -> Instant {
        self.started
    }

    /// Becomes readable when the leader has exited.
    pub fn exit_fd(&self) -> BorrowedFd<'_> {
        self.exit.as_fd()
    }

    pub fn has_exited(&self) -> bool {
        pipe::is_closed(&self.exit)
    }

    /// The living processes that the leader has started, where the system tells.
    pub fn followers(&self) -> Option<Vec<Member>> {
        let watchdog = self.watchdog.as_ref().map_or(0, |watchdog| Pid::from_child(watchdog).as_raw_pid());
        members::living(self.id(), &[self.id(), watchdog])
    }

    /// Asks everyone to go, then kills those who stay. A process that prints on its way out must not
    /// block, so `pause` reads the output for up to the time given, and says whether it is still open.
    pub fn end(&mut self, mut pause: impl FnMut(Duration) -> bool) -> Result<Reaped> {
        let leader = self.leader.take().ok_or_else(|| Error::internal("a process group was ended twice"))?;
        self.signal(Signal::TERM);
        self.signal(Signal::CONT);
        self.wait_until_empty(&mut pause);
        self.signal(Signal::KILL);
        // The leader may have moved to another group.
        let _ = kill_process(self.id, Signal::KILL);
        if let Some(mut watchdog) = self.watchdog.take() {
            let _ = watchdog.wait();
        }
        let exited = self.waiter.take().and_then(|waiter| waiter.join().ok()).unwrap_or_else(Instant::now);
        // Memory, a GPU's too, comes free only when the killed are gone.
        self.wait_until_empty(&mut pause);
        let reaped = leader.wait4().or_fail(Code::Internal, "cannot learn how the command ended")?;
        Ok(Reaped { exit: exit_of(reaped.status), lifetime: exited - self.started, usage: reaped.rusage })
    }

    fn wait_until_empty(&self, pause: &mut impl FnMut(Duration) -> bool) {
        let since = Instant::now();
        let mut output_open = pause(Duration::ZERO);
        while since.elapsed() < GRACE {
            if self.has_exited() && self.followers().map_or(!output_open, |living| living.is_empty()) {
                return;
            }
            output_open = pause((since.elapsed() / 2).clamp(Duration::from_micros(200), LONGEST_PAUSE));
        }
    }

    fn signal(&self, signal: Signal) {
        // It fails only if nobody is left whom we may signal.
        let _ = kill_process_group(self.id, signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.leader.is_some() {
            let _ = self.end(|time| {
                thread::sleep(time);
                false
            });
        }
    }
}

fn exit_of(status: ExitStatus) -> Exit {
    status.code().map_or_else(|| Exit::Signal(status.signal().unwrap_or_default()), Exit::Status)
}
