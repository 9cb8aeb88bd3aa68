use std::os::unix::fs::symlink;
use std::{env, fs};

use graven_domain::job::Code;
use graven_host::{Checkout, Survey};
use tempfile::tempdir;

use crate::fixture::*;

fn survey(checkout: &mut Checkout) -> Survey {
    checkout.survey().unwrap().unwrap()
}

fn names(survey: &Survey) -> Vec<&str> {
    survey.files.iter().map(|path| path.to_str().unwrap()).collect()
}

#[test]
fn only_source_is_surveyed() {
    let folder = tempdir().unwrap();
    let left_out = ".env .cache/a run.log out/a src/secret.txt env/pyvenv.cfg env/a.py conda/conda-meta/a \
                    node_modules/a.js src/__pycache__/a.pyc home/log.db";
    let kept = ["keep.log", "src/model.py", "src/out/a.py", "train.py"];
    write(folder.path(), &left_out.split(' ').chain(kept).map(|path| (path, "x")).collect::<Vec<_>>());
    let rules = "\u{feff}*.log\r\n!keep.log\r\n/out/\r\n!.env\r\n";
    let large = "x".repeat((1 << 20) + 1);
    write(folder.path(), &[(".gitignore", rules), ("src/.gitignore", "secret.*"), ("large.bin", &large)]);
    symlink(".env", folder.path().join("link")).unwrap();
    symlink(".", folder.path().join("loop")).unwrap();
    let mut checkout = open(folder.path());
    checkout.leave_out(&folder.path().join("home"));
    let found = survey(&mut checkout);
    assert_eq!((names(&found), &found.commit, found.edited), (kept.to_vec(), &None, false));
    assert_eq!(checkout.folder(), folder.path());
}

#[test]
fn a_later_survey_tells_of_changes_to_the_first_files_only() {
    let folder = tempdir().unwrap();
    write(folder.path(), &[("a.py", "1"), ("b.py", "1")]);
    let mut checkout = open(folder.path());
    survey(&mut checkout);
    write(folder.path(), &[("result.csv", "1")]);
    assert_eq!(checkout.survey().unwrap(), None);
    write(folder.path(), &[("a.py", "22")]);
    assert_eq!(names(&survey(&mut checkout)), ["a.py", "b.py"]);
    fs::remove_file(folder.path().join("b.py")).unwrap();
    assert_eq!(names(&survey(&mut checkout)), ["a.py"]);
    assert_eq!(checkout.survey().unwrap(), None);
    write(folder.path(), &[("b.py", "1")]);
    assert_eq!(names(&survey(&mut checkout)), ["a.py", "b.py"]);
}

#[test]
fn a_folder_in_a_repository_has_its_commit_and_its_edits() {
    let above = tempdir().unwrap();
    write(above.path(), &[(".gitignore", "*")]);
    let (root, folder) = (above.path().join("repo"), above.path().join("repo/study"));
    let id = commit(&root, &[(".gitignore", "/study/keys/\n"), ("README", "1"), ("study/é.py", "1")]);
    write(&root, &[("README", "22"), ("study/keys/key", "1")]);
    let mut checkout = open(&folder);
    assert_eq!(survey(&mut checkout), Survey { files: vec!["é.py".into()], commit: Some(id), edited: false });
    write(&folder, &[("é.py", "22")]);
    assert!(survey(&mut checkout).edited);
    write(&folder, &[("é.py", "1"), ("new.py", "1")]);
    assert!(!survey(&mut checkout).edited);
    let found = survey(&mut open(&folder));
    assert_eq!((names(&found), found.edited), (vec!["new.py", "é.py"], true));
}

#[test]
fn past_the_bounds_the_shallowest_and_least_crowded_files_are_kept() {
    let folder = tempdir().unwrap();
    write(folder.path(), &[("train.py", "1"), ("src/model.py", "11"), ("data/deep/a", "")]);
    for index in 0..5_100 {
        fs::write(folder.path().join(format!("data/{index}")), "").unwrap();
    }
    let found = survey(&mut open(folder.path()));
    assert_eq!((found.files.len(), &names(&found)[4_998..]), (5_000, &["src/model.py", "train.py"][..]));
    assert!(!names(&found).contains(&"data/deep/a"));
    for index in 0..70 {
        fs::File::create(folder.path().join(format!("big{index}"))).unwrap().set_len(1 << 20).unwrap();
    }
    assert_eq!(survey(&mut open(folder.path())).files.len(), 64);
}

#[test]
fn without_git_a_folder_is_surveyed_and_a_url_is_refused() {
    if !is_copy() {
        let folder = tempdir().unwrap();
        commit(folder.path(), &[(".gitignore", "*.log"), ("a.py", "1"), ("a.log", "1")]);
        return passes_with([("PATH", folder.path()), ("FOLDER", folder.path())]);
    }
    let url = env::var("FOLDER").unwrap();
    assert_eq!(
        survey(&mut open(url.as_ref())),
        Survey { files: vec!["a.py".into()], commit: None, edited: false }
    );
    let error = Checkout::open(&Code::Git { url, reference: None }).err().unwrap();
    assert!(error.message.ends_with("git is not installed"), "{error}");
}

#[test]
fn a_missing_folder_is_refused() {
    let error = Checkout::open(&Code::Folder { path: "/no/such/code".into() }).err().unwrap();
    assert!(error.message.contains("no folder /no/such/code"), "{error}");
}
