//! Known random edits to random tables come back as the diff's counts.

use std::collections::BTreeMap;

use graven_table::diff::TableDiff;
use rand::prelude::*;

use crate::diff::{counts, diff, keyed};

type Rows = Vec<Vec<String>>;

/// A table and an edited copy. Column 0 is a key, which `text` may leave out.
struct Case {
    random: StdRng,
    /// How many values each of the other columns has.
    ranges: Vec<u32>,
    old: Rows,
    new: Rows,
    /// Added, removed, changed and the same.
    counts: [usize; 4],
    cells: BTreeMap<String, usize>,
}

impl Case {
    fn new(seed: u64, ranges: impl Fn(&mut StdRng) -> Vec<u32>, turnover: usize) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let mut ranges = ranges(&mut random);
        ranges.shuffle(&mut random);
        let height = random.random_range(200..3000);
        let [added, removed] = [(); 2].map(|()| random.random_range(0..=turnover));
        let mut row = |key: usize| {
            let cells = ranges.iter().map(|&range| random.random_range(0..range).to_string());
            [format!("k{key}")].into_iter().chain(cells).collect()
        };
        let (old, more): (Rows, Rows) =
            ((0..height).map(&mut row).collect(), (height..height + added).map(&mut row).collect());
        let (mut new, mut cells, changed) = (old.clone(), BTreeMap::new(), height / 100);
        (0..removed).for_each(|_| drop(new.remove(random.random_range(0..new.len()))));
        for row in rand::seq::index::sample(&mut random, new.len(), changed) {
            let column = random.random_range(1..=ranges.len());
            new[row][column] += "x";
            *cells.entry(format!("c{column}")).or_default() += 1;
        }
        new.extend(more);
        if seed.is_multiple_of(2) {
            new.shuffle(&mut random);
        }
        Self {
            random,
            ranges,
            old,
            new,
            counts: [added, removed, changed, height - removed - changed],
            cells,
        }
    }

    fn varied(seed: u64) -> Self {
        let small = |random: &mut StdRng| {
            (0..random.random_range(1..40)).map(|_| random.random_range(2..30)).collect::<Vec<_>>()
        };
        Self::new(seed, |random| [vec![1 << 30; 4], small(random)].concat(), 20)
    }

    fn without_key(&self) -> TableDiff {
        diff(text(&self.old, None), text(&self.new, None))
    }

    #[track_caller]
    fn check(&self, found: &TableDiff, seed: u64) {
        let cells = found.columns.changed.iter().map(|column| (column.name.clone(), column.cells as usize));
        assert_eq!(
            (counts(found), cells.collect()),
            (self.counts, self.cells.clone()),
            "seed {seed}, {:?}",
            self.ranges
        );
    }

    fn rewrite(&mut self, column: usize, cell: impl Fn(&mut StdRng, &str) -> String) {
        self.new.iter_mut().for_each(|row| row[column] = cell(&mut self.random, &row[column]));
        let kept = self.counts[2] + self.counts[3];
        (self.counts[2], self.counts[3]) = (kept, 0);
        self.cells.insert(format!("c{column}"), kept);
    }
}

fn text(rows: &Rows, key: Option<&str>) -> String {
    let header = [key.unwrap_or_default().to_owned()]
        .into_iter()
        .chain((1..rows[0].len()).map(|at| format!("c{at}")))
        .collect();
    [&header].into_iter().chain(rows).map(|row| row[usize::from(key.is_none())..].join(",") + "\n").collect()
}

#[test]
fn with_a_key_that_is_given_or_found() {
    for seed in 0..20 {
        let case = Case::new(seed, |random| vec![3; random.random_range(1..6)], 50);
        case.check(&keyed(text(&case.old, Some("k")), text(&case.new, Some("k")), &["k"]), seed);
        case.check(&diff(text(&case.old, Some("user_id")), text(&case.new, Some("user_id"))), seed);
    }
}

#[test]
fn without_a_key() {
    for seed in 0..20 {
        let case = Case::varied(seed);
        case.check(&case.without_key(), seed);
    }
}

#[test]
fn without_a_key_among_many_copies() {
    for seed in 0..40 {
        let case = Case::new(seed, |random| vec![random.random_range(2..5); random.random_range(4..9)], 0);
        let (found, [_, _, edited, untouched]) = (case.without_key(), case.counts);
        if seed % 2 == 1 {
            case.check(&found, seed);
        }
        // After a shuffle, an edited row may be one cell away from several, and take another's partner.
        let [_, _, changed, same] = counts(&found);
        assert!(same == untouched && changed * 4 >= edited * 3, "seed {seed}: {changed} of {edited}");
    }
}

#[test]
fn with_a_column_added() {
    for seed in 0..10 {
        let mut case = Case::varied(seed);
        case.new.iter_mut().for_each(|row| row.push(case.random.random::<u8>().to_string()));
        let found = case.without_key();
        case.check(&found, seed);
        assert_eq!(found.columns.added.len(), 1);
    }
}

#[test]
fn with_a_column_rewritten() {
    for seed in 0..30 {
        let mut case = Case::varied(seed);
        let column = case.random.random_range(1..=case.ranges.len());
        let range = case.ranges[column - 1];
        case.rewrite(column, |_, cell| match (seed % 3, cell.parse::<u32>()) {
            (0, Ok(number)) => ((number + 1) % range).to_string(),
            (1, _) => format!("{cell}.0"),
            _ => format!("new {cell}"),
        });
        case.check(&case.without_key(), seed);
    }
}

#[test]
fn the_counts_add_up_whatever_the_tables() {
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..2000 {
        let (width, range) = (random.random_range(2..6), random.random_range(1..5));
        let [mut old, mut new] = [(); 2].map(|()| -> Rows {
            let height = random.random_range(1..30);
            let mut row =
                || {
                    (0..width)
                        .map(|at| {
                            if at == 0 {
                                String::new()
                            } else {
                                format!("v{}", random.random_range(0..range))
                            }
                        })
                        .collect()
                };
            (0..height).map(|_| row()).collect()
        });
        let [added, removed, changed, same] = counts(&diff(text(&old, None), text(&new, None)));
        assert_eq!([removed + changed + same, added + changed + same], [old.len(), new.len()]);
        old.retain(|row| new.iter().position(|other| other == row).map(|at| new.remove(at)).is_some());
        assert_eq!(same, old.len());
    }
}
