//! Keeps track of where in the old file the new one has got to.

use std::collections::HashMap;
use std::ops::Range;

use parking_lot::Mutex;

use crate::block::Header;
use crate::catalog::Place;

/// How far off a guess may be, beyond what the change in the file's size explains.
const SLACK_BYTES: f64 = 128e3;

pub(super) struct Track {
    /// Where each old block starts, and then where the last ends.
    starts: Vec<u64>,
    by_head: HashMap<u32, Vec<usize>>,
    /// The old file's size over the new one's.
    ratio: f64,
    /// The furthest offset in the new file whose counterpart in the old one is known, and that.
    landmark: Mutex<(u64, u64)>,
}

/// The old blocks that a new one is expected to draw on.
pub(super) struct Window {
    /// Those that it should overlap by more than a little.
    pub likely: Range<usize>,
    pub possible: Range<usize>,
    /// An old block starts just as it does.
    pub anchored: bool,
    /// The file grew, and the old one ends before this block does.
    pub appended: bool,
}

impl Track {
    pub fn new(old: &[&Place], size: u64) -> Self {
        let (mut starts, mut by_head) = (vec![0], HashMap::<_, Vec<_>>::new());
        for (number, place) in old.iter().enumerate() {
            starts.push(starts[number] + u64::from(place.header.size));
            by_head.entry(place.header.head).or_default().push(number);
        }
        let ratio = (starts[old.len()] as f64 / size.max(1) as f64).clamp(0.25, 4.0);
        Self { starts, by_head, ratio, landmark: Mutex::default() }
    }

    /// Notes that `offset` in the new file is `within` bytes into an old block, if the file has that block.
    pub fn note(&self, offset: u64, old: &Header, within: usize) {
        if let Some(start) = self.start_of(old.head, self.guess(offset, self.ratio)) {
            let mut landmark = self.landmark.lock();
            *landmark = (*landmark).max((offset, start + within as u64));
        }
    }

    pub fn window(&self, offset: u64, length: usize, head: u32) -> Window {
        let (guess, length) = (self.guess(offset, self.ratio), length as f64);
        let anchor = self.start_of(head, guess).map(|start| start as f64);
        let unscaled = anchor.unwrap_or(self.guess(offset, 1.0));
        let start = anchor.unwrap_or(guess);
        let doubt = SLACK_BYTES + (unscaled - start).abs().min(16.0 * SLACK_BYTES);
        let (scaled, longest) = (length * self.ratio, length * self.ratio.max(1.0));
        Window {
            likely: self.blocks(start + scaled / 64.0, start + longest - longest / 64.0),
            possible: self.blocks(anchor.unwrap_or(start - doubt), start + longest + doubt),
            anchored: anchor.is_some(),
            appended: self.ratio < 1.0 && unscaled + length > self.starts[self.starts.len() - 1] as f64,
        }
    }

    fn guess(&self, offset: u64, ratio: f64) -> f64 {
        let (new, old) = *self.landmark.lock();
        old as f64 + (offset as f64 - new as f64) * ratio
    }

    /// The start of the old block with this head that is nearest to `guess`.
    fn start_of(&self, head: u32, guess: f64) -> Option<u64> {
        let starts = self.by_head.get(&head).filter(|_| head != 0)?.iter().map(|number| self.starts[*number]);
        starts.min_by_key(|start| start.abs_diff(guess as u64))
    }

    /// At least one block, if the file has any.
    fn blocks(&self, from: f64, to: f64) -> Range<usize> {
        let inner = &self.starts[1..self.starts.len() - 1];
        let holding = |offset: f64| inner.partition_point(|start| *start <= offset as u64);
        holding(from)..holding(to) + 1
    }
}
