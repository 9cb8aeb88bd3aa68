//! zstd frames, alone or with other bytes as their prefix.

use std::cell::RefCell;

use zstd::zstd_safe::{CCtx, CParameter, DCtx, ParamSwitch, SafeResult, compress_bound};

/// The fastest level that still codes entropy, which is most of the gain on tables.
const LEVEL: i32 = 1;
/// From this size, matches are looked for at every second byte: a sixth less time, and up to a sixth more bytes.
const HURRIED_BYTES: usize = 256 << 10;
/// The ordinary match finder forgets what lies further back than about this.
const SHORT_PREFIX_BYTES: usize = 128 << 10;

thread_local! {
    // Setting a context up costs more than a small file does.
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::default();
}

pub fn compress(content: &[u8]) -> Vec<u8> {
    frame_of(content, |context, frame| context.compress(frame, content, LEVEL))
}

/// For the bulk of a commit, where compressing takes two thirds of the time.
pub fn compress_quickly(content: &[u8]) -> Vec<u8> {
    if content.len() < HURRIED_BYTES {
        return compress(content);
    }
    frame_of(content, |context, frame| {
        context.set_parameter(CParameter::CompressionLevel(LEVEL))?;
        context.set_parameter(CParameter::HashLog(13))?;
        context.set_parameter(CParameter::TargetLength(2))?;
        context.set_parameter(CParameter::LiteralCompressionMode(ParamSwitch::Enable))?;
        context.compress2(frame, content)
    })
}

fn frame_of(content: &[u8], write: impl FnOnce(&mut CCtx, &mut Vec<u8>) -> SafeResult) -> Vec<u8> {
    let mut frame = Vec::with_capacity(compress_bound(content.len()));
    COMPRESSOR
        .with_borrow_mut(|context| write(context, &mut frame))
        .expect("there is room for the worst case");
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
