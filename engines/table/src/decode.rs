//! From a file's bytes to its text.

use std::borrow::Cow;
use std::io::{self, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use graven_values::{Error, Result};

use crate::limits;

pub const SAVE_AS_UTF8: &str = "save it as CSV in UTF-8, plain or gzipped";

pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x1f\x8b")
}

pub fn damaged_gzip(name: &str, cause: &io::Error) -> Error {
    Error::invalid(format!("{name} is a gzip file that is cut short or damaged: {cause}"))
        .hint("copy or compress it again")
}

pub fn gunzip<'a>(bytes: &'a [u8], name: &str, most: usize) -> Result<Cow<'a, [u8]>> {
    if !is_gzip(bytes) {
        return Ok(bytes.into());
    }
    let limit = limits::expanded(bytes.len(), most);
    let mut plain = Vec::with_capacity(bytes.len().saturating_mul(6).min(limit));
    let mut decoder = flate2::bufread::MultiGzDecoder::new(bytes).take(limit as u64 + 1);
    decoder.read_to_end(&mut plain).map_err(|cause| damaged_gzip(name, &cause))?;
    if plain.len() > limit {
        return Err(Error::invalid(format!("{name} expands past the limit of {} MiB", limit >> 20))
            .hint("unpack it first, or use fewer rows"));
    }
    Ok(plain.into())
}

/// A whole file's text.
pub fn text<'a>(bytes: &'a [u8], name: &str) -> Result<Cow<'a, str>> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| {
        if is_utf8(bytes) {
            return (encoding_rs::UTF_8, 0);
        }
        let mut clues = Clues::default();
        clues.add(bytes);
        (clues.guess(), 0)
    });
    lines(&bytes[mark..], encoding, 1, name)
}

/// Whole lines from line `first` on, with every line end as `\n`.
pub fn lines<'a>(
    bytes: &'a [u8],
    encoding: &'static Encoding,
    first: u32,
    name: &str,
) -> Result<Cow<'a, str>> {
    let (text, malformed) = encoding.decode_without_bom_handling(bytes);
    if text.contains('\0') {
        return Err(Error::invalid(format!(
            "{name} holds zero bytes: it is a binary file, or UTF-16 without a byte-order mark"
        ))
        .hint(SAVE_AS_UTF8));
    }
    if text.len() > limits::TEXT_BYTES {
        return Err(too_large(name));
    }
    let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text };
    if malformed {
        let line = first + line_ends(text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default());
        return Err(Error::invalid(format!("line {line} of {name} is not valid {}", encoding.name()))
            .hint(SAVE_AS_UTF8));
    }
    Ok(text)
}

pub fn too_large(name: &str) -> Error {
    Error::invalid(format!("{name} is past the limit of 4 GiB")).hint("use fewer rows")
}

pub fn line_ends(text: &str) -> u32 {
    // Sums that fit a byte are the ones that vectorise well.
    let within = |run: &[u8]| run.iter().map(|&byte| u8::from(byte == b'\n')).fold(0, u8::wrapping_add);
    text.as_bytes().chunks(128).map(|run| u32::from(within(run))).sum()
}

pub fn is_utf8(bytes: &[u8]) -> bool {
    Encoding::utf8_valid_up_to(bytes) == bytes.len()
}

/// A file's first lines that are not ASCII. The detector reads a few MB a second, and learns nothing from others.
#[derive(Default)]
pub struct Clues {
    pub bytes: Vec<u8>,
    lines: usize,
}

impl Clues {
    pub fn suffice(&self) -> bool {
        self.lines >= 5000 || self.bytes.len() >= 2 << 20
    }

    pub fn add(&mut self, lines: &[u8]) {
        for line in lines.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_ascii()) {
            if self.suffice() {
                return;
            }
            self.bytes.extend(line.iter().chain(b"\n"));
            self.lines += 1;
        }
    }

    pub fn guess(&self) -> &'static Encoding {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&self.bytes, false);
        detector.guess(None, Utf8Detection::Allow)
    }
}
