//! Commits, and the steps that made them.

use graven_values::{ExecutionId, Hash, Name, Result};

use super::{END, Kind, LISTED, Node, Teller, Topic, lacking};
use crate::dataset::{Commit, DatasetEvent};
use crate::pipeline::ExecutionEvent;
use crate::{Event, Record};

/// A commit as the log has it.
pub(super) struct Made {
    pub record: Record,
    pub commit: Commit,
    /// The branch that it is on, or that it merged.
    pub branch: Option<Name>,
    is_merge: bool,
}

impl Made {
    fn of((record, event): (Record, Event)) -> Option<Self> {
        let Event::Dataset(_, event) = event else { return None };
        let (commit, branch, is_merge) = match event {
            DatasetEvent::DatasetCommitted { commit, .. } => (commit, None, false),
            DatasetEvent::DatasetTempCommitted { commit, branch, .. } => (commit, Some(branch), false),
            DatasetEvent::DatasetMerged { commit, branch, .. } => (commit?, Some(branch), true),
            _ => return None,
        };
        Some(Self { record, commit, branch, is_merge })
    }

    /// An execution's branch is named after it.
    pub fn execution(&self) -> Option<ExecutionId> {
        self.branch.as_ref()?.parse().ok()
    }

    pub fn node(&self, kind: Kind, dataset: &Name) -> Node {
        let Commit { id, tree, message, .. } = &self.commit;
        Node::new(kind, format!("{dataset}@{id}"), &self.record)
            .with("root", tree.root)
            .with("files", tree.files)
            .with("bytes", tree.bytes)
            .with("message", message)
            .with(if self.is_merge { "merges" } else { "branch" }, &self.branch)
    }
}

impl Teller<'_> {
    /// A commit, over those that came before it, newest first.
    pub(super) fn history(&mut self, kind: Kind, dataset: &Name, id: Hash) -> Result<Node> {
        let (node, mut parent) = self.commit(kind, dataset, id)?;
        let mut earlier = vec![];
        while let Some(id) = parent.filter(|_| earlier.len() < LISTED) {
            let (commit, before) = self.commit(Kind::Commit, dataset, id)?;
            earlier.push(commit);
            parent = before;
        }
        Ok(node.omitting("commits", parent.is_some()).over(earlier))
    }

    /// With its parent, unless that has been told already.
    pub(super) fn commit(&mut self, kind: Kind, dataset: &Name, id: Hash) -> Result<(Node, Option<Hash>)> {
        let made = self.made(dataset, id)?;
        let node = made.node(kind, dataset);
        // The commit that a model was merged as is only named, since its history is the model's data.
        if kind == Kind::Merged || !self.is_new(&Topic::Commit(dataset.clone(), id)) {
            return Ok((node, None));
        }
        let node = match (&made.branch, made.is_merge) {
            (Some(branch), true) => self.over_branch(node, dataset, branch, &made)?,
            _ => node.over(self.maker(&made)?),
        };
        Ok((node, made.commit.parent))
    }

    pub(super) fn made(&mut self, dataset: &Name, id: Hash) -> Result<Made> {
        let topic = Topic::Commit(dataset.clone(), id);
        self.last(&topic, END)?.and_then(Made::of).ok_or_else(|| lacking(&topic))
    }

    /// A branch's name may come round again, so its commits are followed by their parents.
    fn over_branch(&mut self, mut node: Node, dataset: &Name, branch: &Name, merge: &Made) -> Result<Node> {
        let head = self.last(&Topic::Branch(dataset.clone(), branch.clone()), merge.record.position)?;
        let mut next = head.and_then(Made::of);
        while let Some(made) = next.take_if(|_| node.children.len() < LISTED) {
            node.children.push(made.node(Kind::Commit, dataset).over(self.maker(&made)?));
            let parent = made.commit.parent.map(|id| self.made(dataset, id)).transpose()?;
            next = parent.filter(|parent| !parent.is_merge && parent.branch == made.branch);
        }
        Ok(node.omitting("branch_commits", next.is_some()))
    }

    fn maker(&mut self, made: &Made) -> Result<Option<Node>> {
        let Some(id) = made.execution() else { return Ok(None) };
        let node = match self.last(&Topic::Maker(id, made.commit.id), END)? {
            Some((record, Event::Execution(_, ExecutionEvent::StepCompleted { name, .. }))) => {
                Node::new(Kind::Step, name, &record)
            }
            Some((record, _)) => Node::new(Kind::Input, "", &record),
            None => return Ok(None),
        };
        Ok(Some(node.with("execution", id)))
    }
}
