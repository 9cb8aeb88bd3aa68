//! A command's stdout and stderr on their way to whoever polls.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use graven_domain::metric::Segment;
use graven_values::Result;
use parking_lot::{Condvar, Mutex};

use super::Polled;
use crate::group::Pipes;
use crate::output::{Output, TAIL_BYTES, Tail};
use crate::pipe::{self, Incoming};
use crate::report::{Lines, Reports};

/// How often a full inbox is looked at again.
const FULL_PAUSE: Duration = Duration::from_millis(2);

/// What the supervisor shares with the poller.
pub struct Inbox {
    news: Mutex<News>,
    arrived: Condvar,
    tail: Mutex<Tail>,
}

#[derive(Default)]
struct News {
    reports: Reports,
    over: bool,
}

impl News {
    fn is_empty(&self) -> bool {
        !self.over && self.reports.points.is_empty()
    }
}

impl Inbox {
    pub fn new() -> Self {
        Self { news: Mutex::default(), arrived: Condvar::new(), tail: Mutex::new(Tail::new(TAIL_BYTES)) }
    }

    pub fn fetch(&self, wait: Duration) -> Polled {
        let mut news = self.news.lock();
        self.arrived.wait_while_for(&mut news, |news| news.is_empty(), wait);
        Polled { segments: news.reports.points.take(), over: news.over }
    }

    pub fn tail(&self) -> String {
        self.tail.lock().text()
    }

    fn post(&self, change: impl FnOnce(&mut News)) {
        let mut news = self.news.lock();
        change(&mut news);
        if !news.is_empty() {
            self.arrived.notify_one();
        }
    }
}

pub struct Streams {
    /// Stdout, then stderr. Each has its own lines, so that neither can break into the other's.
    streams: [(Incoming, Lines); 2],
    inbox: Arc<Inbox>,
    output: Output,
    errors: Tail,
}

pub struct Printed {
    pub segments: Vec<Segment>,
    pub output: Vec<u8>,
    pub last_error_line: Option<String>,
    pub unread: crate::Unread,
}

impl Streams {
    const STDERR: usize = 1;

    pub fn new(pipes: Pipes, inbox: Arc<Inbox>) -> Result<Self> {
        let pipes = [Incoming::new(pipes.stdout)?, Incoming::new(pipes.stderr)?];
        let streams = pipes.map(|pipe| (pipe, Lines::default()));
        Ok(Self { streams, inbox, output: Output::new(), errors: Tail::new(TAIL_BYTES) })
    }

    /// Waits for output or for one of `others`, and reads the output if the poller has room for it.
    pub fn follow(&mut self, others: [BorrowedFd; 2], at_most: Duration) {
        let others = others.map(Some);
        if self.inbox.news.lock().reports.points.is_full() {
            return pipe::wait(&others, None, at_most.min(FULL_PAUSE));
        }
        pipe::wait(&[self.fds(), others].concat(), None, at_most);
        self.read();
    }

    /// Waits for output and reads it. Says whether more may come.
    pub fn pump(&mut self, at_most: Duration) -> bool {
        pipe::wait(&self.fds(), None, at_most);
        self.read();
        self.is_open()
    }

    /// Reads all that has been printed so far.
    pub fn drain(&mut self) {
        let reads = self.streams.iter().map(|(pipe, _)| pipe.reads_to_drain()).max();
        for _ in 0..reads.unwrap_or(0) {
            self.read();
        }
    }

    pub fn is_open(&self) -> bool {
        self.fds().iter().any(Option::is_some)
    }

    pub fn announce_end(&self) {
        self.inbox.post(|news| news.over = true);
    }

    pub fn close(mut self) -> Printed {
        self.drain();
        let reports = &mut self.inbox.news.lock().reports;
        for (_, lines) in &mut self.streams {
            lines.close(|line| reports.read(line));
        }
        Printed {
            segments: reports.points.take(),
            output: self.output.into_bytes(),
            last_error_line: self.errors.last_error_line(),
            unread: std::mem::take(&mut reports.unread),
        }
    }

    fn fds(&self) -> [Option<BorrowedFd<'_>>; 2] {
        self.streams.each_ref().map(|(pipe, _)| pipe.fd())
    }

    fn read(&mut self) {
        for (index, (pipe, lines)) in self.streams.iter_mut().enumerate() {
            let bytes = pipe.read();
            if bytes.is_empty() {
                continue;
            }
            self.output.push(bytes);
            self.inbox.tail.lock().push(bytes);
            if index == Self::STDERR {
                self.errors.push(bytes);
            }
            self.inbox.post(|news| lines.push(bytes, |line| news.reports.read(line)));
        }
    }
}
