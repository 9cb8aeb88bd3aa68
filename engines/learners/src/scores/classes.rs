//! One numbering of classes, for columns that may each spell them in their own way.

use std::collections::{HashMap, HashSet};

use graven_table::{Categories, Column};

/// Keeps a metric's name within the log's limit.
const MAX_NAME_CHARS: usize = 50;

/// In the order met, and as first spelled.
#[derive(Default)]
pub(super) struct Classes {
    pub names: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl Classes {
    pub fn number(&mut self, name: &str) -> usize {
        *self.numbers.entry(identity(name)).or_insert_with(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        })
    }

    /// Each row's class, if it has one.
    pub fn of_rows(&mut self, column: &Column) -> Vec<Option<usize>> {
        let Categories { levels, codes } = &*column.categories();
        let numbers: Vec<_> = levels.iter().map(|level| self.number(level)).collect();
        codes.iter().map(|code| numbers.get(*code as usize).copied()).collect()
    }

    /// The first `count` classes in a model's order: numbers by value, and texts by their bytes.
    pub fn in_order(&self, count: usize) -> Vec<usize> {
        let value = |name: &String| identity(name).parse().unwrap_or(f64::INFINITY);
        let values: Vec<f64> = self.names.iter().map(value).collect();
        let mut order: Vec<_> = (0..count).collect();
        order.sort_by(|&a, &b| values[a].total_cmp(&values[b]).then(self.names[a].cmp(&self.names[b])));
        order
    }

    /// Each class as a gate can name it. Of two that come out alike, as `<5` and `>5` do, the later
    /// gets a number.
    pub fn metric_names(&self) -> Vec<String> {
        let mut taken = HashSet::new();
        let usable =
            |c: char| if c.is_whitespace() || c.is_control() || "<>=!".contains(c) { '_' } else { c };
        let unique = |name: &String| {
            let plain: String = name.chars().take(MAX_NAME_CHARS).map(usable).collect();
            let (mut name, mut count) = (plain.clone(), 1);
            while !taken.insert(name.clone()) {
                count += 1;
                name = format!("{plain}_{count}");
            }
            name
        };
        self.names.iter().map(unique).collect()
    }
}

/// What the spellings of one class share. As in Python, `True`, `1` and `1.0` are one. As in a table,
/// letter case counts only in a code of one or two characters.
fn identity(name: &str) -> String {
    let name = name.trim();
    let folded = if name.chars().nth(2).is_some() { name.to_lowercase() } else { name.to_owned() };
    match (folded.as_str(), name.split_once('.')) {
        ("true", _) => "1".to_owned(),
        ("false", _) => "0".to_owned(),
        (_, Some((whole, zeros))) if whole.parse::<i64>().is_ok() && zeros.bytes().all(|b| b == b'0') => {
            whole.to_owned()
        }
        _ => folded,
    }
}
