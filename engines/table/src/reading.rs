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
    pub fn and(self, other: Self) -> Self {
        Self { american: self.american || other.american, european: self.european || other.european }
    }

    fn style(self) -> Option<Style> {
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

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Stray,
    Ambiguous,
    OtherCurrency,
    DayCount,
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
    /// Whether every number is followed by the same word.
    pub has_unit: bool,
    /// Cells that wait for `settle`: code, European value, usual style.
    open: Vec<(u32, f64, Option<Style>)>,
}

impl Reading {
    pub fn of(typed: &Typed) -> Self {
        // In a CSV file, these fractions would show how the other columns write theirs.
        let proof = Proof { american: typed.form == Form::Fraction, european: false };
        let (scale, values, open) = (typed.scale(), typed.values.clone(), Vec::new());
        Self { scale, found: values.len(), values, fault: None, proof, strays: 0, has_unit: false, open }
    }

    /// Gives up once there are more than `tolerated` strays.
    pub fn scan(dictionary: &Dictionary, scale: Scale, tolerated: usize) -> Self {
        let (values, open, proof) = (Vec::with_capacity(dictionary.len()), Vec::new(), Proof::default());
        let unit = if scale == Scale::Numbers { shared_unit(dictionary) } else { None };
        let has_unit = unit.is_some();
        let mut reading = Self { scale, values, fault: None, proof, found: 0, strays: 0, has_unit, open };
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
            reading.fault = other_currency(dictionary).map(|code| (code, Fault::OtherCurrency));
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

    /// Decides the cells that have two meanings.
    pub fn settle(mut self, habits: Habits) -> Self {
        let (table, trust_usual) = match self.scale {
            Scale::Numbers => (habits.numbers, habits.decimal_point_usual),
            Scale::Dates => (habits.dates, true),
        };
        for (code, european, usual) in std::mem::take(&mut self.open) {
            let style = match (table.style(), usual.filter(|_| trust_usual)) {
                _ if self.proof.american || self.proof.european => self.proof.style(),
                (Some(proved), Some(usual)) if proved != usual => None,
                (proved, usual) => proved.or(usual),
            };
            match style {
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

fn other_currency(dictionary: &Dictionary) -> Option<usize> {
    // Only the dollar sign is ASCII, so ASCII text holds one currency at most.
    if dictionary.is_ascii() {
        return None;
    }
    let first = dictionary.iter().find_map(number::currency)?;
    dictionary.iter().position(|cell| number::currency(cell).is_some_and(|other| other != first))
}
