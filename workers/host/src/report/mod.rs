//! Reading `graven: step=3 loss=0.31` out of whatever else a process prints.

mod lines;
mod number;
mod pairs;
mod points;

use std::collections::BTreeMap;

use anstream::adapter::strip_str;
use graven_domain::metric::check_key;
pub use lines::{Line, Lines};
use memchr::memchr2_iter;
pub use points::Points;

const NAME: &str = "graven";
const PREFIX: &str = "graven:";
/// How R's `print` opens a line of text.
const R_OPENING: &str = "[1] \"";
const QUOTED_CHARS: usize = 120;
const MAX_STALE: usize = 20_000;

#[derive(Default)]
pub struct Reports {
    pub points: Points,
    pub unread: Unread,
}

/// The reports that were refused.
#[derive(Debug, Default)]
pub struct Unread {
    /// Why the first was.
    pub first: Option<String>,
    /// The names whose last mention is in one, so that an earlier value is not taken for the result.
    pub stale: BTreeMap<String, String>,
}

impl Unread {
    fn refuse(&mut self, report: &str, why: &str) {
        let refusal = format!("cannot read `{PREFIX}{}`: {why}", shorten(report.trim_end()));
        let pieces = report.split(|c: char| c == '=' || pairs::separates(c));
        let names = pieces
            .map(|piece| piece.trim_end_matches(':'))
            .filter(|name| check_key(name).is_ok() && number::parse(name).is_none());
        for name in names {
            if self.stale.len() < MAX_STALE {
                self.stale.insert(name.to_owned(), refusal.clone());
            }
        }
        self.first.get_or_insert(refusal);
    }
}

impl Reports {
    pub fn read(&mut self, line: Line) {
        let (Line::Whole(bytes) | Line::Overlong(bytes)) = line;
        // Most lines end here. A colour code may stand between the name and its colon.
        if find(bytes, NAME).next().is_none() {
            return;
        }
        let text = strip_str(&String::from_utf8_lossy(bytes)).to_string();
        for report in reports_in(&text) {
            let outcome = match line {
                Line::Whole(_) => {
                    pairs::parse(report).and_then(|report| self.points.add(&report).map(|()| report))
                }
                Line::Overlong(_) => Err("the line is longer than 1 MiB".to_owned()),
            };
            match outcome {
                Ok(report) => {
                    report.values.iter().for_each(|(name, _)| drop(self.unread.stale.remove(*name)))
                }
                Err(why) => self.unread.refuse(report, &why),
            }
        }
    }
}

pub fn starts_line(line: &str) -> bool {
    find(line.trim_start().as_bytes(), PREFIX).next() == Some(0)
}

/// What follows each prefix. A logger or a progress bar may have put text before one, and two
/// processes that print at once may have put two on a line.
fn reports_in(line: &str) -> Vec<&str> {
    let line = line.trim_start_matches('\u{feff}').trim();
    let line = line.strip_prefix(R_OPENING).and_then(|text| text.strip_suffix('"')).unwrap_or(line);
    let starts: Vec<usize> = find(line.as_bytes(), PREFIX).collect();
    let Some(before) = starts.first().map(|first| &line[..*first]).filter(|before| !shows_code(before))
    else {
        return Vec::new();
    };
    let ends = starts.iter().copied().skip(1).chain([line.len()]);
    (starts.iter().zip(ends))
        .map(|(start, end)| &line[start + PREFIX.len()..end])
        .filter(|report| !report.starts_with(':') && (before.is_empty() || report.contains('=')))
        .collect()
}

/// Tracebacks, warnings, `make` and `set -x` show the statement that prints a report.
fn shows_code(before: &str) -> bool {
    before.strip_suffix("\\n").unwrap_or(before).ends_with(['"', '\'', '`'])
        || before.split_whitespace().any(|word| ["echo", "printf"].contains(&word))
}

/// Where a word that starts with a `g` stands, in any letter case.
fn find(bytes: &[u8], word: &str) -> impl Iterator<Item = usize> {
    memchr2_iter(b'g', b'G', bytes).filter(move |at| {
        bytes.get(*at..at + word.len()).is_some_and(|found| found.eq_ignore_ascii_case(word.as_bytes()))
    })
}

/// The start of a user's text, for a message.
pub fn shorten(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
