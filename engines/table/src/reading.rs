//! A column's dictionary read as numbers or as dates.
//!
//! A cell with two meanings takes the style that its column proves, else the one that the table's
//! other columns prove, else the usual one. Where these are silent or at odds, it is a fault.

use std::collections::HashSet;

use crate::cells::Dictionary;
use crate::spelling::{self, Meaning, Style, date, number};
use crate::typed::{Form, Typed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    Numbers,
    Dates,
}

/// The styles that some cells prove.
#[derive(Clone, Copy, Debug, Default)]
pub struct Proof {
    american: bool,
    european: bool,
}

impl Proof {
    pub const DECIMAL_POINT: Self = Self { american: true, european: false };

    pub fn and(self, other: Self) -> Self {
        Self { american: self.american || other.american, european: self.european || other.european }
    }

    pub fn is_silent(self) -> bool {
        !self.american && !self.european
    }

    pub fn style(self) -> Option<Style> {
        match (self.american, self.european) {
            (true, false) => Some(Style::American),
            (false, true) => Some(Style::European),
            _ => None,
        }
    }
}

/// What a table says of how its cells are written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    pub numbers: Proof,
    pub dates: Proof,
    pub decimal_point_usual: bool,
}

impl Habits {
    /// The style of a cell with two meanings, in a column that proves `own`.
    pub fn style(self, scale: Scale, own: Proof, usual: Option<Style>) -> Option<Style> {
        match self.witnesses(scale, usual) {
            _ if !own.is_silent() => own.style(),
            (Some(proved), Some(usual)) if proved != usual => None,
            (proved, usual) => proved.or(usual),
        }
    }

    /// Whether the other columns prove the style that is usual for the cell.
    pub fn confirm(self, scale: Scale, usual: Option<Style>) -> bool {
        let (proved, usual) = self.witnesses(scale, usual);
        proved.is_some() && proved == usual
    }

    fn witnesses(self, scale: Scale, usual: Option<Style>) -> (Option<Style>, Option<Style>) {
        match scale {
            Scale::Numbers => (self.numbers.style(), usual.filter(|_| self.decimal_point_usual)),
            Scale::Dates => (self.dates.style(), usual),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Stray,
    Ambiguous,
    OtherCurrency,
    DayCount,
    OtherUnit,
    /// Later rows show that cells of an earlier batch were taken in the wrong style, or may have been.
    Overturned,
}

#[derive(Debug)]
pub struct Reading {
    pub scale: Scale,
    /// By code. NaN for a gap and for a cell that could not be read.
    pub values: Vec<f64>,
    /// The code of a cell that could not be read, and why.
    pub fault: Option<(usize, Fault)>,
    pub proof: Proof,
    /// How many of the dictionary's cells are values, and how many different ones are neither values
    /// nor gaps.
    pub found: usize,
    pub strays: usize,
    /// The word that follows every number.
    pub unit: Option<String>,
    /// Cells that wait for `settle`: code, European value, usual style.
    open: Vec<(u32, f64, Option<Style>)>,
}

impl Reading {
    pub fn of(typed: &Typed) -> Self {
        // In a CSV file, these fractions would show how the other columns write theirs.
        let proof = Proof { american: typed.form == Form::Fraction, european: false };
        let (scale, values, open) = (typed.scale(), typed.values.clone(), Vec::new());
        let found = values.iter().filter(|value| !value.is_nan()).count();
        Self { scale, found, values, fault: None, proof, strays: 0, unit: None, open }
    }

    /// Gives up once there are more than `tolerated` strays.
    pub fn scan(dictionary: &Dictionary, scale: Scale, tolerated: usize) -> Self {
        let (values, open, proof) = (Vec::with_capacity(dictionary.len()), Vec::new(), Proof::default());
        let unit = if scale == Scale::Numbers { shared_unit(dictionary) } else { None };
        let mut reading = Self {
            scale,
            values,
            fault: None,
            proof,
            found: 0,
            strays: 0,
            unit: unit.map(str::to_owned),
            open,
        };
        let mut strays = HashSet::new();
        for cell in dictionary.iter().map(spelling::bare) {
            let amount = unit.and_then(|unit| cell.strip_suffix(unit)).map_or(cell, str::trim_end);
            if !reading.add(amount) && strays.insert(cell) {
                reading.strays += 1;
                if reading.strays > tolerated {
                    return reading;
                }
            }
        }
        if scale == Scale::Numbers && reading.fault.is_none() {
            reading.fault = currency(dictionary).and_then(|first| other_currency(dictionary, first));
        }
        reading
    }

    /// False for a stray.
    fn add(&mut self, cell: &str) -> bool {
        let code = self.values.len();
        let meaning = match self.scale {
            Scale::Numbers => number::parse(cell),
            Scale::Dates => date::parse(cell),
        };
        self.found += usize::from(meaning.is_some());
        self.values.push(match meaning {
            Some(Meaning::One(value, style)) => {
                self.proof.american |= style == Some(Style::American);
                self.proof.european |= style == Some(Style::European);
                value
            }
            Some(Meaning::Either { american, european, usual }) => {
                self.open.push((code as u32, european, usual));
                american
            }
            None => f64::NAN,
        });
        if self.scale == Scale::Dates && meaning.is_none() && date::is_day_count(cell) {
            self.fault.get_or_insert((code, Fault::DayCount));
            return true;
        }
        let read = meaning.is_some() || spelling::is_gap_among_values(cell);
        if !read {
            self.fault.get_or_insert((code, Fault::Stray));
        }
        read
    }

    /// The usual style of each cell that has two meanings.
    pub fn usual_styles(&self) -> impl Iterator<Item = Option<Style>> {
        self.open.iter().map(|&(_, _, usual)| usual)
    }

    /// Decides the cells that have two meanings.
    pub fn settle(mut self, habits: Habits) -> Self {
        for (code, european, usual) in std::mem::take(&mut self.open) {
            match habits.style(self.scale, self.proof, usual) {
                Some(Style::American) => {}
                Some(Style::European) => self.values[code as usize] = european,
                None => {
                    self.values[code as usize] = f64::NAN;
                    self.fault.get_or_insert((code as usize, Fault::Ambiguous));
                }
            }
        }
        self
    }
}

fn shared_unit(dictionary: &Dictionary) -> Option<&str> {
    let filled = dictionary.iter().map(spelling::bare).filter(|cell| !spelling::is_gap_among_values(cell));
    let mut units = filled.map(number::unit);
    let first = units.next()??;
    units.all(|unit| unit == Some(first)).then_some(first)
}

/// The first currency sign.
pub fn currency(dictionary: &Dictionary) -> Option<char> {
    // Only the dollar sign is ASCII.
    if dictionary.is_ascii() {
        return dictionary.contains('$').then_some('$');
    }
    dictionary.iter().find_map(number::currency)
}

pub fn other_currency(dictionary: &Dictionary, first: char) -> Option<(usize, Fault)> {
    let code =
        dictionary.iter().position(|cell| number::currency(cell).is_some_and(|other| other != first))?;
    Some((code, Fault::OtherCurrency))
}
