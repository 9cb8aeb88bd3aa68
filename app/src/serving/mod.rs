//! Models in the server's own process: which version answers, loading it, and deploying one.
//!
//! No command is ever run here. An ONNX graph is a program too, if a confined one, so it is loaded only
//! on the word of someone who may run code.

mod deploy;
mod served;
mod shelf;
mod signature;

use std::sync::Arc;

use graven_domain::Position;
use graven_domain::erasure::Erasable;
use graven_domain::reference::ModelRef;
use graven_projections::model::ModelView;
use graven_values::{Code, Name, Result};

pub use self::served::Served;
use self::shelf::Key;
pub(crate) use self::shelf::Shelf;
pub use self::signature::Signature;
use crate::model::state;
use crate::{App, Principal, Session};

impl Session {
    /// The version that answers to this reference now, loaded if need be.
    pub fn served(&self, wanted: &ModelRef) -> Result<Arc<Served>> {
        let (view, key) = self.servable(wanted)?;
        self.load(&view, &key).or_else(|error| {
            // A bare name may have moved on, and the files have been deleted, while they were read.
            self.look_again();
            let (view, now) = self.servable(wanted)?;
            if now == key { Err(error) } else { self.load(&view, &now) }
        })
    }

    /// The versions that still have their files.
    pub fn model_versions(&self, name: &Name) -> Result<Vec<u32>> {
        let (model, erased) = self.read(|db| Ok((state(db, name)?, db.erased()?)))?;
        Ok(model
            .versions()
            .filter(|version| !erased.contains(&Erasable::Model(name.clone(), *version)))
            .collect())
    }

    fn servable(&self, wanted: &ModelRef) -> Result<(ModelView, Key)> {
        let view = self.model(wanted)?;
        let (name, version) = (&view.name, view.version);
        self.check_not_erased(&Erasable::Model(name.clone(), version))?;
        let (trusted, erased_files) = self.read(|db| {
            Ok((state(db, name)?.was_deployed(version), db.erased_in(&view.model.files)?.len()))
        })?;
        let key = Key { name: name.clone(), version, trusted, erased_files };
        Ok((view, key))
    }

    fn load(&self, view: &ModelView, key: &Key) -> Result<Arc<Served>> {
        self.app.shelf.get(key, || Served::load(self, view, key.trusted))
    }
}

impl App {
    /// While this stays the same, so do every token and every alias.
    pub fn log_size(&self) -> Result<Position> {
        self.log.size()
    }

    pub fn models_loaded(&self) -> usize {
        self.shelf.loaded()
    }

    /// Frees the memory and the files of the versions that no request can reach any more.
    pub fn unload_gone(self: &Arc<Self>) -> Result<()> {
        let session = Session::new(self.clone(), Principal::upkeep());
        for key in self.shelf.keys() {
            match session.servable(&ModelRef::version(key.name.clone(), key.version)) {
                Ok((_, now)) if now == key => {}
                Err(error) if error.code == Code::Unavailable => return Err(error),
                _ => self.shelf.remove(&key),
            }
        }
        Ok(())
    }
}
