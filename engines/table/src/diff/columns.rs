//! Which old column has become which new one.

use std::collections::HashMap;
use std::hash::Hash;

use super::Versions;
use super::grid::{Grid, Written};
use super::pairs::{Both, NEW, OLD, Pairs, spread};

/// The rows, and the pairs of columns, in which a renamed column is looked for.
const TRIED_ROWS: usize = 200;
const TRIED_COLUMNS: usize = 40_000;

pub struct Shared<'a> {
    pub columns: Both<&'a Written>,
}

impl Shared<'_> {
    pub fn name(&self) -> &str {
        &self.columns[NEW].name
    }

    pub fn differs(&self, [old, new]: Both<u32>) -> bool {
        self.columns[OLD].text(old) != self.columns[NEW].text(new)
    }
}

pub fn by_name<'a>(old: &'a Grid, new: &'a Grid) -> Vec<Shared<'a>> {
    alike([old, new].map(|grid| grid.columns.iter().collect()), |column| column.name.clone())
}

/// The columns whose trait is that of exactly one column in each version.
fn alike<'a, T: Hash + Eq>(columns: Both<Vec<&'a Written>>, of: impl Fn(&Written) -> T) -> Vec<Shared<'a>> {
    if columns.iter().any(Vec::is_empty) {
        return Vec::new();
    }
    let mut groups: HashMap<T, Both<Vec<&Written>>> = HashMap::new();
    for (side, columns) in columns.into_iter().enumerate() {
        columns.into_iter().for_each(|column| groups.entry(of(column)).or_default()[side].push(column));
    }
    let single = groups.into_values().filter(|group| group.iter().all(|side| side.len() == 1));
    single.map(|group| Shared { columns: group.map(|side| side[0]) }).collect()
}

impl<'a> Versions<'a> {
    /// The columns that only one version has.
    pub(super) fn unshared(&self) -> Both<Vec<&'a Written>> {
        [(OLD, self.old), (NEW, self.new)].map(|(side, grid)| {
            let mut columns: Vec<_> = grid.columns.iter().map(Some).collect();
            self.shared.iter().for_each(|shared| columns[shared.columns[side].place] = None);
            columns.into_iter().flatten().collect()
        })
    }

    fn share(&mut self, more: Vec<Shared<'a>>) {
        self.shared.extend(more);
        self.shared.sort_by_key(|shared| shared.columns[NEW].place);
    }

    /// Matches columns whose names have the same letters and digits, then those with the same cells.
    pub(super) fn rename_equal_columns(&mut self) {
        self.share(alike(self.unshared(), |column| {
            column.name.to_lowercase().replace([' ', '_', '-', '.'], "")
        }));
        self.share(alike(self.unshared(), |column| column.hashes().fold(0, u64::wrapping_add)));
    }

    /// Matches columns that agree in nine of ten paired rows, and says whether there were any.
    pub(super) fn rename_agreeing_columns(&mut self, pairs: &Pairs) -> bool {
        let [old, mut new] = self.unshared();
        if !(1..=TRIED_COLUMNS).contains(&(old.len() * new.len())) {
            return false;
        }
        let by_place = || (0..self.old.rows().min(self.new.rows()) as u32).map(|row| [row; 2]).collect();
        let rows = spread(&if self.shared.is_empty() { by_place() } else { pairs.all() }, TRIED_ROWS);
        let before = new.len();
        for old in old {
            let differing = |new: &Written| {
                rows.iter().filter(|&&pair| Shared { columns: [old, new] }.differs(pair)).count()
            };
            let best = new.iter().map(|new| differing(new)).zip(0..).min();
            if let Some((_, at)) =
                best.filter(|(differing, _)| !rows.is_empty() && differing * 10 <= rows.len())
            {
                self.share(vec![Shared { columns: [old, new.remove(at)] }]);
            }
        }
        new.len() < before
    }

    /// The fewest shared columns whose moving explains the new order: all but a longest rising run.
    pub(super) fn moved(&self) -> Vec<String> {
        let place = |at: usize| self.shared[at].columns[OLD].place;
        let (mut ends, mut before) = (Vec::<usize>::new(), Vec::new());
        for at in 0..self.shared.len() {
            let length = ends.partition_point(|&end| place(end) < place(at));
            before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
            match ends.get_mut(length) {
                Some(end) => *end = at,
                None => ends.push(at),
            }
        }
        let mut names: Vec<_> = self.shared.iter().map(|shared| Some(shared.name().to_owned())).collect();
        std::iter::successors(ends.last().copied(), |&at| before[at]).for_each(|at| names[at] = None);
        names.into_iter().flatten().collect()
    }
}
