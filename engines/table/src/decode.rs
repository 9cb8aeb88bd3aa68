//! From a file's bytes to its text.

use std::borrow::Cow;
use std::io::Read;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use graven_values::{Error, Result};

use crate::limits;

const OTHER_FORMATS: [(&[u8], &str); 7] = [
    (b"PK\x03\x04", "an xlsx workbook or a zip archive"),
    (b"\xd0\xcf\x11\xe0", "an xls workbook"),
    (b"ARROW1\0", "an Arrow file"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (b"\xfd7zXZ", "compressed with xz"),
    (b"{\"", "JSON"),
    (b"[{", "JSON"),
];
const SAVE_AS_CSV: &str = "save it as CSV in UTF-8, plain or gzipped";

pub fn gunzip<'a>(bytes: &'a [u8], name: &str, most: usize) -> Result<Cow<'a, [u8]>> {
    if !bytes.starts_with(b"\x1f\x8b") {
        return Ok(bytes.into());
    }
    let limit = bytes.len().saturating_mul(limits::GZIP_RATIO).max(limits::GZIP_BYTES).min(most);
    let mut plain = Vec::with_capacity(bytes.len().saturating_mul(6).min(limit));
    flate2::bufread::MultiGzDecoder::new(bytes).take(limit as u64 + 1).read_to_end(&mut plain).map_err(
        |cause| {
            Error::invalid(format!("{name} is a gzip file that is cut short or damaged: {cause}"))
                .hint("copy or compress it again")
        },
    )?;
    if plain.len() > limit {
        return Err(Error::invalid(format!("{name} expands past the limit of {} MiB", limit >> 20))
            .hint("unpack it first, or use fewer rows"));
    }
    Ok(plain.into())
}

/// The text, with every line end as `\n`.
pub fn text<'a>(bytes: &'a [u8], name: &str) -> Result<Cow<'a, str>> {
    if let Some((_, format)) = OTHER_FORMATS.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        return Err(Error::invalid(format!("{name} is {format}, not a CSV or TSV table")).hint(SAVE_AS_CSV));
    }
    let (text, encoding, malformed) = encoding(bytes).decode(bytes);
    if text.contains('\0') {
        return Err(Error::invalid(format!(
            "{name} holds zero bytes: it is a binary file, or UTF-16 without a byte-order mark"
        ))
        .hint(SAVE_AS_CSV));
    }
    if malformed {
        let line = text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        return Err(Error::invalid(format!("line {line} of {name} is not valid {}", encoding.name()))
            .hint(SAVE_AS_CSV));
    }
    if text.len() > limits::TEXT_BYTES {
        return Err(Error::invalid(format!("{name} is past the limit of 4 GiB")).hint("use fewer rows"));
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text })
}

/// The encoding of a file without a byte-order mark; `Encoding::decode` obeys a mark.
fn encoding(bytes: &[u8]) -> &'static Encoding {
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return encoding_rs::UTF_8;
    }
    // The detector reads a few MB a second, and learns nothing from ASCII lines.
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    for line in bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.is_ascii()).take(5000) {
        detector.feed(line, false);
    }
    detector.guess(None, Utf8Detection::Allow)
}
