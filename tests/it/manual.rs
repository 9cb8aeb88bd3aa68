//! Runs the manual's examples: each `console` block of a page, in order, in one home.

use std::path::Path;

use crate::home::{Home, Ran, files_in};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

fn commands(page: &str) -> Vec<&str> {
    let blocks = page.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.flat_map(str::lines).filter_map(|line| line.strip_prefix("$ ")).collect()
}

#[test]
fn every_example_in_the_manual_runs() {
    let programs = Path::new(env!("CARGO_BIN_EXE_graven")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let mut ran = 0;
    for page in files_in(&Path::new(PROJECT).join("docs"))
        .into_iter()
        .chain(["README.md", "examples/README.md"].map(|page| Path::new(PROJECT).join(page)))
    {
        let home = Home::new().with("PATH", &path);
        Ran::from(home.program("cp").args(["-R", &format!("{PROJECT}/examples"), "."]).output().unwrap())
            .exited(0);
        for line in commands(&std::fs::read_to_string(&page).unwrap()) {
            let done = Ran::from(home.program("sh").args(["-c", line]).output().unwrap());
            assert_eq!(done.status, 0, "{}: {line}\n{}{}", page.display(), done.out, done.err);
            ran += 1;
        }
    }
    assert!(ran >= 5, "the manual's examples were not found");
}
