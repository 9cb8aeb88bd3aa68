//! Seeded tables whose last column, `y`, is the target, and islands of them.

use std::fmt::Display;

use graven_sketches::{Geometry, Kind, Options, Scale, Sketch, View, layout_of};
use graven_table::Table;
use graven_values::Layout;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub const KINDS: [Kind; 3] = [Kind::Rkme, Kind::Centres, Kind::Columns];

/// Standard normal numbers.
pub fn noise(seed: u64, rows: usize, width: usize) -> Vec<Vec<f64>> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut normal = || {
        let [radius, angle] = [1.0 - random.random::<f64>(), random.random()];
        (-2.0 * radius.ln()).sqrt() * (std::f64::consts::TAU * angle).cos()
    };
    (0..rows).map(|_| (0..width).map(|_| normal()).collect()).collect()
}

pub fn csv(header: &str, lines: impl IntoIterator<Item = String>) -> Table {
    let lines: Vec<String> = lines.into_iter().collect();
    Table::parse(format!("{header}\n{}\n", lines.join("\n")).as_bytes(), "rows.csv").unwrap()
}

/// Columns `x0`, `x1` and so on, then `y`.
pub fn table<T: Display>(rows: &[Vec<T>]) -> Table {
    let header: String = (1..rows[0].len()).map(|at| format!("x{},", at - 1)).collect();
    let line = |row: &Vec<T>| row.iter().map(T::to_string).collect::<Vec<_>>().join(",");
    csv(&format!("{header}y"), rows.iter().map(line))
}

pub fn layout(table: &Table, classifies: bool) -> Layout {
    let columns: Vec<_> = table.columns().iter().map(|column| column.name()).collect();
    layout_of(table, "y", classifies, &columns, None).unwrap()
}

pub fn labelled() -> Options<'static> {
    Options { target: Some("y"), ..Options::default() }
}

pub fn sketch(table: &Table, layout: &Layout) -> Sketch {
    Sketch::build(table, layout, &labelled()).unwrap()
}

/// Numbers with gaps, a heavy tail, a date, a category and a class.
pub fn mixed(seed: u64, rows: usize, shift: f64) -> Table {
    let line = |row: Vec<f64>| {
        let age = if row[4] > 1.0 { String::new() } else { format!("{:.0}", 40.0 + 8.0 * (row[0] + shift)) };
        let income = 1e4 * (2.0 * (row[1] + shift)).exp();
        let day = (15.0 + 4.0 * (row[2] + shift)).clamp(1.0, 28.0) as u32;
        let town = ["Oslo", "Lima, Peru", "Kyoto"][(row[3] + shift + 1.5).clamp(0.0, 2.0) as usize];
        format!("{age},{income:.2},2024-03-{day:02},\"{town}\",{}", if row[0] > 0.0 { "yes" } else { "no" })
    };
    csv("age,income,joined,town,y", noise(seed, rows, 5).into_iter().map(line))
}

pub struct Island {
    pub geometry: Geometry,
    pub members: Vec<Sketch>,
}

impl Island {
    pub fn new(layout: &Layout, members: Vec<Sketch>) -> Self {
        Self { geometry: Geometry::new(layout, &Scale::fit(layout, &members)), members }
    }

    pub fn distances(&self, user: &Sketch, view: View) -> Vec<f64> {
        let embed = |sketch| self.geometry.embed(sketch, view);
        let user = embed(user);
        self.members.iter().map(|member| self.geometry.distance(&user, &embed(member))).collect()
    }

    /// The members, the nearest first.
    pub fn ranking(&self, user: &Sketch, view: View) -> Vec<usize> {
        let distances = self.distances(user, view);
        assert!(distances.iter().all(|distance| distance.is_finite()), "{distances:?}");
        let mut order: Vec<usize> = (0..distances.len()).collect();
        order.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
        order
    }
}
