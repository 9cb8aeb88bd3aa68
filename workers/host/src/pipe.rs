//! Reading from and waiting on a child's pipes, without ever being held up by one of them.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use graven_values::{Code, OrFail, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{ioctl_fionbio, ioctl_fionread};

const CHUNK_BYTES: usize = 64 << 10;

/// The reading end of a pipe. It closes when the last writer has.
pub struct Incoming {
    file: Option<File>,
    chunk: Vec<u8>,
}

impl Incoming {
    pub fn new(pipe: Option<impl Into<OwnedFd>>) -> Result<Self> {
        Ok(Self { file: nonblocking(pipe)?, chunk: vec![0; CHUNK_BYTES] })
    }

    pub fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.file.as_ref().map(File::as_fd)
    }

    /// Some of what is waiting, which may be nothing.
    pub fn read(&mut self) -> &[u8] {
        match self.file.as_mut().map(|file| file.read(&mut self.chunk)) {
            Some(Ok(count @ 1..)) => return &self.chunk[..count],
            Some(Err(cause)) if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            _ => self.file = None,
        }
        &[]
    }

    /// How many reads take in all that is waiting now and see whether the pipe has closed. Reading
    /// until it is empty might never end.
    pub fn reads_to_drain(&self) -> u64 {
        let waiting = self.fd().and_then(|fd| ioctl_fionread(fd).ok()).unwrap_or(0);
        waiting.div_ceil(CHUNK_BYTES as u64) + 1
    }
}

pub fn nonblocking(pipe: Option<impl Into<OwnedFd>>) -> Result<Option<File>> {
    let file = pipe.map(|pipe| File::from(pipe.into()));
    if let Some(file) = &file {
        ioctl_fionbio(file, true).or_fail(Code::Unavailable, "cannot set up a pipe")?;
    }
    Ok(file)
}

/// Returns when a pipe is ready or closed, after `at_most`, or sooner if a signal arrives.
pub fn wait(readable: &[Option<BorrowedFd>], writable: Option<BorrowedFd>, at_most: Duration) {
    let readable = readable.iter().flatten().map(|fd| PollFd::new(fd, PollFlags::IN));
    let mut fds: Vec<_> = readable.chain(writable.iter().map(|fd| PollFd::new(fd, PollFlags::OUT))).collect();
    let _ = poll(&mut fds, Timespec::try_from(at_most).ok().as_ref());
}

/// Of a pipe that is never written to, and whose closing is the message.
pub fn is_closed(pipe: impl AsFd) -> bool {
    poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
}
