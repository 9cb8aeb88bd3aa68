//! A registered model, fetched and ready to predict.

use graven_client::Client;
use graven_learners::{Model, Predictions};
use graven_models::{Predictor, Trust};
use graven_table::Table;
use graven_values::{Result, Stored};

use crate::scratch::Scratch;

pub struct Loaded {
    pub predictor: Predictor,
    _folder: Option<Scratch>,
}

impl From<Model> for Loaded {
    fn from(model: Model) -> Self {
        Self { predictor: model.into(), _folder: None }
    }
}

impl Loaded {
    pub fn fetch(client: &Client, files: &Stored, trust: Trust) -> Result<Self> {
        // A model of graven's own is one file, which needs no folder.
        if files.files == 1
            && let Ok(bytes) = client.read_file(files, Model::FILE)
        {
            return Ok(trust.decode(&bytes)?.into());
        }
        let folder = Scratch::new()?;
        client.restore(files, folder.path())?;
        Ok(Self { predictor: Predictor::open(folder.path(), trust)?, _folder: Some(folder) })
    }

    /// Empty for a regression. Not every format lists its classes, so they come from a row of gaps.
    pub fn classes(&self) -> Result<Vec<String>> {
        let needs = self.predictor.needs();
        let needs: Vec<_> = needs.iter().map(String::as_str).collect();
        let gaps = Table::parse(b"row\n1\n", "a row of gaps")?.with_gaps_for(&needs);
        Ok(match self.predictor.predict(&gaps, 1)? {
            Predictions::Classes { classes, .. } => classes,
            Predictions::Values(_) => Vec::new(),
        })
    }
}
