//! Exporting the copy of an owner's model, and loading it.

use std::path::{Path, PathBuf};

use graven_client::Client;
use graven_domain::market::learnware::Format;
use graven_models::{Hints, Predictor, export, format_of};
use graven_values::{Code, Error, Result};

use super::publish::{Offered, Request};
use super::spec::names;

/// The copy that is published.
pub struct Copy {
    pub folder: PathBuf,
    pub predictor: Predictor,
    pub target: String,
    pub notes: Vec<String>,
}

impl Request {
    pub(super) fn export(&self, home: &Client, scratch: &Path) -> Result<Copy> {
        let source = match &self.model {
            Offered::Path(path) => path.clone(),
            Offered::Registered(model) => {
                home.restore(&model.files, &scratch.join("source")).map(|()| scratch.join("source"))?
            }
        };
        let original = self.open(&source)?;
        let target = self.target(&original)?;
        original.needs().iter().try_for_each(|need| self.data.column(need).map(drop))?;
        // A model that does not name its inputs takes the columns that are not ignored.
        let offered = self.recipe.shown(&self.data, &names(&self.data), Some(&target))?;
        let columns: Vec<_> = names(&offered).into_iter().map(str::to_owned).collect();
        let (folder, hints) = (scratch.join("copy"), Hints { columns: &columns, target: Some(&target) });
        let notes = export(&source, &folder, &self.data, hints)?.notes;
        Ok(Copy { predictor: self.open(&folder)?, folder, target, notes })
    }

    /// What this machine lacks, or its user has not agreed to, is no fault of the model's.
    fn open(&self, path: &Path) -> Result<Predictor> {
        Predictor::open(path, self.trust).map_err(|error| {
            let unagreed = !self.trust.commands && format_of(path) == Ok(Format::Command);
            let no_runtime = error.hint.as_ref().is_some_and(|hint| hint.contains("ORT_DYLIB_PATH"));
            if unagreed || no_runtime { error } else { broken("it does not load")(error) }
        })
    }

    fn target(&self, model: &Predictor) -> Result<String> {
        let name = self.target.as_deref().or(model.target()).ok_or_else(|| {
            Error::invalid("the model does not say which column it predicts").hint("name it with --target")
        })?;
        let target = self.data.column(name)?.name();
        let is_target = |name: &str| self.data.column(name).is_ok_and(|column| column.name() == target);
        match model.target() {
            Some(own) if !is_target(own) => {
                Err(Error::invalid(format!("the model predicts {own:?}, not {target:?}"))
                    .hint("leave out --target"))
            }
            _ if model.needs().iter().any(|need| is_target(need)) => Err(Error::invalid(format!(
                "the target {target:?} is one of the columns that the model reads"
            ))),
            _ => Ok(target.to_owned()),
        }
    }
}

/// Turns a model's fault into the quality check's refusal.
pub fn broken(how: &str) -> impl Fn(Error) -> Error {
    move |error| match error.code {
        Code::Unavailable | Code::Interrupted => error,
        _ => Error {
            code: Code::Rejected,
            message: format!("the model fails the quality check, as {how}: {}", error.message),
            ..error
        },
    }
}
