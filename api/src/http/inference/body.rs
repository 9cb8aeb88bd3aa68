//! A request's bytes: how many there may be, their compression, and where their JSON ends.

use std::io::Read;

use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, header};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use graven_values::{Code, Error, OrFail, Result};

use crate::http::guard::text;

pub const JSON_LENGTH: HeaderName = HeaderName::from_static("inference-header-content-length");
/// Both as sent and once expanded.
const MOST_BYTES: usize = 32 << 20;
const SMALL_BYTES: usize = 16 << 10;

pub struct Body {
    headers: HeaderMap,
    bytes: Bytes,
}

fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot read the request's body: {cause}"))
        .hint(format!("send at most {} MiB at a time", MOST_BYTES >> 20))
}

impl Body {
    pub async fn receive(request: Request) -> Result<Self> {
        let (parts, body) = request.into_parts();
        Ok(Self { headers: parts.headers, bytes: to_bytes(body, MOST_BYTES).await.map_err(refusal)? })
    }

    /// Whether it can be read as it is, and in no time.
    pub fn is_small(&self) -> bool {
        self.bytes.len() <= SMALL_BYTES && !self.headers.contains_key(header::CONTENT_ENCODING)
    }

    pub fn expanded(self) -> Result<Self> {
        let encoding = text(&self.headers, header::CONTENT_ENCODING).map(str::to_ascii_lowercase);
        let decoder: Box<dyn Read> = match encoding.as_deref() {
            None | Some("identity") => return Ok(self),
            Some("gzip") => Box::new(MultiGzDecoder::new(&*self.bytes)),
            Some("deflate") => Box::new(ZlibDecoder::new(&*self.bytes)),
            Some(other) => {
                return Err(Error::invalid(format!("the encoding {other:?} is not known"))
                    .hint("use gzip or deflate"));
            }
        };
        let mut bytes = Vec::new();
        let read = decoder.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes);
        if read.or_fail(Code::InvalidInput, "cannot expand the request's body")? > MOST_BYTES {
            return Err(refusal("it expands past the limit"));
        }
        Ok(Self { headers: self.headers, bytes: bytes.into() })
    }

    /// The JSON, and the binary tensors that follow it.
    pub fn parts(&self) -> Result<(&[u8], &[u8])> {
        let Some(length) = text(&self.headers, JSON_LENGTH) else { return Ok((&self.bytes, &[])) };
        length.parse().ok().and_then(|length| self.bytes.split_at_checked(length)).ok_or_else(|| {
            Error::invalid(format!(
                "{JSON_LENGTH} is {length:?}, and the body has {} bytes",
                self.bytes.len()
            ))
        })
    }
}
