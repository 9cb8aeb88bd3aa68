//! Erasure: an event says what is to go, and then its bytes are deleted. Collection finishes what a
//! crash left undone.

mod files;
mod holders;

use graven_blocks::{Reader, Tree};
use graven_domain::access::Role;
use graven_domain::erasure::{Erasable, Erase, Erasure};
use graven_domain::model::Model;
use graven_domain::reference::{ModelRef, Which};
use graven_projections::erasure::FileErasure;
use graven_projections::market::LearnwareView;
use graven_projections::model::ModelView;
use graven_store::Decision;
use graven_values::{Error, Hash, Name, PackId, Result, RunId, Stored};

use crate::run::tail_key;
use crate::{Session, WriteOptions, pack};

pub enum ErasureTarget {
    /// A file, or all in a folder, in every version.
    Files {
        dataset: Name,
        path: String,
    },
    Model(ModelRef),
    Output(RunId),
}

#[derive(Default)]
pub struct Erased {
    /// Of the files' contents, or the roots of the model's or the output's trees.
    pub hashes: Vec<Hash>,
    pub paths: Vec<String>,
    /// Paths outside the given one that have equal content, and so go too.
    pub equal_paths: Vec<String>,
    pub versions: Vec<String>,
    /// The source code, runs' files and models that held the files too, and have lost them.
    pub holders: Vec<String>,
    /// The models that were trained on or evaluated with those versions, or reuse `learnwares`. They stay.
    pub models: Vec<String>,
    /// Other models with the same files as an erased one. They stay.
    pub copies: Vec<String>,
    /// Published under the name of the erased model, or of one of `models`. They stay.
    pub learnwares: Vec<LearnwareView>,
}

impl Session {
    /// The bytes are gone when it returns.
    pub fn erase(
        &self,
        target: &ErasureTarget,
        reason: &str,
        dry_run: bool,
        options: WriteOptions,
    ) -> Result<Erased> {
        self.require(Role::Admin)?;
        let order = (!dry_run).then_some((reason, options));
        let mut erased = match target {
            ErasureTarget::Files { dataset, path } => self.erase_files(dataset, path, order),
            ErasureTarget::Model(model) => self.erase_model(model, order),
            ErasureTarget::Output(run) => self.erase_output(*run, order),
        }?;
        let published: Vec<_> = erased.learnwares.iter().map(|view| view.id.to_string()).collect();
        if !published.is_empty() {
            let mut reused = self.read(|db| db.all_models())?;
            reused.retain(|view| view.model.reuses().iter().any(|id| published.contains(id)));
            erased.models.extend(reused.iter().map(name_of));
        }
        if !dry_run {
            self.app.sweep()?;
        }
        Ok(erased)
    }

    fn erase_model(&self, wanted: &ModelRef, order: Order) -> Result<Erased> {
        if !matches!(wanted.which, Which::Version(_)) {
            return Err(Error::invalid(format!("{wanted} may come to mean another version"))
                .hint("name the one to erase by its number, as NAME@VERSION"));
        }
        let view = self.model(wanted)?;
        let (subject, trees) = (Erasable::Model(view.name.clone(), view.version), trees_of(&view));
        let hashes: Vec<_> = trees.iter().map(|tree| tree.root).collect();
        if let Some((reason, options)) = order {
            self.erase_trees(subject.clone(), reason, &options, trees)?;
        }
        let (erased, mut copies) = (self.read(|db| db.erased())?, vec![]);
        for other in self.read(|db| db.all_models())? {
            let its = Erasable::Model(other.name.clone(), other.version);
            let is_copy = its != subject && trees_of(&other).iter().any(|tree| hashes.contains(&tree.root));
            if is_copy && !erased.contains(&its) {
                copies.push(name_of(&other));
            }
        }
        let learnwares = self.read(|db| db.learnwares_called(&[name_of(&view)]))?;
        Ok(Erased { hashes, copies, learnwares, ..Erased::default() })
    }

