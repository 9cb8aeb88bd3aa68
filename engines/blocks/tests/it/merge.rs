use std::path::PathBuf;

use graven_blocks::{Tree, Writer};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::memory::{Memory, folder};

fn tree(words: &str) -> Tree {
    Writer::new(&Memory::default(), &[]).unwrap().add_folder(folder(words).path()).unwrap()
}

fn merge([base, ours, theirs]: [&str; 3]) -> Result<Tree, Vec<PathBuf>> {
    Tree::merge(&tree(base), &tree(ours), &tree(theirs))
}

#[test]
fn separate_changes_merge() {
    for (sides, merged) in [
        (["a=1 b=1 c=1", "a=2 b=1 c=1 d=1", "a=1 b=2"], "a=2 b=2 d=1"),
        (["a=1 b=1", "a=2", "a=2"], "a=2"),
        (["d/a=1", "d/", "d/a=1 d/b=1"], "d/b=1"),
        (["d=1", "d/", "d/a=1"], "d/a=1"),
        (["d/a=1 e=1", "d=1 e=1", "d/a=1 e=2"], "d=1 e=2"),
    ] {
        assert_eq!(merge(sides), Ok(tree(merged)), "{sides:?}");
    }
}

#[test]
fn clashes_are_named() {
    for (sides, clashes) in [
        (["a=1 b=1 c=1", "a=2 b=2 c=2", "a=3 c=1"], &["a", "b"][..]),
        (["", "a=1", "a=2"], &["a"]),
        (["", "d=1 d.x=1", "d/a=1 d/b=1"], &["d"]),
        (["d/a=1 e=1", "d=1 e=2", "d/a=1 d/b/c=1 e=3"], &["d", "e"]),
        (["", "d=1", "d/"], &["d"]),
    ] {
        assert_eq!(merge(sides), Err(clashes.iter().map(PathBuf::from).collect()), "{sides:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_merge_is_symmetric_and_keeps_a_lone_change(
        sides in prop::array::uniform3("(a=[12]|a/|a/x=[12]|a/x/y=1|a/z=1)? (b=[12]|b/x=1)?"),
    ) {
        let [base, ours, theirs] = sides.map(|words| tree(&words));
        prop_assert_eq!(Tree::merge(&base, &ours, &theirs), Tree::merge(&base, &theirs, &ours));
        prop_assert_eq!(Tree::merge(&base, &ours, &base), Ok(ours.clone()));
        prop_assert_eq!(Tree::merge(&base, &ours, &ours), Ok(ours));
    }
}
