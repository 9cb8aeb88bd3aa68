//! Dataset versions, beside what `fit` does with them.

use serde_json::json;

use crate::home::{Home, PENGUINS, files_in};

#[test]
fn a_commit_leaves_out_homes_and_the_git_repository() {
    let home = Home::new();
    ["sub/.graven/log.sqlite", ".git/HEAD", "sub/kept"].iter().for_each(|name| home.write(name, "x"));
    let commit = || home.json("--home sub/state data commit all .");
    assert_eq!((&commit()["files"], &commit()["changed"]), (&json!(2), &json!(false)));
    home.json("--home sub/state data checkout all copy");
    assert_eq!(
        (home.read("copy/penguins.csv").as_str(), files_in(&home.path("copy/sub")).len()),
        (PENGUINS, 1)
    );
}

#[test]
fn fit_takes_a_dataset_that_is_its_table_and_drops_no_other_file() {
    let home = Home::new();
    home.write("rows/penguins.csv", PENGUINS);
    let commit = home.json("data commit penguins rows")["commit"].take();
    assert_eq!(home.fit("")["commit"], commit);
    home.write("rows/notes.txt", "mine");
    home.json("data commit penguins rows");
    assert!(home.refusal("fit penguins.csv --target species", 2).contains("--name"));
}

#[test]
fn of_two_fits_with_other_targets_at_once_only_one_gets_the_name() {
    let home = Home::new();
    let fits = ["species", "island"]
        .map(|target| home.start(&format!("fit penguins.csv --target {target} --trials 2 --budget 20s")));
    let mut statuses = fits.map(|fit| fit.wait().status);
    statuses.sort_unstable();
    assert_eq!((statuses, home.list("model list").len()), ([0, 2], 1));
}
