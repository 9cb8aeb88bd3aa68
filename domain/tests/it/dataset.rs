use cqrs_es::test::TestFramework;
use graven_domain::dataset::{Beside, Dataset, DatasetCommand, DatasetEvent};
use graven_values::{Code, NewPack, PackId, Result};

use crate::{name, stored};

/// Runs the commands in turn, and returns what the last one decided.
fn after(commands: impl IntoIterator<Item = DatasetCommand>) -> Result<Vec<DatasetEvent>> {
    let (mut history, mut last) = (vec![], vec![]);
    for command in commands {
        history.extend(last);
        last = TestFramework::<Dataset>::with(()).given(history.clone()).when(command).inspect_result()?;
    }
    Ok(last)
}

fn new(packs: &[u8]) -> Vec<NewPack> {
    packs.iter().map(|id| NewPack { id: PackId([*id; 16]), bytes: 1 }).collect()
}

fn open(branch: &str) -> DatasetCommand {
    DatasetCommand::OpenBranch { branch: name(branch) }
}

fn commit(branch: &str, rests_on: &[u8], adds: &[u8]) -> DatasetCommand {
    let (branch, tree) = (name(branch), stored("rows", rests_on));
    DatasetCommand::TempCommit {
        branch,
        tree,
        beside: Beside::default(),
        packs: new(adds),
        message: String::new(),
    }
}

fn merge(branch: &str, rests_on: &[u8], adds: &[u8]) -> DatasetCommand {
    DatasetCommand::Merge { branch: name(branch), tree: stored("rows", rests_on), packs: new(adds) }
}

#[test]
fn a_branch_cannot_rest_on_another_branchs_packs() {
    let refused = after([open("a"), open("b"), commit("a", &[1], &[1]), commit("b", &[1], &[])]);
    assert_eq!(refused.unwrap_err().code, Code::Conflict);
}

#[test]
fn main_cannot_rest_on_a_branchs_packs() {
    assert_eq!(
        after([open("a"), commit("a", &[1], &[1]), merge("a", &[1], &[])]).unwrap_err().code,
        Code::Conflict
    );
}

#[test]
fn a_commit_that_changes_nothing_makes_no_version() {
    let merged = || [open("a"), commit("a", &[1], &[1]), merge("a", &[2], &[2]), open("b")];
    assert_eq!(after(merged().into_iter().chain([commit("b", &[2], &[])])), Ok(vec![]));
    let unchanged =
        DatasetEvent::DatasetMerged { branch: name("b"), commit: None, added: vec![], retired: vec![] };
    assert_eq!(after(merged().into_iter().chain([merge("b", &[2], &[])])), Ok(vec![unchanged]));
}

#[test]
fn a_discard_retires_the_branchs_packs_alone() {
    let discard = DatasetCommand::Discard { branch: name("b"), reason: String::new() };
    let events = after([open("a"), open("b"), commit("a", &[1], &[1]), commit("b", &[2], &[2]), discard]);
    let retired = vec![PackId([2; 16])];
    assert_eq!(
        events,
        Ok(vec![DatasetEvent::DatasetDiscarded { branch: name("b"), reason: String::new(), retired }])
    );
}

fn to_main(text: &str, pack: u8) -> DatasetCommand {
    DatasetCommand::Commit { tree: stored(text, &[pack]), packs: new(&[pack]), message: String::new() }
}

#[test]
fn of_pruning_a_version_and_using_it_the_first_wins() {
    let Some(DatasetEvent::DatasetCommitted { commit, .. }) = after([to_main("old", 1)]).unwrap().pop()
    else {
        panic!("no commit was made");
    };
    let pin = || DatasetCommand::Pin { commit: commit.id, reason: String::new() };
    let prune = || DatasetCommand::Prune { commits: vec![commit.id] };
    let refusal =
        |rest: Vec<_>| after([to_main("old", 1)].into_iter().chain(rest)).err().map(|error| error.code);
    assert_eq!(refusal(vec![to_main("new", 2), prune()]), None);
    assert_eq!(refusal(vec![prune()]), Some(Code::Conflict));
    assert_eq!(refusal(vec![open("a"), to_main("new", 2), prune()]), Some(Code::Conflict));
    assert_eq!(refusal(vec![to_main("new", 2), pin(), prune()]), Some(Code::Conflict));
    assert_eq!(refusal(vec![to_main("new", 2), prune(), pin()]), Some(Code::NotFound));
}

#[test]
fn a_repacked_pack_can_be_neither_rested_on_nor_retired_again() {
    let repack = |to| DatasetCommand::Repack { added: new(&[to]), retired: vec![PackId([1; 16])] };
    let then = |last| after([to_main("old", 1), open("a"), repack(2), last]).err().map(|error| error.code);
    assert_eq!(then(commit("a", &[2], &[])), None);
    assert_eq!(then(commit("a", &[1], &[])), Some(Code::Conflict));
    assert_eq!(then(repack(3)), Some(Code::Conflict));
}
