//! The code that a pipeline's steps run.

use graven_client::Client;
use graven_domain::job::Source;
use graven_host::Checkout;
use graven_values::{Name, Result};

use super::Functions;

pub enum Code<'a> {
    Folder(Checkout),
    Functions(&'a Functions<'a>),
}

pub struct Program<'a> {
    pub code: Code<'a>,
    /// That of it which was last stored.
    pub source: Option<Source>,
}

impl Program<'_> {
    /// Stores the source if it has changed, so that each step records the code that it really ran.
    pub fn source(&mut self, client: &Client, pipeline: &Name) -> Result<Option<&Source>> {
        let stored = match &mut self.code {
            Code::Folder(checkout) => {
                crate::source::store_if_changed(client, checkout, || client.pipeline_packs(pipeline))?
            }
            Code::Functions(_) if self.source.is_some() => None,
            Code::Functions(functions) => Some(functions.store(client, pipeline)?),
        };
        self.source = stored.or(self.source.take());
        Ok(self.source.as_ref())
    }
}
