//! Random tables with no key, and the edits that people make to them.

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

pub struct Table {
    pub rng: StdRng,
    pub rows: Vec<Vec<String>>,
    pub delimiter: &'static str,
    pub newline: &'static str,
    /// What each column's cells are like.
    pub styles: Vec<usize>,
}

const STYLES: usize = 6;

fn cell(rng: &mut StdRng, style: usize) -> String {
    match style {
        0 => rng.random_range(0..100_000).to_string(),
        1 => ["red", "green", "", "blue"][rng.random_range(0..4)].into(),
        2 => format!("{:032x}", rng.random::<u128>()),
        3 => format!("\"{}, \"\"and\"\"; more\"", rng.random_range(0..1000)),
        4 => format!("{:.4}", rng.random::<f64>()),
        _ => rng.random_range(0..2).to_string(),
    }
}

impl Table {
    pub fn new(seed: u64, rows: usize, styles: &[usize]) -> Self {
        let rng = StdRng::seed_from_u64(seed);
        let mut table = Self { rng, rows: vec![], delimiter: ",", newline: "\n", styles: styles.to_vec() };
        table.insert(0, rows);
        table
    }

    pub fn random(seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let styles: Vec<_> = (0..rng.random_range(1..9)).map(|_| rng.random_range(0..STYLES)).collect();
        let (delimiter, newline) =
            ([",", "\t", ";"][rng.random_range(0..3)], ["\n", "\r\n"][rng.random_range(0..2)]);
        Self { delimiter, newline, ..Self::new(seed, rng.random_range(20..800), &styles) }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.rows.iter().map(|row| row.join(self.delimiter) + self.newline).collect::<String>().into()
    }

    pub fn insert(&mut self, place: usize, count: usize) {
        let row = |_| self.styles.iter().map(|style| cell(&mut self.rng, *style)).collect();
        let rows: Vec<_> = (0..count).map(row).collect();
        self.rows.splice(place..place, rows);
    }

    pub fn edit_cells(&mut self, share: f64) {
        for _ in 0..(self.rows.len() as f64 * share).ceil() as usize {
            let row = self.rng.random_range(0..self.rows.len());
            let column = self.rng.random_range(0..self.styles.len());
            self.rows[row][column] = cell(&mut self.rng, 0);
        }
    }

    pub fn delete(&mut self, share: f64) {
        self.rows.retain(|_| !self.rng.random_bool(share));
    }

    pub fn add_column(&mut self, column: usize, style: usize) {
        self.styles.insert(column, style);
        self.rows.iter_mut().for_each(|row| row.insert(column, cell(&mut self.rng, style)));
    }

    pub fn drop_column(&mut self, column: usize) {
        self.styles.remove(column);
        self.rows.iter_mut().for_each(|row| _ = row.remove(column));
    }

    pub fn rewrite_column(&mut self, column: usize, style: usize) {
        self.drop_column(column);
        self.add_column(column, style);
    }

    pub fn swap_columns(&mut self, first: usize, second: usize) {
        self.styles.swap(first, second);
        self.rows.iter_mut().for_each(|row| row.swap(first, second));
    }

    pub fn shuffle(&mut self) {
        self.rows.shuffle(&mut self.rng);
    }

    pub fn edit_somehow(&mut self) {
        let (row, style) = (self.rng.random_range(0..self.rows.len()), self.rng.random_range(0..STYLES));
        let column = self.rng.random_range(0..self.styles.len());
        match self.rng.random_range(0..12) {
            0 => self.insert(row, 30),
            1 if self.rows.len() > 40 => self.delete(0.1),
            2 => self.add_column(column, style),
            3 if self.styles.len() > 1 => self.drop_column(column),
            4 => self.rewrite_column(column, style),
            5 => self.swap_columns(0, column),
            6 => self.shuffle(),
            7 => self.rows.extend_from_within(row..self.rows.len().min(row + 50)),
            8 => self.newline = if self.newline == "\n" { "\r\n" } else { "\n" },
            9 => {
                self.rows[row][column] = ["a,b", "\"two\nlines\"", "5\" nail", "\r", "\n\n"][style % 5].into()
            }
            _ => self.edit_cells(0.05),
        }
    }
}
