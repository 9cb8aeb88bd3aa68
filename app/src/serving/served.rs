//! One version of a model, in memory.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use graven_blocks::Reader;
use graven_domain::market::learnware::Format;
use graven_learners::Predictions;
use graven_models::{Predictor, Trust, format_of};
use graven_projections::model::ModelView;
use graven_table::Table;
use graven_values::{Code, Error, Name, OrFail, Result};
use tempfile::TempDir;

use super::Signature;
use crate::Session;

const MOST_BYTES: u64 = 1 << 30;
/// Rows times the model's bytes, up to which a prediction takes about as long as a change of thread.
const QUICK: u64 = 16 << 20;

pub struct Served {
    pub name: Name,
    pub version: u32,
    pub format: Format,
    /// The columns that a request must have. An ONNX model may name none.
    pub needs: Vec<String>,
    /// Those of the table that it learned from, less the target. It may have no use for some.
    offered: Vec<String>,
    pub(super) bytes: u64,
    /// Since the shelf last looked.
    pub(super) used: AtomicBool,
    predictor: Predictor,
    signature: OnceLock<Signature>,
    _folder: Option<TempDir>,
}

impl Served {
    /// An ONNX model that is not `trusted` is refused with `Code::Conflict`.
    pub(super) fn load(session: &Session, view: &ModelView, trusted: bool) -> Result<Self> {
        let (model, files) = (format!("{}@{}", view.name, view.version), &view.model.files);
        let offline = format!("`graven predict {model} TABLE` predicts with it on your own machine");
        if files.bytes > MOST_BYTES {
            let limit = MOST_BYTES >> 20;
            return Err(
                Error::invalid(format!("{model} is past the {limit} MiB that a server loads")).hint(offline)
            );
        }
        let folder =
            TempDir::with_prefix("graven-").or_fail(Code::Unavailable, "cannot make a temporary folder")?;
        let reader = Reader::open(session, &files.packs)?;
        reader.restore(&session.readable(&reader, files)?, folder.path())?;
        let blame = |error: Error| Error { message: format!("{model} cannot be served: {error}"), ..error };
        let format = format_of(folder.path()).map_err(blame)?;
        match format {
            Format::Command => {
                return Err(blame(Error::invalid(
                    "it predicts by running a command, which a server never does",
                ))
                .hint(format!("export it to ONNX; or, with --allow-commands, {offline}")));
            }
            Format::Onnx if !trusted => {
                return Err(Error::conflict(format!("{model} is an ONNX model that has not been deployed"))
                    .hint(format!("run `graven model deploy {model}`")));
            }
            Format::Onnx | Format::Graven | Format::Lightgbm => {}
        }
        let predictor = Predictor::open(folder.path(), Trust { commands: false }).map_err(blame)?;
        let offered = view
            .model
            .table
            .iter()
            .flat_map(|table| table.columns.iter().filter(|name| **name != table.target));
        Ok(Self {
            name: view.name.clone(),
            version: view.version,
            format,
            needs: predictor.needs(),
            offered: offered.cloned().collect(),
            bytes: files.bytes,
            used: AtomicBool::new(true),
            predictor,
            signature: OnceLock::new(),
            // Other formats are wholly in memory, so a killed server leaves no copy of them behind.
            _folder: (format == Format::Onnx).then_some(folder),
        })
    }

    /// Whether it takes its columns by their order alone.
    pub fn is_positional(&self) -> bool {
        self.format == Format::Onnx && self.needs.is_empty()
    }

    /// The names of the columns of a matrix this wide, unless the model has none.
    pub fn matrix_columns(&self, width: usize) -> Result<Option<&[String]>> {
        match [&self.needs, &self.offered].into_iter().find(|names| names.len() == width) {
            Some(names) => Ok(Some(names)),
            None if self.needs.is_empty() => Ok(None),
            None => Err(Error::invalid(format!(
                "the model takes {} columns, but the tensor has {width}",
                self.needs.len()
            ))
            .hint(
                "send an input for each column, or one with the columns in the order of the model's metadata",
            )),
        }
    }

    /// Whether so many rows may be predicted on a thread that must not block.
    pub fn is_quick(&self, rows: usize) -> bool {
        self.format != Format::Onnx && self.bytes.saturating_mul(rows as u64) <= QUICK
    }

    pub fn predict(&self, table: &Table) -> Result<Predictions> {
        if !self.used.load(Ordering::Relaxed) {
            self.used.store(true, Ordering::Relaxed);
        }
        self.predictor.predict(table, 1)
    }

    pub fn signature(&self) -> &Signature {
        self.signature.get_or_init(|| Signature::of(self))
    }
}
