//! Chooses the columns to learn from.

use std::collections::{HashMap, HashSet};

use graven_table::{Column, Kind, Table};
use graven_values::{Error, Result};

use super::Options;
use crate::features::{Reader, Readers};
use crate::parallel;

/// In fewer rows, a column may well have no value twice by chance.
const MIN_ROWS_FOR_ID: usize = 10;

/// Readers of the columns that are of use, going by all the given rows.
pub fn readers(table: &Table, rows: &[u32], options: &Options, notes: &mut Vec<String>) -> Result<Readers> {
    let columns = chosen(table, options)?;
    // A column that the user named, or the only one there is, is meant to be used.
    let screened = options.features.is_empty() && columns.len() > 1;
    let repeats = if screened { repeats(&columns, rows) } else { vec![false; columns.len()] };
    let fitted = parallel::map(options.threads, columns.len(), |at| -> Result<_> {
        if repeats[at] {
            return Ok(Err("it repeats an earlier column"));
        }
        if screened && is_id(columns[at])? {
            return Ok(Err("it numbers the rows; name it in --features to keep it"));
        }
        Ok(Reader::fit(columns[at], rows)?.ok_or("it never varies, or none of its values repeat"))
    });
    let mut readers = Vec::new();
    for (column, fitted) in columns.iter().zip(fitted) {
        match fitted? {
            Ok(reader) => readers.push(reader),
            Err(reason) => notes.push(format!("column {:?} was left out: {reason}", column.name())),
        }
    }
    Ok(Readers(readers))
}

/// Fits the readers again on the training rows alone. One that finds nothing there is kept for the
/// refit, so that a model's features are always the columns that decided its held-out rows.
pub fn narrow(readers: Readers, table: &Table, training: &[u32], threads: usize) -> Result<Readers> {
    let fitted = parallel::map(threads, readers.0.len(), |at| {
        Reader::fit(table.column(&readers.0[at].column)?, training)
    });
    let narrowed = fitted.into_iter().zip(readers.0).map(|(fitted, whole)| Ok(fitted?.unwrap_or(whole)));
    narrowed.collect::<Result<_>>().map(Readers)
}

fn chosen<'a>(table: &'a Table, options: &Options) -> Result<Vec<&'a Column>> {
    let named = |names: &[String]| -> Result<HashSet<&str>> {
        names.iter().map(|name| Ok(table.column(name)?.name())).collect()
    };
    let (wanted, ignored) = (named(&options.features)?, named(&options.ignore)?);
    let target = table.column(&options.target)?.name();
    if wanted.contains(target) {
        return Err(Error::invalid(format!("the target {target:?} cannot also be a feature"))
            .hint("drop it from --features"));
    }
    let kept =
        |name| name != target && !ignored.contains(name) && (wanted.is_empty() || wanted.contains(name));
    let columns: Vec<_> = table.columns().iter().filter(|column| kept(column.name())).collect();
    if columns.is_empty() {
        return Err(Error::invalid(format!("{} has no column left to learn {target:?} from", table.name()))
            .hint("a table needs a column besides the target and those in --ignore"));
    }
    Ok(columns)
}

/// For each column, whether an earlier one has the same cells in these rows.
fn repeats(columns: &[&Column], rows: &[u32]) -> Vec<bool> {
    const GLANCED: usize = 64;
    let mut alike: HashMap<Vec<&str>, Vec<&Column>> = HashMap::new();
    let mut repeats = Vec::new();
    for &column in columns {
        let glance = rows.iter().step_by(rows.len().div_ceil(GLANCED)).map(|row| column.text(*row as usize));
        let earlier = alike.entry(glance.collect()).or_default();
        let same =
            |other: &&Column| rows.iter().all(|row| other.text(*row as usize) == column.text(*row as usize));
        let repeated = rows.len() >= MIN_ROWS_FOR_ID && earlier.iter().any(same);
        earlier.extend((!repeated).then_some(column));
        repeats.push(repeated);
    }
    repeats
}

/// Whole numbers that count the rows from 0 or 1, or that never repeat and are named as an id.
fn is_id(column: &Column) -> Result<bool> {
    if column.kind() != Kind::Number {
        return Ok(false);
    }
    let values = column.numbers()?;
    if values.len() < MIN_ROWS_FOR_ID {
        return Ok(false);
    }
    let counts = [0.0, 1.0].contains(&values[0]) && values.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    let mut seen = HashSet::new();
    let unique = |value: &f64| value.fract() == 0.0 && seen.insert(value.to_bits());
    Ok(counts || (named_as_id(column.name()) && values.iter().all(unique)))
}

fn named_as_id(name: &str) -> bool {
    let lower = name.to_lowercase();
    let mut words = lower.split(|letter: char| !letter.is_alphanumeric());
    name.ends_with("Id")
        || name.ends_with("ID")
        || words.any(|word| matches!(word, "id" | "rownames" | "unnamed"))
}
