//! Looks for a new block's rows in the old file: first nearby, and then all over it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use graven_codecs::{Dialect, Index, Layout, Plan, Source, Text};
use graven_values::Result;
use parking_lot::Mutex;

use super::{New, Successor, ancestors};
use crate::block::{Block, Encoding, NEAR_BASES};
use crate::catalog::{MAX_DEPTH, Place};
use crate::decoder::{MAX_BASES_BYTES, size_of};
use crate::parallel;

/// Leaves room on top of a wide block, since summing deltas up through it finds few edited rows.
const WIDE_BASE_DEPTH: u8 = MAX_DEPTH - 3;
/// Bounds the index of a whole file, which takes up to 48 bytes a row.
const MAX_WIDE_ROWS: usize = 8 << 20;

/// What the blocks of one file have learnt for those after them.
#[derive(Default)]
pub(super) struct Findings<'a> {
    layout: Mutex<Option<Layout>>,
    whole_file: OnceLock<Result<Option<(Old<'a>, Index)>>>,
    shuffled: AtomicBool,
}

struct Old<'a> {
    places: Vec<&'a Place>,
    source: Source,
}

impl<'a> Successor<'a> {
    /// `near` are the blocks that the rows are expected in. If they are not, and `may_have_moved`,
    /// the whole file is searched.
    pub(super) fn as_rows(
        &self,
        new: &New,
        dialect: Dialect,
        near: impl FnOnce() -> Result<Vec<&'a Place>>,
        may_have_moved: bool,
    ) -> Result<Option<Block>> {
        let shuffled = self.findings.shuffled.load(Relaxed);
        if shuffled && let Some(block) = self.search_whole_file(new, dialect)? {
            return Ok(Some(block));
        }
        let places = near()?;
        let texts = places.iter().map(|place| self.known.text(place)).collect::<Result<_>>()?;
        let old = Old { places, source: Source::new(texts) };
        let plan = self.plan_nearby(&new.text, dialect, &old.source);
        let nearby = self.write(new, &plan, &old);
        if plan.in_order() >= 0.5 || shuffled || !may_have_moved {
            return Ok(nearby);
        }
        let anywhere = self.search_whole_file(new, dialect)?;
        Ok(nearby.into_iter().chain(anywhere).min_by_key(|block| block.header.stored))
    }

    fn plan_nearby<'p>(&self, text: &'p Text, dialect: Dialect, source: &'p Source) -> Plan<'p> {
        let plan_with = |layout| Plan::new(text, source, &Index::new(layout, source));
        let last = self.findings.layout.lock().clone().filter(|layout| layout.dialect() == dialect);
        let mut plan = plan_with(last.unwrap_or_else(|| Layout::unchanged(dialect)));
        if (plan.matched() < 0.5 || plan.is_needless())
            && let Some(layout) =
                Layout::infer(text, dialect, source).filter(|layout| layout != plan.layout())
        {
            let other = plan_with(layout);
            if other.matched() >= 0.5 && other.in_order() + 0.1 >= plan.in_order() {
                plan = other;
            }
        }
        if plan.in_order() >= 0.5 {
            *self.findings.layout.lock() = Some(plan.layout().clone());
        }
        plan
    }

    fn search_whole_file(&self, new: &New, dialect: Dialect) -> Result<Option<Block>> {
        let indexed = self.findings.whole_file.get_or_init(|| self.index_whole_file(&new.text, dialect));
        let Some((old, index)) = indexed.as_ref().map_err(Clone::clone)? else { return Ok(None) };
        let plan = Plan::new(&new.text, &old.source, index);
        let found = plan.matched() >= 0.25;
        self.findings.shuffled.store(found && plan.in_order() < 0.5, Relaxed);
        Ok(found.then(|| self.write(new, &plan, old)).flatten())
    }

    /// `text` is the block that shows how the columns changed.
    fn index_whole_file(&self, text: &Text, dialect: Dialect) -> Result<Option<(Old<'a>, Index)>> {
        let places = ancestors::down_to(&self.known.catalog, &self.old, WIDE_BASE_DEPTH)?;
        if size_of(&places) > MAX_BASES_BYTES {
            return Ok(None);
        }
        let source = Source::new(parallel::map(places.iter(), |place| self.known.text(place))?);
        if source.rows() > MAX_WIDE_ROWS {
            return Ok(None);
        }
        let index_with = |layout: Layout| -> Result<Index> {
            let keys = parallel::map(source.texts().iter(), |text| Ok(layout.old_keys(text)))?;
            Ok(Index::from_keys(layout, &keys))
        };
        let mut index = index_with(Layout::unchanged(dialect))?;
        if Plan::new(text, &source, &index).matched() < 0.5
            && let Some(layout) =
                Layout::infer(text, dialect, &source).filter(|layout| layout != index.layout())
        {
            index = index_with(layout)?;
        }
        Ok(Some((Old { places, source }, index)))
    }

    /// `None` unless the result decodes to the very bytes of the block.
    fn write(&self, new: &New, plan: &Plan, old: &Old) -> Option<Block> {
        if let Some((offset, text, within)) = plan.landmark().filter(|_| plan.in_order() >= 0.5) {
            self.track.note(new.offset + offset as u64, &old.places[text].header, within);
        }
        let (script, used) = plan.write(NEAR_BASES);
        let bases = used.iter().map(|text| old.places[*text].header.hash).collect();
        let texts: Vec<_> = used.iter().map(|text| old.source.texts()[*text].clone()).collect();
        let block = Block::new(new.hash, new.text.bytes(), Encoding::Rows(bases), script);
        let decoded = block.header.decode(&block.bytes, &texts).ok()?;
        (decoded.bytes() == new.text.bytes()).then_some(block)
    }
}
