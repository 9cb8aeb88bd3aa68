//! The model repository.

use graven_domain::reference::{ModelRef, Which};
use graven_projections::model::ModelView;
use graven_values::{Error, Result};

use crate::Session;

impl Session {
    pub fn model(&self, wanted: &ModelRef) -> Result<ModelView> {
        let name = &wanted.name;
        self.read(|db| {
            let Some(newest) = db.newest_model(name)? else {
                let missing =
                    Error::not_found(format!("there is no model \"{name}\"")).hint("`graven fit` makes one");
                return Err(missing.suggest(name, db.model_names()?).into());
            };
            let missing = Error::not_found(format!("there is no model {wanted}"))
                .hint(format!("the newest is {name}@{}", newest.version));
            let found = match &wanted.which {
                Which::InUse => Some(newest),
                Which::Version(version) => db.model(name, *version)?,
                Which::Alias(_) => None,
            };
            Ok(found.ok_or(missing)?)
        })
    }
}
