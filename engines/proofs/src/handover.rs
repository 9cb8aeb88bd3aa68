//! A handover is a note that names an old key and a new one, and is signed by both. So whoever
//! trusts either key can trust the other.

use crate::note;

/// The second line is never a number, so a handover cannot pass for a checkpoint.
const TITLE: &str = "graven key handover";

pub(crate) fn text(old: &str, new: &str) -> String {
    format!("{TITLE}\n{old}\n{new}\n")
}

/// The old key and the new one, if both signed.
fn open(handover: &str) -> Option<(String, String)> {
    let note = note::parse(handover).ok()?;
    let lines: Vec<_> = str::from_utf8(note.text()).ok()?.lines().collect();
    let [TITLE, old, new] = lines[..] else { return None };
    note::verify(&note, old).and(note::verify(&note, new)).ok().map(|()| (old.to_owned(), new.to_owned()))
}

/// A key and those that took over from it in turn. The handovers come oldest first.
pub fn later_keys(key: &str, handovers: &[&str]) -> Vec<String> {
    chain(key, handovers.iter().filter_map(|handover| open(handover)))
}

/// A key and those that it took over from in turn. The handovers come oldest first.
pub fn earlier_keys(key: &str, handovers: &[&str]) -> Vec<String> {
    chain(key, handovers.iter().rev().filter_map(|handover| open(handover)).map(|(old, new)| (new, old)))
}

fn chain(key: &str, links: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let mut keys = vec![key.trim().to_owned()];
    for (from, to) in links {
        if keys.last() == Some(&from) {
            keys.push(to);
        }
    }
    keys
}
