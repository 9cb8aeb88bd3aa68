//! From sheets of cells to typed tables. What one batch shows of a column holds for those that follow.

use graven_values::{Error, Result};

use crate::cells::Cells;
use crate::column::Draft;
use crate::format::{Sheet, no_rows};
use crate::header;
use crate::reading::{self, Fault, Habits, Proof, Reading, Scale};
use crate::spelling::{Style, bare, shown};
use crate::table::Table;
use crate::threads::Threads;

#[derive(Default)]
pub struct Typing {
    /// For each column of the sheets, whether the first of them showed it to be a leftover.
    dropped: Vec<bool>,
    names: Vec<String>,
    pasts: Vec<Past>,
    decimal_point_usual: bool,
}

/// What the rows so far have shown of one column.
#[derive(Clone, Default)]
struct Past {
    scale: Option<Scale>,
    is_text: bool,
    /// By scale.
    proofs: [Proof; 2],
    /// The inner option is None for numbers without a unit.
    unit: Option<Option<String>>,
    currency: Option<char>,
    /// For cells with two meanings, their usual style and the one that they were given.
    taken: Vec<(Option<Style>, Option<Style>)>,
}

impl Typing {
    pub fn whole(sheet: Sheet, file: &str, threads: &Threads) -> Result<Table> {
        let mut typing = Self::default();
        let drafts = typing.draft(sheet, file, threads)?;
        Ok(typing.finish(drafts, file))
    }

    /// Every sheet has the same header.
    pub fn draft(&mut self, sheet: Sheet, file: &str, threads: &Threads) -> Result<Vec<Draft>> {
        self.decimal_point_usual = sheet.decimal_point_usual;
        let columns = self.kept(sheet, file)?;
        if columns.first().is_none_or(|cells| cells.codes.is_empty()) {
            return Err(no_rows(file));
        }
        self.pasts.resize(columns.len(), Past::default());
        let columns = columns.into_iter().zip(&mut self.pasts).collect();
        Ok(threads.map(columns, |(cells, past)| past.draft(cells)))
    }

    /// Whether later rows are needed to tell what some of these cells mean.
    pub fn doubts(&self, drafts: &[Draft]) -> bool {
        let habits = self.habits();
        drafts.iter().zip(&self.pasts).any(|(draft, past)| {
            draft.reading.as_ref().is_some_and(|reading| {
                past.proofs[reading.scale as usize].is_silent()
                    && reading.usual_styles().any(|usual| !habits.confirm(reading.scale, usual))
            })
        })
    }

    /// Takes over what a reading of the whole file has shown.
    pub fn learn(&mut self, whole: Self) {
        for (past, whole) in self.pasts.iter_mut().zip(whole.pasts) {
            (past.scale, past.is_text, past.proofs) = (whole.scale, whole.is_text, whole.proofs);
        }
    }

    pub fn finish(&mut self, drafts: Vec<Draft>, file: &str) -> Table {
        let habits = self.habits();
        let columns =
            drafts.into_iter().zip(&mut self.pasts).zip(&self.names).map(|((mut draft, past), name)| {
                draft.is_text |= past.is_text;
                if let Some(reading) = &mut draft.reading {
                    past.hold_to_styles(reading, habits);
                }
                draft.finish(name.clone(), file, habits)
            });
        Table::of(file, columns.collect())
    }

    fn habits(&self) -> Habits {
        let proof = |scale: Scale| {
            let of_values = self.pasts.iter().filter(|past| !past.is_text);
            of_values.map(|past| past.proofs[scale as usize]).fold(Proof::default(), Proof::and)
        };
        Habits {
            numbers: proof(Scale::Numbers),
            dates: proof(Scale::Dates),
            decimal_point_usual: self.decimal_point_usual,
        }
    }

    fn kept(&mut self, sheet: Sheet, file: &str) -> Result<Vec<Cells>> {
        let mut revived = None;
        let (names, columns) = header::named_columns(&sheet.names, sheet.columns, |place, name, cells| {
            if place == self.dropped.len() {
                self.dropped.push(header::is_leftover(place, name, cells));
            } else if self.dropped[place] && !header::is_leftover(place, name, cells) {
                revived = Some(no_longer_leftover(place, cells, file));
            }
            self.dropped[place]
        });
        self.names = names;
        revived.map_or(Ok(columns), Err)
    }
}

fn no_longer_leftover(place: usize, cells: &Cells, file: &str) -> Error {
    let dictionary = &cells.dictionary;
    let is_telling = |cell: &str| !cell.is_empty() && (place > 0 || cell.parse::<u64>().is_err());
    let code = dictionary.iter().map(bare).position(is_telling).unwrap_or_default();
    let (cell, line, column) = (shown(dictionary.cell(code)), dictionary.line(code), place + 1);
    Error::invalid(format!(
        "line {line} of {file} has {cell} in column {column}, which has no name and was left out of the rows above"
    ))
    .hint("name that column, or remove it")
}

impl Past {
    fn draft(&mut self, cells: Cells) -> Draft {
        let mut draft = Draft::new(cells, self.scale);
        let Some(reading) = &mut draft.reading else {
            self.is_text = true;
            return draft;
        };
        let proof = &mut self.proofs[reading.scale as usize];
        *proof = proof.and(reading.proof);
        // Gaps alone say nothing of the column.
        if reading.found == 0 {
            return draft;
        }
        self.is_text |= draft.is_text || *self.scale.get_or_insert(reading.scale) != reading.scale;
        if reading.scale == Scale::Numbers && reading.fault.is_none() {
            let dictionary = &draft.cells.dictionary;
            if *self.unit.get_or_insert_with(|| reading.unit.clone()) != reading.unit {
                reading.fault = reading
                    .values
                    .iter()
                    .position(|value| !value.is_nan())
                    .map(|code| (code, Fault::OtherUnit));
            } else if let Some(currency) = reading::currency(dictionary)
                && let first = *self.currency.get_or_insert(currency)
                && first != currency
            {
                reading.fault = reading::other_currency(dictionary, first);
            }
        }
        draft
    }

    /// Gives the batch the whole column's proof, and a fault if that undoes an earlier batch.
    fn hold_to_styles(&mut self, reading: &mut Reading, habits: Habits) {
        let (scale, proof) = (reading.scale, self.proofs[reading.scale as usize]);
        reading.proof = proof;
        if self
            .taken
            .iter()
            .any(|&(usual, taken)| taken.is_some() && habits.style(scale, proof, usual) != taken)
        {
            reading.fault.get_or_insert((0, Fault::Overturned));
        }
        for usual in reading.usual_styles() {
            if self.taken.iter().all(|&(known, _)| known != usual) {
                self.taken.push((usual, habits.style(scale, proof, usual)));
            }
        }
    }
}
