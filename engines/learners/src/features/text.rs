//! Features of a text column: which level a cell is and, for free text, which words and word pairs it has.

use std::cmp::Reverse;
use std::collections::HashMap;

use graven_table::{Categories, Column};
use serde::{Deserialize, Serialize};

use super::axis::{Axis, COMMON, Values};
use crate::frame::gather;

/// Stands in for a level or word that is forgotten. Cells are trimmed, so none matches it.
const BLANK: &str = " ";
const MAX_LEVELS: usize = 20_000;
/// With no more levels than this, the level says all that its words could.
const FEW_LEVELS: usize = 30;
const MIN_ROWS_WITH_WORD: usize = 3;
/// Words are counted in at most this many levels, evenly spaced.
const SAMPLED_LEVELS: usize = 20_000;
/// Each word is a dense feature, so a long table gets fewer.
const WORD_CELLS: usize = 3_000_000;
const WORDS: std::ops::RangeInclusive<usize> = 16..=160;
const WORDS_PER_PAIR: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Text {
    /// Those that repeat, commonest first. Two more codes follow: any other level, and a gap.
    levels: Vec<String>,
    words: Vec<String>,
}

impl Text {
    /// `None` if the cells are all alike, or have nothing in common.
    pub fn fit(column: &Categories, rows: &[u32]) -> Option<Self> {
        let mut counts = vec![0_usize; column.levels.len()];
        for &row in rows {
            if let Some(count) = counts.get_mut(column.codes[row as usize] as usize) {
                *count += 1;
            }
        }
        let seen: Vec<(&str, usize)> =
            column.levels.iter().map(String::as_str).zip(counts).filter(|(_, count)| *count > 0).collect();
        let repeated = seen.iter().copied().filter(|(_, count)| (2..rows.len()).contains(count));
        let levels = commonest(repeated, MAX_LEVELS);
        let words = if seen.len() > FEW_LEVELS { common_words(&seen, rows.len()) } else { Vec::new() };
        (!levels.is_empty() || !words.is_empty()).then_some(Self { levels, words })
    }

    /// How many codes the first feature has, if it is a category.
    pub fn codes(&self) -> Option<usize> {
        (!self.levels.is_empty()).then_some(self.levels.len() + 2)
    }

    /// The level's code, then for free text its length and whether it has each word.
    pub fn width(&self) -> usize {
        usize::from(!self.levels.is_empty()) + usize::from(!self.words.is_empty()) + self.words.len()
    }

    pub fn treatments(&self) -> Vec<String> {
        let count = |texts: &[String]| texts.iter().filter(|text| *text != BLANK).count();
        let levels = format!("read as a category of {} levels", count(&self.levels));
        let words = format!("its length and {} common words and word pairs added", count(&self.words));
        let phrases = [(levels, &self.levels), (words, &self.words)];
        phrases.into_iter().filter(|(_, texts)| !texts.is_empty()).map(|(phrase, _)| phrase).collect()
    }

    pub fn read(&self, column: &Column, rows: &[u32]) -> Vec<Vec<f32>> {
        let mut features = Vec::new();
        if !self.levels.is_empty() {
            let (codes, other) = (column.codes_among(&self.levels), self.levels.len() as f32);
            let code = |&row: &u32| match codes[row as usize] {
                Categories::UNSEEN => other,
                Categories::GAP => other + 1.0,
                code => code as f32,
            };
            features.push(rows.iter().map(code).collect());
        }
        if !self.words.is_empty() {
            let cells = column.categories();
            let codes = gather(&cells.codes, rows);
            for by_level in self.word_features(&cells.levels) {
                features
                    .push(codes.iter().map(|code| *by_level.get(*code as usize).unwrap_or(&0.0)).collect());
            }
        }
        features
    }

