//! From the header as written to one name for each column.

use std::collections::{HashMap, HashSet};

use crate::cells::Cells;
use crate::spelling::{bare, composed};

/// Drops columns by their place, name and cells. A second `x` becomes `x_2`, and an unnamed column `unnamed`.
pub fn named_columns(
    header: &[String],
    columns: Vec<Cells>,
    mut drops: impl FnMut(usize, &str, &Cells) -> bool,
) -> (Vec<String>, Vec<Cells>) {
    let header: Vec<_> = header.iter().map(|name| composed(bare(name))).collect();
    let mut taken: HashSet<String> = header.iter().map(|name| name.to_string()).collect();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    let columns = header.iter().zip(columns).enumerate();
    columns
        .filter(|(place, (name, cells))| !drops(*place, name, cells))
        .map(|(_, (name, cells))| {
            let count = counts.entry(name).or_default();
            let stem = if name.is_empty() { "unnamed" } else { name };
            loop {
                *count += 1;
                let unique = if *count == 1 { stem.to_owned() } else { format!("{stem}_{count}") };
                if unique == *name || taken.insert(unique.clone()) {
                    return (unique, cells);
                }
            }
        })
        .unzip()
}

/// An unnamed column that is empty, or that comes first and numbers the rows as pandas and R do.
/// Row numbers would leak the order of a sorted table into a model.
pub fn is_leftover(place: usize, name: &str, cells: &Cells) -> bool {
    let counts = || cells.dictionary.iter().all(|cell| bare(cell).parse::<u64>().is_ok());
    (place == 0 && matches!(name, "" | "Unnamed: 0") && counts()) || is_blank(name, cells)
}

/// What a separator at the end of each line leaves.
pub fn is_blank(name: &str, cells: &Cells) -> bool {
    name.is_empty() && cells.dictionary.iter().all(|cell| bare(cell).is_empty())
}