    fn erase_output(&self, id: RunId, order: Order) -> Result<Erased> {
        if let Some((reason, options)) = order {
            self.erase_trees(Erasable::Output(id), reason, &options, self.stored_output(id)?)?;
            self.finish_erasing_output(id)?;
        }
        Ok(Erased {
            hashes: self.stored_output(id)?.iter().map(|tree| tree.root).collect(),
            ..Erased::default()
        })
    }

    /// What it printed, once it has ended, and the files that were logged to it.
    fn stored_output(&self, id: RunId) -> Result<Vec<Stored>> {
        let printed = self.run(id)?.process.and_then(|process| process.output);
        let attached = self.read(|db| db.attachments(id))?.into_iter().map(|attachment| attachment.files);
        Ok(printed.into_iter().chain(attached).collect())
    }

    fn erase_trees(
        &self,
        subject: Erasable,
        reason: &str,
        options: &WriteOptions,
        trees: Vec<Stored>,
    ) -> Result<()> {
        let (reason, packs) =
            (reason.to_owned(), Vec::from_iter(trees.iter().flat_map(|tree| tree.packs.clone())));
        let appended = self.append(options, move |tx| {
            tx.execute::<Erasure>(&subject, Erase { reason, trees })?;
            pack::retire(tx, &packs)
        });
        appended.map(drop)
    }

    /// Deletes the tail, and the output of a run that ended just before its erasure was recorded.
    fn finish_erasing_output(&self, id: RunId) -> Result<()> {
        let mut packs = vec![];
        for pack in self.stored_output(id)?.into_iter().flat_map(|tree| tree.packs) {
            packs.extend((!self.any_retired([pack])?).then_some(pack));
        }
        if !packs.is_empty() {
            self.append(&WriteOptions::default(), move |tx| pack::retire(tx, &packs))?;
        }
        self.app.log.set_durable_note(&tail_key(id), None)
    }

    pub(crate) fn finish_erasing_outputs(&self) -> Result<()> {
        self.read(|db| db.erased())?.into_iter().try_for_each(|subject| match subject {
            Erasable::Output(id) => self.finish_erasing_output(id),
            Erasable::Model(..) => Ok(()),
        })
    }

    pub(crate) fn check_not_erased(&self, subject: &Erasable) -> Result<()> {
        self.require(Role::Read)?;
        self.read_latest(|db| db.erasure(subject))?.map_or(Ok(()), |notice| Err(notice.refusal(subject)))
    }

    /// The erasures that apply to a tree in these packs. A `market` token reads no dataset, and so has none.
    pub fn file_erasures(&self, packs: &[PackId]) -> Result<Vec<FileErasure>> {
        if self.require(Role::Read).is_err() {
            return Ok(vec![]);
        }
        self.read(|db| db.file_erasures(packs))
    }

    /// A dataset's tree, without the files that were erased from it.
    pub(crate) fn readable(&self, reader: &Reader, stored: &Stored) -> Result<Tree> {
        Ok(reader.tree(stored.root)?.without(&self.read_latest(|db| db.erased_in(stored))?))
    }
}

/// The reason and the options, unless it is a dry run.
type Order<'a> = Option<(&'a str, WriteOptions)>;

/// The model that a gate compares with. An erased one cannot be scored, and must not bar its successor.
pub(crate) fn model_in_use(tx: &mut Decision, name: &Name) -> Result<Option<u32>> {
    let Some(version) = tx.state::<Model>(name)?.in_use() else { return Ok(None) };
    Ok((!tx.state::<Erasure>(&Erasable::Model(name.clone(), version))?.done).then_some(version))
}

fn trees_of(view: &ModelView) -> Vec<Stored> {
    [&view.model.files].into_iter().chain(&view.model.derived_from).cloned().collect()
}

fn name_of(view: &ModelView) -> String {
    ModelRef::version(view.name.clone(), view.version).to_string()
}
