//! zstd frames, alone or with other bytes as their prefix.

use std::cell::RefCell;

use zstd::zstd_safe::{CCtx, CParameter, DCtx, compress_bound};

/// The fastest level that still codes entropy, which is most of the gain on tables.
const LEVEL: i32 = 1;
/// The ordinary match finder forgets what lies further back than about this.
const SHORT_PREFIX_BYTES: usize = 128 << 10;

thread_local! {
    // Setting a context up costs more than a small file does.
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::default();
}

pub fn compress(content: &[u8]) -> Vec<u8> {
    let mut frame = Vec::with_capacity(compress_bound(content.len()));
    let done = COMPRESSOR.with_borrow_mut(|context| context.compress(&mut frame, content, LEVEL));
    done.expect("there is room for the worst case");
    frame
}

/// The contents of one or more frames, end to end, if they come to at most `limit` bytes.
pub fn decompress(frames: &[u8], limit: usize) -> Option<Vec<u8>> {
    let mut content = Vec::with_capacity(limit);
    DECOMPRESSOR.with_borrow_mut(|context| context.decompress(&mut content, frames)).ok()?;
    Some(content)
}

pub fn compress_delta(content: &[u8], prefix: &[u8]) -> Option<Vec<u8>> {
    let mut context = CCtx::try_create()?;
    for parameter in [
        CParameter::CompressionLevel(3),
        CParameter::WindowLog((prefix.len() + content.len()).max(1 << 10).ilog2() + 1),
        CParameter::EnableLongDistanceMatching(prefix.len() > SHORT_PREFIX_BYTES),
    ] {
        context.set_parameter(parameter).ok()?;
    }
    context.ref_prefix(prefix).ok()?;
    let mut frame = Vec::with_capacity(compress_bound(content.len()));
    context.compress2(&mut frame, content).ok()?;
    Some(frame)
}

pub fn decompress_delta(frame: &[u8], prefix: &[u8], limit: usize) -> Option<Vec<u8>> {
    let (mut context, mut content) = (DCtx::try_create()?, Vec::with_capacity(limit));
    context.ref_prefix(prefix).ok()?;
    context.decompress(&mut content, frame).ok()?;
    Some(content)
}
