//! A command and all that it starts, as one process group that cannot outlive graven.
//!
//! A watchdog founds the group and the command joins it, so the command is never unwatched. Some
//! commands, such as `timeout`, go on to found a group under their own id, which counts too. Both
//! processes are reaped only after the last signal, so until then neither id can be reused.

use std::io::{self, PipeReader, Write};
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

/// Its input names the command, and closes when graven dies, in whatever way. Nothing holds the
/// command's id after that, so it is signalled only once and at once.
const WATCHDOG: &str = r#"trap '' HUP INT QUIT TERM; read -r command && read -r _
    [ -n "$command" ] && kill -s KILL -- "-$command"; kill -s TERM 0; sleep 2; kill -s KILL 0"#;

pub struct Group {
    /// The watchdog's and the command's.
    ids: [Pid; 2],
    /// The same two, until the group is ended.
    children: Option<[Child; 2]>,
    /// Closes when the command exits.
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

/// Of the command and the descendants that it waited for.
pub struct Reaped {
    pub exit: Exit,
    pub lifetime: Duration,
    pub usage: ResourceUsage,
}

impl Group {
    pub fn spawn(command: &mut Command) -> Result<(Self, Pipes)> {
        let (exit, running) = io::pipe().or_fail(Code::Unavailable, "cannot make a pipe")?;
        let started = Instant::now();
        let [watchdog, mut child] = spawn_watched(command)?;
        let id = Pid::from_child(&child);
        let pipes =
            Pipes { stdin: child.stdin.take(), stdout: child.stdout.take(), stderr: child.stderr.take() };
        let ids = [Pid::from_child(&watchdog), id];
        let mut group = Self { ids, children: Some([watchdog, child]), exit, waiter: None, started };
        let waiter = thread::Builder::new().name("graven-exit".into()).spawn(move || {
            let _running = running;
            let _ = retry_on_intr(|| waitid(WaitId::Pid(id), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
            Instant::now()
        });
        group.waiter = Some(waiter.or_fail(Code::Unavailable, "cannot start a thread")?);
        Ok((group, pipes))
    }

    pub fn command_id(&self) -> i32 {
        self.ids[1].as_raw_pid()
    }

    pub fn started(&self) -> Instant {
        self.started
    }

    /// Becomes readable when the command has exited.
    pub fn exit_fd(&self) -> BorrowedFd<'_> {
        self.exit.as_fd()
    }

    pub fn has_exited(&self) -> bool {
        pipe::is_closed(&self.exit)
    }

    /// The living processes that the command has started, where the system tells.
    pub fn followers(&self) -> Option<Vec<Member>> {
        members::followers(&self.ids.map(Pid::as_raw_pid))
    }

    /// Asks everyone to go, then kills those who stay. A process that prints on its way out must not
    /// block, so `pause` reads the output for up to the time given, and says whether it is still open.
    pub fn end(&mut self, mut pause: impl FnMut(Duration) -> bool) -> Result<Reaped> {
        let [mut watchdog, command] =
            self.children.take().ok_or_else(|| Error::internal("a process group was ended twice"))?;
        self.signal(Signal::TERM);
        self.signal(Signal::CONT);
        self.wait_until_empty(&mut pause);
        self.signal(Signal::KILL);
        // It may have joined yet another group.
        let _ = kill_process(self.ids[1], Signal::KILL);
        let exited = self.waiter.take().and_then(|waiter| waiter.join().ok()).unwrap_or_else(Instant::now);
        // Memory, a GPU's too, comes free only when the killed are gone.
        self.wait_until_empty(&mut pause);
        let _ = watchdog.wait();
        let reaped = command.wait4().or_fail(Code::Internal, "cannot learn how the command ended")?;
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
        for id in self.ids {
            // It fails only if there is nobody whom we may signal.
            let _ = kill_process_group(id, signal);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.children.is_some() {
            let _ = self.end(|time| {
                thread::sleep(time);
                false
            });
        }
    }
}

/// The watchdog and the command.
fn spawn_watched(command: &mut Command) -> Result<[Child; 2]> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", WATCHDOG, "graven-watchdog"]).env_clear().current_dir("/").process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut watchdog =
        shell.spawn().or_fail(Code::Unavailable, "cannot start /bin/sh to watch the command")?;
    match command.process_group(watchdog.id().cast_signed()).spawn() {
        Ok(child) => {
            let line = format!("{}\n", child.id());
            let _ = watchdog.stdin.as_mut().map(|input| input.write_all(line.as_bytes()));
            Ok([watchdog, child])
        }
        Err(cause) => {
            let _ = watchdog.kill().and_then(|()| watchdog.wait());
            Err(program::cannot_start(command, &cause))
        }
    }
}

fn exit_of(status: ExitStatus) -> Exit {
    status.code().map_or_else(|| Exit::Signal(status.signal().unwrap_or_default()), Exit::Status)
}
