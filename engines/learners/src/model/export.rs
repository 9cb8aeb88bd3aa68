//! The copy of a model that may be shown to strangers.

use std::sync::Arc;

use graven_table::Table;
use graven_values::{Error, Result};

use super::graph::Operator;
use super::prune::prune;
use super::{Member, Model};
use crate::features::axis::{Axis, COMMON};
use crate::target::Link;

impl Model {
    /// A copy that holds no level, word, class or number that only a few rows of `data` have, with a
    /// sentence on each thing left out. `data` is the table that the model learned from.
    pub fn exported(&self, data: &Table) -> Result<(Self, Vec<String>)> {
        let (mut copy, mut notes) = (self.clone(), Vec::new());
        copy.drop_members_that_hold_rows(&mut notes)?;
        let classes = copy.hide_rare_classes(data, &mut notes)?;
        let mut features = Vec::new();
        for reader in &mut copy.readers.0 {
            features.extend(reader.hide_rare(data, &mut notes)?);
        }
        // An operator that gives margins has no axes: nothing splits on it.
        let mut axes: Vec<Vec<Axis>> = Vec::new();
        for operator in copy.graph.operators_mut() {
            let mut output = Vec::new();
            match operator {
                Operator::Features => output.clone_from(&features),
                Operator::Means { input, .. }
                | Operator::Trees { input, .. }
                | Operator::Columns { input, .. }
                | Operator::Layers { input, .. }
                    if axes[*input].is_empty() =>
                {
                    return Err(Error::invalid("a model that learns from margins cannot be exported"));
                }
                Operator::Means { input, means } => output = Arc::make_mut(means).hide_rare(&axes[*input]),
                Operator::Trees { input, forest } => {
                    let forest = Arc::make_mut(forest);
                    keep(&mut forest.base, &classes);
                    keep(&mut forest.trees, &classes);
                    for tree in &mut forest.trees {
                        *tree = prune(tree, &axes[*input])?;
                    }
                }
                Operator::Columns { input, columns } => {
                    output = Arc::make_mut(columns).hide_rare(&axes[*input])
                }
                Operator::Layers { input, layers } => {
                    let layers = Arc::make_mut(layers);
                    layers.hide_rare(&axes[*input]);
                    layers.outputs_mut().for_each(|numbers| keep(numbers, &classes));
                }
                Operator::Constant(row) => keep(row, &classes),
                Operator::Blend(_)
                | Operator::Bagged { .. }
                | Operator::Neighbours { .. }
                | Operator::Own { .. } => {}
            }
            axes.push(output);
        }
        copy.graph.blank_unused();
        Ok((copy, notes))
    }

    /// The other members take over their weight.
    fn drop_members_that_hold_rows(&mut self, notes: &mut Vec<String>) -> Result<()> {
        let private: Vec<bool> = self.graph.operators().iter().map(Operator::holds_rows).collect();
        if !private.contains(&true) {
            return Ok(());
        }
        let weight = |members: &[Member]| members.iter().map(|member| member.weight).sum::<f32>();
        let whole = weight(&self.members);
        self.members.retain(|member| member.outputs.iter().all(|at| private.get(*at) == Some(&false)));
        let kept = weight(&self.members) / whole;
        let (true, Some(Operator::Blend(parts))) = (kept > 0.0, self.graph.operators_mut().last_mut()) else {
            return Err(Error::invalid(
                "the model is made of members that hold training rows, so it is not published",
            )
            .hint("fit it with --operators boosting,linear,network"));
        };
        parts.retain(|(input, _)| !private[*input]);
        for (input, weight) in parts {
            *weight /=
                if self.members.iter().any(|member| member.outputs.contains(input)) { kept } else { 1.0 };
        }
        notes.push(format!(
            "the copy leaves out the members that hold training rows, which had {:.0}% of the weight",
            100.0 * (1.0 - kept)
        ));
        Ok(())
    }

    /// Says of each margin whether it stays.
    fn hide_rare_classes(&mut self, data: &Table, notes: &mut Vec<String>) -> Result<Vec<bool>> {
        if self.classes().iter().all(|class| is_anonymous(class)) {
            return Ok(vec![true]);
        }
        let mut counts = vec![0; self.classes().len() + 1];
        let truth = self.target.truth(data)?;
        truth.iter().filter(|class| !class.is_nan()).for_each(|class| counts[*class as usize] += 1);
        let stays = |(class, rows): (&String, usize)| rows >= COMMON || is_anonymous(class);
        let kept: Vec<bool> = self.classes().iter().zip(counts).map(stays).collect();
        let rare = kept.iter().filter(|kept| !**kept).count();
        let name = &self.target.name;
        match &mut self.target.link {
            _ if rare == 0 => Ok(vec![true]),
            Link::Softmax(classes) if classes.len() - rare >= 2 => {
                keep(classes, &kept);
                notes.push(format!(
                    "the copy never predicts {rare} of the classes of {name:?}, which fewer than {COMMON} rows have"
                ));
                Ok(kept)
            }
            _ => Err(Error::invalid(format!(
                "{} has fewer than two classes of {name:?} with {COMMON} rows, and a rarer class is not published",
                data.name()
            ))
            .hint("fit on more rows, or number the classes")),
        }
    }
}

/// Whether the name of a class says nothing of those who have it.
fn is_anonymous(class: &str) -> bool {
    class.parse::<i8>().is_ok()
        || ["true", "false", "yes", "no"].iter().any(|word| class.eq_ignore_ascii_case(word))
}

/// `kept` repeats over the items.
fn keep<T>(items: &mut Vec<T>, kept: &[bool]) {
    let mut kept = kept.iter().cycle();
    items.retain(|_| kept.next() == Some(&true));
}
