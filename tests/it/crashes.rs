//! Each change to a dataset, killed or out of room at some point on its way.

use std::fs;
use std::time::{Duration, Instant};

use graven_blocks::Packs;
use graven_values::Code;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::home::{Home, Ran};
use crate::stock::{Files, Stock, edit, marks, name, read_folder, rows, write_folder};

const CHANGES: [&str; 6] = [
    "data commit d work",
    "data commit d work --branch side",
    "data merge d@side",
    "data discard d@side",
    "data prune d --keep 1",
    "data gc",
];
const KILLS: usize = 6;

/// The files of every version that can be checked out, newest first, each with its branch.
type State = Vec<(String, Files)>;

/// A home on which each of the changes has work to do.
fn stocked() -> Home {
    let (home, mut rng) = (Home::new(), StdRng::seed_from_u64(1));
    let stock = Stock::of(&home);
    let mut files = Files::from([("a.csv".to_owned(), rows(&mut rng, 2000))]);
    for branch in ["main", "main", "main", "side"] {
        edit(&mut rng, files.get_mut("a.csv").unwrap());
        files.insert("b.csv".to_owned(), rows(&mut rng, 2000));
        stock.commit(branch, &files);
    }
    stock.client.prune_versions(&name("d"), None, Some(2), false).unwrap();
    files.insert("c.csv".to_owned(), rows(&mut rng, 2000));
    write_folder(&home.path("work"), &files);
    drop(stock);
    home
}

fn copy_of(original: &Home) -> Home {
    let home = Home::new();
    Ran::from(home.program("cp").arg("-R").arg(original.path(".")).arg(".").output().unwrap()).exited(0);
    home
}

fn state(stock: &Stock) -> State {
    let mut commits = stock.client.commits(&name("d"), None).unwrap();
    commits.retain(|commit| !commit.pruned && commit.temporary.as_ref().is_none_or(|fate| fate == "open"));
    let files = |id| stock.checkout(&format!("d@{id}")).unwrap();
    commits.iter().map(|commit| (commit.branch.to_string(), files(commit.commit))).collect()
}

/// What a change does when nothing gets in its way.
struct Rehearsal {
    change: &'static str,
    before: State,
    after: State,
    work: Files,
    took: Duration,
}

impl Rehearsal {
    fn new(original: &Home, change: &'static str) -> Self {
        let home = copy_of(original);
        let (before, began) = (state(&Stock::of(&home)), Instant::now());
        home.json(change);
        let (took, work) = (began.elapsed(), read_folder(&original.path("work")));
        Self { change, before, after: state(&Stock::of(&home)), work, took }
    }

    /// The change happened wholly or not at all, a retry finishes it, and collection clears up.
    fn check(&self, home: &Home, acknowledged: bool, when: &str) {
        let (stock, change) = (Stock::of(home), self.change);
        let found = state(&stock);
        assert!(found == self.after || !acknowledged && found == self.before, "{change}, {when}");
        assert!(read_folder(&home.path("work")) == self.work, "{change}, {when}");
        let is_closed = found.iter().all(|(branch, _)| branch != "side");
        home.run(change).exited(if is_closed { 2 } else { 0 });
        stock.client.collect(None, Duration::ZERO).unwrap();
        assert!(state(&stock) == self.after, "{change}, {when}");
        assert!(stock.recoverable() == marks(self.after.iter().map(|(_, files)| files)), "{change}, {when}");
    }
}

#[test]
fn a_change_that_is_killed_loses_no_version() {
    let (original, mut rng) = (stocked(), StdRng::seed_from_u64(1));
    for change in CHANGES {
        let (rehearsal, mut killed) = (Rehearsal::new(&original, change), 0);
        // The wait shrinks after each miss, so that a machine whose speed varies gets its kills too.
        let mut span = rehearsal.took;
        while killed < KILLS {
            let (home, wait) = (copy_of(&original), span.mul_f64(rng.random()));
            let mut process = home.command(change).spawn().unwrap();
            std::thread::sleep(wait);
            process.kill().unwrap();
            let status = process.wait().unwrap().code();
            assert!(matches!(status, None | Some(0)), "{change} exited with {status:?}");
            rehearsal.check(&home, status.is_some(), &format!("killed after {wait:?}"));
            if status.is_none() { killed += 1 } else { span = span.mul_f64(0.8) }
        }
    }
}

/// Runs the change while no file may grow past a size, as on a disk that is full.
fn with_room(home: &Home, change: &str, kibibytes: u32) -> Ran {
    let script = format!("trap '' XFSZ; ulimit -f {}; exec \"$0\" {change}", 2 * kibibytes);
    home.program("sh").args(["-c", &script, env!("CARGO_BIN_EXE_graven")]).output().unwrap().into()
}

#[test]
fn a_change_that_runs_out_of_room_loses_no_version() {
    let (original, mut errors) = (stocked(), String::new());
    for change in CHANGES {
        let rehearsal = Rehearsal::new(&original, change);
        for kibibytes in [0, 8, 16, 32, 48, 96] {
            let home = copy_of(&original);
            // While another process has the databases open, their side files are in place, so
            // that the change gets as far as its own writes.
            let other = (kibibytes > 0).then(|| Stock::of(&home));
            other.iter().for_each(|other| drop(other.client.datasets().unwrap()));
            let ran = with_room(&home, change, kibibytes);
            assert!(ran.status == 0 && kibibytes > 0 || ran.err.contains("error: "), "{change}: {}", ran.err);
            drop(other);
            rehearsal.check(&home, ran.status == 0, &format!("with {kibibytes} KiB: {}", ran.err));
            errors += &ran.err;
        }
    }
    for stage in ["blob store", "log", "views"] {
        assert!(errors.contains(stage), "no write to the {stage} failed: {errors}");
    }
}

#[test]
fn a_deletion_that_was_cut_short_is_finished_by_the_next_collection() {
    let home = stocked();
    let packs: Vec<_> = home.packs().into_iter().map(|path| (fs::read(&path).unwrap(), path)).collect();
    home.json("data gc");
    let collected = home.packs();
    packs.iter().for_each(|(bytes, path)| fs::write(path, bytes).unwrap());
    assert_ne!(home.packs(), collected);
    // Until then readers are sent to the new packs, since the old ones may go under them.
    let (client, stale) = (Stock::of(&home).client, packs.iter().find(|(_, path)| !collected.contains(path)));
    let id = stale.unwrap().1.file_name().unwrap().to_str().unwrap().parse().unwrap();
    assert_eq!(client.size(id).unwrap_err().code, Code::NotFound);
    assert!(!client.moved(id).unwrap().is_empty());
    home.json("data gc --min-age 0");
    assert_eq!(home.packs(), collected);
}
