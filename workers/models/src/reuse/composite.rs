//! A model made of other models.

use std::collections::HashSet;
use std::path::Path;

use graven_domain::market::learnware::Format;
use graven_learners::Predictions;
use graven_learners::adapt::{Correction, mix};
use graven_table::Table;
use graven_values::{Error, Result};

use super::folder::{self, Manifest};
use super::{Method, Router, blame};
use crate::{Predictor, Trust, format_of};

pub struct Composite {
    manifest: Manifest,
    members: Vec<Predictor>,
    joint: Joint,
}

/// How the members' predictions become one.
enum Joint {
    Mixture,
    Router(Box<Router>),
    Correction(Box<Correction>),
}

impl Composite {
    /// The file that marks a folder as a composite.
    pub const FILE: &str = "reuse.json";

    pub fn open(folder: &Path, trust: Trust) -> Result<Self> {
        folder::check_nesting(folder, 0)?;
        let manifest = Manifest::read(folder)?;
        let joint = match manifest.method {
            Method::Single | Method::Ensemble => Joint::Mixture,
            Method::Selector => Joint::Router(router(folder, &manifest)?.into()),
            Method::FineTune | Method::Augment => {
                Joint::Correction(Correction::decode(&folder::read(folder, folder::CORRECTION)?)?.into())
            }
        };
        let members = manifest.members.iter().enumerate().map(|(at, member)| {
            Predictor::open(&folder::inside(folder, &folder::member(at))?, trust).map_err(blame(&member.name))
        });
        Ok(Self { members: members.collect::<Result<_>>()?, manifest, joint })
    }

    pub fn target(&self) -> Option<&str> {
        self.manifest.target.as_deref()
    }

    /// The columns that a table must have.
    pub fn needs(&self) -> Vec<String> {
        let mut needs: Vec<String> = self.members.iter().flat_map(Predictor::needs).collect();
        if let Joint::Correction(correction) = &self.joint {
            needs.extend(correction.features().into_iter().map(str::to_owned));
        }
        let mut seen = HashSet::new();
        needs.retain(|need| seen.insert(need.clone()));
        needs
    }

    /// That of the member which asks most of a machine.
    pub fn format(&self) -> Format {
        most_demanding(self.members.iter().map(Predictor::format).collect())
    }

    /// Loads and runs nothing.
    pub(crate) fn format_of(folder: &Path) -> Result<Format> {
        folder::check_nesting(folder, 0)?;
        let members = 0..Manifest::read(folder)?.members.len();
        let formats = members.map(|at| format_of(&folder::inside(folder, &folder::member(at))?));
        formats.collect::<Result<_>>().map(most_demanding)
    }

    /// Whether it gives classes, if that is known before it runs.
    pub fn classifies(&self) -> Option<bool> {
        match &self.joint {
            Joint::Correction(correction) => Some(correction.classifies()),
            Joint::Mixture | Joint::Router(_) => self.members.iter().find_map(Predictor::classifies),
        }
    }

    pub fn predict(&self, table: &Table, threads: usize) -> Result<Predictions> {
        let entries = &self.manifest.members;
        let ask = |at: usize, table: &Table| {
            self.members[at].predict(table, threads).map_err(blame(&entries[at].name))
        };
        let outputs = || (0..entries.len()).map(|at| ask(at, table)).collect::<Result<Vec<_>>>();
        match &self.joint {
            Joint::Mixture => mix(&outputs()?, &entries.iter().map(|entry| entry.weight).collect::<Vec<_>>()),
            Joint::Router(router) => {
                Router::follow(&router.route(table)?, entries.len(), |at, rows| ask(at, &table.take(rows)))
            }
            Joint::Correction(correction) => correction.predict(table, &outputs()?, threads),
        }
    }
}

fn router(folder: &Path, manifest: &Manifest) -> Result<Router> {
    let lacking = || Error::corrupt(format!("{} is damaged: a selector needs a layout", Composite::FILE));
    let members = manifest.members.iter().enumerate();
    let sketches =
        members.map(|(at, member)| Ok((member.name.as_str(), folder::read(folder, &folder::sketch(at))?)));
    let sketches: Vec<_> = sketches.collect::<Result<_>>()?;
    Router::new(
        manifest.layout.as_ref().ok_or_else(lacking)?,
        &folder::read(folder, folder::SCALE)?,
        &sketches,
    )
}

fn most_demanding(formats: Vec<Format>) -> Format {
    [Format::Command, Format::Onnx]
        .into_iter()
        .find(|format| formats.contains(format))
        .unwrap_or(Format::Graven)
}
