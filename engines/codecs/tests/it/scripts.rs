//! Scripts over text that is full of delimiters, quotes and line endings in the wrong places.

use std::sync::Arc;

use graven_codecs::{Dialect, Index, Layout, Plan, Source, Text, compress, decompress, replay};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// An old and a new text: mostly rows of four cells, of which the new keeps some, in some columns.
fn versions() -> impl Strategy<Value = (String, String)> {
    let usual = "[a-c]{0,30}";
    let cell = prop_oneof![30 => usual, 1 => "[a,\"\r\n\t]{0,3}"];
    let row = (vec(cell, 5), prop::bool::weighted(0.9), prop::bool::weighted(0.1));
    (vec(row, 30..90), vec(0..5usize, 1..6), any::<bool>(), select(&["\n", "\r\n"][..]), 0..3usize).prop_map(
        |(rows, columns, same_columns, ending, cut)| {
            let (mut old, mut new) = (String::new(), String::new());
            for (mut cells, kept, edited) in rows {
                old += &(cells[..4].join(",") + "\n");
                cells.swap(4, if edited { 1 } else { 4 });
                let columns = if same_columns { &[0, 1, 2, 3][..] } else { &columns };
                let line = columns.iter().map(|column| &*cells[*column]).collect::<Vec<_>>().join(",");
                new.extend(kept.then(|| line + ending));
            }
            new.truncate(new.len() - cut);
            (old, new)
        },
    )
}

fn script_of(old: String, new: &str) -> Option<(Vec<u8>, Source)> {
    let (old, new) = (Arc::new(Text::new(old.into())), Text::new(new.to_owned().into()));
    let (source, dialect) = (Source::new(vec![old.clone()]), Dialect::of(&new)?);
    let layout = Layout::infer(&new, dialect, &source).unwrap_or(Layout::unchanged(dialect));
    let (script, used) = Plan::new(&new, &source, &Index::new(layout, &source)).write(1);
    Some((script, Source::new(vec![old; used.len()])))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 100, failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_script_gives_its_text_and_its_lines((old, new) in versions()) {
        let (script, source) = script_of(old, &new).ok_or(TestCaseError::reject("too few lines"))?;
        let text = replay(&script, &source, new.len()).unwrap();
        prop_assert_eq!(text.bytes(), new.as_bytes());
        prop_assert_eq!(text.lines(), new.split_inclusive('\n').count());
        prop_assert!(replay(&script, &source, new.len() - 1).is_none());
    }

    /// The damage is put under the compression, which would otherwise catch most of it.
    #[test]
    fn a_damaged_script_is_refused_or_gives_true_lines(
        (old, new) in versions(),
        damage in vec((0..120usize, prop_oneof![0..6u8, any::<u8>()]), 100),
    ) {
        let (script, source) = script_of(old, &new).ok_or(TestCaseError::reject("too few lines"))?;
        let plain = decompress(&script[4..], 1 << 20).unwrap();
        for (place, byte) in damage {
            let mut damaged = plain.clone();
            damaged[place % plain.len()] = byte;
            if let Some(text) = replay(&[&script[..4], &compress(&damaged)].concat(), &source, new.len()) {
                prop_assert_eq!(text.bytes().len(), new.len());
                prop_assert_eq!(text.lines(), Text::new(text.bytes().clone()).lines());
            }
        }
    }
}
