//! Keeping a bounded part of what a process prints.

use std::collections::VecDeque;

use anstream::adapter::strip_str;

use crate::report;

const OUTPUT_BYTES: usize = 8 << 20;
const START_BYTES: usize = OUTPUT_BYTES / 2;
/// Leaves room for the note on what was cut.
const END_BYTES: usize = OUTPUT_BYTES - START_BYTES - 128;
pub const TAIL_BYTES: usize = 64 << 10;
const ERROR_LINE_CHARS: usize = 500;

/// What R, Rust, Node and Go print after the error itself.
const CLOSING_WORDS: [&str; 5] =
    ["Execution halted", "Calls: ", "note: run with `RUST_BACKTRACE", "Node.js v", "exit status "];

/// The last bytes of a stream.
pub struct Tail {
    bytes: VecDeque<u8>,
    limit: usize,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self { bytes: VecDeque::new(), limit }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let bytes = &bytes[bytes.len().saturating_sub(self.limit)..];
        self.bytes.drain(..(self.bytes.len() + bytes.len()).saturating_sub(self.limit));
        self.bytes.extend(bytes);
    }

    /// At most the limit, although each stray byte becomes a longer replacement character.
    pub fn text(&self) -> String {
        let bytes: Vec<u8> = self.bytes.iter().copied().skip_while(|byte| continues(*byte)).collect();
        let text = String::from_utf8_lossy(&bytes);
        text[text.ceil_char_boundary(text.len().saturating_sub(self.limit))..].to_owned()
    }

    /// Stack frames are indented, so the last line that is not is most often the error.
    pub fn last_error_line(&self) -> Option<String> {
        let lines: Vec<String> = (self.text().rsplit(['\n', '\r']))
            .map(|line| strip_str(line).to_string())
            .filter(|line| !line.trim().is_empty() && !report::starts_line(line))
            .collect();
        let is_error = |line: &&String| {
            !line.starts_with(char::is_whitespace)
                && !CLOSING_WORDS.iter().any(|words| line.starts_with(words))
        };
        let line = lines.iter().find(is_error).or(lines.first())?;
        Some(line.trim().chars().take(ERROR_LINE_CHARS).collect())
    }
}

/// The start and the end of a stream.
pub struct Output {
    start: Vec<u8>,
    end: Tail,
    total: u64,
}

impl Output {
    pub fn new() -> Self {
        Self { start: Vec::new(), end: Tail::new(END_BYTES), total: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (start, end) = bytes.split_at(bytes.len().min(START_BYTES - self.start.len()));
        self.start.extend(start);
        self.end.push(end);
        self.total += bytes.len() as u64;
    }

    pub fn into_bytes(self) -> Vec<u8> {
        let Self { mut start, end: Tail { bytes: mut end, .. }, total } = self;
        if total > (start.len() + end.len()) as u64 {
            // Text stays valid UTF-8: neither cut goes through a character.
            if let Some(broken) = str::from_utf8(&start).err().filter(|cause| cause.error_len().is_none()) {
                start.truncate(broken.valid_up_to());
            }
            end.drain(..end.iter().take(3).take_while(|byte| continues(**byte)).count());
            let cut = total - (start.len() + end.len()) as u64;
            start.extend(format!("\n[{cut} bytes of output are left out here]\n").bytes());
        }
        start.extend(end);
        start
    }
}

/// Whether the byte is in the middle of a UTF-8 character.
fn continues(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}
