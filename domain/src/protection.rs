//! Protected aliases: only an admin moves one, and only to a version that passed a gate.

use std::collections::BTreeSet;

use graven_values::{Error, Name, Result};
use serde::{Deserialize, Serialize};

use crate::model::{Model, PRODUCTION};
use crate::reference::{ModelRef, Which};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rule {
    /// With none, the rule holds for every model, present and future.
    pub model: Option<Name>,
    pub alias: Name,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Protection {
    pub rules: BTreeSet<Rule>,
}

pub enum ProtectionCommand {
    /// Does nothing if there is such a rule.
    Protect(Rule),
    Release(Rule),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum ProtectionEvent {
    AliasProtected { rule: Rule },
    AliasUnprotected { rule: Rule },
}

crate::aggregate!(Protection, stream: "protection" / str, command: ProtectionCommand, event: ProtectionEvent);

impl Protection {
    /// The id of the only stream of this kind.
    pub const ID: &str = "aliases";

    pub fn covers(&self, model: &Name, alias: &str) -> bool {
        self.rules
            .iter()
            .any(|rule| *rule.alias == *alias && rule.model.as_ref().is_none_or(|one| one == model))
    }

    /// [`Model::resolve`], except that a bare name never falls back from a protected `production` to the
    /// newest version: any writer can add one of those.
    pub fn resolve(&self, model: &Model, wanted: &ModelRef) -> Result<u32> {
        let (name, version) = (&wanted.name, model.resolve(wanted)?);
        if wanted.which == Which::InUse && model.production().is_none() && self.covers(name, PRODUCTION) {
            return Err(Error::conflict(format!(
                "\"{name}\" alone stands for its protected alias {PRODUCTION}, which no version has"
            ))
            .hint(format!("name a version, such as {name}@{version}, or have an admin set the alias")));
        }
        Ok(version)
    }

    fn decide(&self, command: ProtectionCommand) -> Result<Vec<ProtectionEvent>> {
        match command {
            ProtectionCommand::Protect(rule) if self.rules.contains(&rule) => Ok(vec![]),
            ProtectionCommand::Protect(rule) => Ok(vec![ProtectionEvent::AliasProtected { rule }]),
            ProtectionCommand::Release(rule) if self.rules.contains(&rule) => {
                Ok(vec![ProtectionEvent::AliasUnprotected { rule }])
            }
            ProtectionCommand::Release(Rule { model, alias }) => {
                let scope = model.map_or_else(|| "all models".to_owned(), |name| format!("\"{name}\" alone"));
                Err(Error::not_found(format!("no rule protects \"{alias}\" for {scope}"))
                    .hint("`graven model protect --list` shows the rules; each is lifted as it was made"))
            }
        }
    }

    fn evolve(&mut self, event: ProtectionEvent) {
        match event {
            ProtectionEvent::AliasProtected { rule } => drop(self.rules.insert(rule)),
            ProtectionEvent::AliasUnprotected { rule } => drop(self.rules.remove(&rule)),
        }
    }
}