    /// Blanks the levels and words that few of these rows have, so that they read as unseen ones do.
    pub fn hide_rare(&mut self, column: &Column, rows: &[u32], notes: &mut Vec<String>) -> Vec<Axis> {
        let mut features = self.read(column, rows).into_iter();
        let (mut axes, mut hidden) = (Vec::new(), [0, 0]);
        let mut keeps = |text: &mut String, rows: usize, kind: usize| {
            if rows < COMMON && text != BLANK {
                BLANK.clone_into(text);
                hidden[kind] += 1;
            }
            rows >= COMMON
        };
        if let Some(codes) = self.codes() {
            let mut counts = vec![0; codes];
            features.next().into_iter().flatten().for_each(|code| counts[code as usize] += 1);
            let kept = (0..codes)
                .filter(|&code| self.levels.get_mut(code).is_none_or(|level| keeps(level, counts[code], 0)));
            axes.push(Axis::among(kept.map(|code| code as f32).collect()));
        }
        axes.extend(features.next().map(|lengths| Axis::Numbers(Values::new(&lengths, &lengths))));
        for (word, has) in self.words.iter_mut().zip(features) {
            let kept = keeps(word, has.iter().filter(|has| **has > 0.0).count(), 1);
            axes.push(Axis::among(vec![0.0, f32::from(kept)]));
        }
        for (count, what) in hidden.into_iter().zip(["values", "words"]).filter(|(count, _)| *count > 0) {
            notes.push(format!(
                "the copy leaves out {count} of the {what} of {:?}, which fewer than {COMMON} rows have",
                column.name()
            ));
        }
        axes
    }

    fn word_features(&self, levels: &[String]) -> Vec<Vec<f32>> {
        let known: HashMap<&str, usize> = self.words.iter().map(String::as_str).zip(0..).collect();
        let mut features = vec![vec![0.0; levels.len()]; 1 + self.words.len()];
        for (at, level) in levels.iter().enumerate() {
            features[0][at] = level.chars().count() as f32;
            for word in grams(&spaced(level)).filter_map(|word| known.get(word)) {
                features[1 + word][at] = 1.0;
            }
        }
        features
    }
}

/// The text's words in lower case, with one space between two.
fn spaced(text: &str) -> String {
    let lower = text.to_lowercase();
    let words = lower.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// Each word, and each pair of neighbouring words.
fn grams(spaced: &str) -> impl Iterator<Item = &str> {
    let (mut start, mut previous) = (0, None);
    spaced.split_terminator(' ').flat_map(move |word| {
        let pair = previous.replace(start).map(|from| &spaced[from..start + word.len()]);
        start += word.len() + 1;
        [word].into_iter().chain(pair)
    })
}

/// The words that several levels share, if most levels are phrases.
fn common_words(levels: &[(&str, usize)], rows: usize) -> Vec<String> {
    let sample = levels.iter().step_by(levels.len().div_ceil(SAMPLED_LEVELS));
    if 2 * sample.clone().filter(|(level, _)| level.contains(char::is_whitespace)).count() < sample.len() {
        return Vec::new();
    }
    let lowered: Vec<_> = sample.map(|(level, count)| (spaced(level), *count)).collect();
    // For each word: the levels that have it, the rows that have it, and the last such level.
    let mut counts: HashMap<&str, (usize, usize, Option<usize>)> = HashMap::new();
    for (at, (level, count)) in lowered.iter().enumerate() {
        for word in grams(level) {
            let (levels, rows, last) = counts.entry(word).or_default();
            if last.replace(at) != Some(at) {
                *levels += 1;
                *rows += count;
            }
        }
    }
    let shared = counts
        .into_iter()
        .filter(|(_, (levels, rows, _))| (2..lowered.len()).contains(levels) && *rows >= MIN_ROWS_WITH_WORD);
    let most = (WORD_CELLS / rows).clamp(*WORDS.start(), *WORDS.end());
    let (pairs, words): (Vec<_>, Vec<_>) =
        shared.map(|(word, (_, rows, _))| (word, rows)).partition(|(word, _)| word.contains(' '));
    [commonest(words.into_iter(), most), commonest(pairs.into_iter(), most / WORDS_PER_PAIR)].concat()
}

fn commonest<'a>(counted: impl Iterator<Item = (&'a str, usize)>, most: usize) -> Vec<String> {
    let mut counted: Vec<_> = counted.collect();
    counted.sort_unstable_by_key(|&(text, count)| (Reverse(count), text));
    counted.into_iter().take(most).map(|(text, _)| text.to_owned()).collect()
}
