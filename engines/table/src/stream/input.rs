//! A stream's bytes, and the file behind them if there is one.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use graven_values::{Code, OrFail, Result};

use crate::format::{Format, HEAD_BYTES};
use crate::{decode, limits};

pub struct Input {
    pub name: String,
    pub format: Format,
    pub is_gzip: bool,
    pub stored: Option<Stored>,
    /// From the first byte, still compressed.
    pub reader: Box<dyn Read + Send>,
}

/// A regular file, of which each reader has a place of its own.
#[derive(Clone)]
pub struct Stored {
    file: Arc<File>,
    offset: u64,
}

impl Read for Stored {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(buffer, self.offset).inspect(|&count| self.offset += count as u64)
    }
}

impl Stored {
    pub fn input(&self, name: &str) -> Result<Input> {
        Input::new(Box::new(self.clone()), Some(self.clone()), name)
    }

    pub fn handle(&self, name: &str) -> Result<File> {
        readable(self.file.try_clone(), name)
    }
}

impl Input {
    pub fn of_file(file: File, name: &str) -> Result<Self> {
        if readable(file.metadata(), name)?.is_file() {
            Stored { file: Arc::new(file), offset: 0 }.input(name)
        } else {
            Self::new(Box::new(file), None, name)
        }
    }

    pub fn new(mut reader: Box<dyn Read + Send>, stored: Option<Stored>, name: &str) -> Result<Self> {
        let mut head = Vec::new();
        readable(reader.by_ref().take(16 * HEAD_BYTES as u64).read_to_end(&mut head), name)?;
        let is_gzip = decode::is_gzip(&head);
        let mut plain = Vec::new();
        if is_gzip {
            let read = MultiGzDecoder::new(&head[..]).take(HEAD_BYTES as u64).read_to_end(&mut plain);
            read.map_err(|cause| decode::damaged_gzip(name, &cause))?;
        }
        let format = Format::of(if is_gzip { &plain } else { &head }, name)?;
        Ok(Self {
            name: name.to_owned(),
            format,
            is_gzip,
            stored,
            reader: Box::new(Cursor::new(head).chain(reader)),
        })
    }

    /// The same bytes with a file behind them. A temporary one has no name, so nothing is left of it.
    pub fn spooled(mut self) -> Result<Self> {
        if self.stored.is_some() {
            return Ok(self);
        }
        let copy =
            tempfile::tempfile().and_then(|mut file| io::copy(&mut self.reader, &mut file).map(|_| file));
        let file =
            copy.or_fail(Code::Unavailable, format_args!("cannot copy {} to a temporary file", self.name))?;
        Self::of_file(file, &self.name)
    }

    pub fn whole(self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        readable(self.reader.take(limits::TEXT_BYTES as u64 + 1).read_to_end(&mut bytes), &self.name)?;
        if bytes.len() > limits::TEXT_BYTES { Err(decode::too_large(&self.name)) } else { Ok(bytes) }
    }
}

pub fn readable<T>(read: io::Result<T>, name: &str) -> Result<T> {
    read.or_fail(Code::InvalidInput, format_args!("cannot read {name}"))
}
