//! Random histories of a dataset, beside a model that keeps whole copies in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use graven_values::Code;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};

use crate::home::Home;
use crate::stock::{Files, Stock, edit, mark, marks, name, rows};

#[derive(Clone)]
struct Version {
    name: String,
    files: Files,
}

struct World<'a> {
    stock: Stock<'a>,
    rng: StdRng,
    main: Vec<Version>,
    /// Each open branch's base, and then its commits.
    branches: BTreeMap<&'static str, Vec<Version>>,
    pruned: Vec<Version>,
    /// What main has held since the last collection, and so may still be stored.
    uncollected: BTreeSet<String>,
    seen: BTreeSet<&'static str>,
}

impl<'a> World<'a> {
    fn new(home: &'a Home, seed: u64) -> Self {
        let (stock, mut rng) = (Stock::of(home), StdRng::seed_from_u64(seed));
        let files =
            Files::from(["a.csv", "b.csv", "c.txt"].map(|name| (name.to_owned(), rows(&mut rng, 150))));
        let main = vec![Version { name: stock.commit("main", &files), files }];
        let (branches, pruned, uncollected, seen) = Default::default();
        Self { stock, rng, main, branches, pruned, uncollected, seen }
    }

    fn head(&self) -> &Version {
        self.main.last().unwrap()
    }

    fn live(&self) -> impl Iterator<Item = &Version> {
        self.main.iter().chain(self.branches.values().flatten())
    }

    fn change(&mut self, mut files: Files) -> Files {
        let rng = &mut self.rng;
        let some = files.keys().choose(rng).unwrap().clone();
        match (rng.random_range(0..8), self.pruned.choose(rng)) {
            (0, _) => drop(files.insert(mark(rng), rows(rng, 20))),
            (1, _) if files.len() > 2 => drop(files.remove(&some)),
            // Brings back blocks that a collection may or may not have freed.
            (2, Some(old)) => files.extend(old.files.clone().into_iter().choose(rng)),
            _ => edit(rng, files.get_mut(&some).unwrap()),
        }
        files
    }

    fn commit(&mut self, branch: &'static str) {
        let base = vec![self.head().clone()];
        let parent = self.branches.get(branch).unwrap_or(&base).last().unwrap().files.clone();
        let files = self.change(parent.clone());
        let version = Version { name: self.stock.commit(branch, &files), files };
        let line =
            if branch == "main" { &mut self.main } else { self.branches.entry(branch).or_insert(base) };
        line.extend((version.files != parent).then_some(version));
    }

    fn merge(&mut self, branch: &'static str) {
        let line = &self.branches[branch];
        let (base, ours, mut files) =
            (&line[0].files, &line.last().unwrap().files, self.head().files.clone());
        let paths: BTreeSet<_> = base.keys().chain(ours.keys()).collect();
        let changed: Vec<_> = paths.into_iter().filter(|path| ours.get(*path) != base.get(*path)).collect();
        let merged = self.stock.client.merge_branch(&name("d"), &name(branch));
        if changed.iter().any(|path| ![base.get(*path), ours.get(*path)].contains(&files.get(*path))) {
            assert_eq!(merged.err().map(|error| error.code), Some(Code::Conflict));
            self.seen.insert("clash");
            return;
        }
        for path in changed {
            files.remove(path);
            files.extend(ours.get(path).map(|text| (path.clone(), text.clone())));
        }
        let merged = merged.unwrap();
        assert_eq!(merged.changed, files != self.head().files);
        self.main
            .extend(merged.changed.then(|| Version { name: format!("d@{}", merged.commit.commit), files }));
        self.branches.remove(branch);
        self.seen.insert("merge");
    }

    fn discard(&mut self, branch: &'static str) {
        self.stock.client.discard_branch(&name("d"), &name(branch)).unwrap();
        self.branches.remove(branch);
        self.seen.insert("discard");
    }

    fn prune(&mut self) {
        let keep = self.rng.random_range(1..6);
        let pruned = self.stock.client.prune_versions(&name("d"), None, Some(keep as u32), false).unwrap();
        let is_free = |old: &mut Version| self.branches.values().all(|line| line[0].name != old.name);
        let gone: Vec<_> = self.main.extract_if(..self.main.len().saturating_sub(keep), is_free).collect();
        let names = pruned.commits.iter().map(|id| format!("d@{id}"));
        assert!(names.eq(gone.iter().map(|old| old.name.clone())));
        for old in &gone {
            assert!(self.stock.checkout(&old.name).unwrap_err().message.contains("pruned"));
        }
        self.seen.extend((!pruned.held.is_empty()).then_some("held"));
        self.pruned.extend(gone);
    }

    fn collect(&mut self) {
        let freed = || self.stock.client.collect(None, Duration::ZERO).unwrap().files;
        let first = freed();
        // The first may leave enough small packs to be worth joining.
        let second = freed();
        assert!(second == 0 || second >= 8 && freed() == 0, "a second collection found blocks to free");
        self.seen.extend((first > 0).then_some("repack"));
        self.uncollected = &self.uncollected & &marks(self.live().map(|version| &version.files));
    }

    fn check_out_all(&self) {
        for version in self.live() {
            assert!(self.stock.checkout(&version.name).unwrap() == version.files, "{} differs", version.name);
        }
    }

    fn step(&mut self) {
        self.uncollected.extend(marks([&self.main.last().unwrap().files]));
        let branch = ["one", "two"][self.rng.random_range(0..2)];
        match (self.rng.random_range(0..16), self.branches.contains_key(branch)) {
            (0..=4, _) => return self.commit("main"),
            (5..=6, true) => self.merge(branch),
            (7, true) => self.discard(branch),
            (8..=9, _) => return self.prune(),
            (10..=11, _) => self.collect(),
            _ => return self.commit(branch),
        }
        let (found, live) = (self.stock.recoverable(), marks(self.live().map(|version| &version.files)));
        assert!(live.is_subset(&found), "live rows are lost");
        assert!((&found - &live).is_subset(&self.uncollected), "rows that should be gone can be recovered");
        self.check_out_all();
    }
}

#[test]
fn kept_versions_check_out_exactly_and_nothing_else_can_be_recovered() {
    let mut seen = BTreeSet::new();
    for seed in 0..4 {
        let home = if seed == 0 { Home::on_postgres() } else { Home::new() };
        let mut world = World::new(&home, seed);
        (0..70).for_each(|_| world.step());
        world.check_out_all();
        assert!(world.stock.client.verify_data(None).unwrap().affected.is_empty());
        home.json("audit replay");
        seen.extend(world.seen);
    }
    assert_eq!(Vec::from_iter(seen), ["clash", "discard", "held", "merge", "repack"]);
}
