//! Stores the code that runs are about to run.

use graven_client::Client;
use graven_domain::job::Source;
use graven_host::Checkout;
use graven_values::{PackId, Result};

/// Nothing, if no file has changed since the last call. `known` gives the packs of earlier versions.
pub fn store_if_changed(
    client: &Client,
    checkout: &mut Checkout,
    known: impl FnOnce() -> Result<Vec<PackId>>,
) -> Result<Option<Source>> {
    let Some(survey) = checkout.survey()? else { return Ok(None) };
    let tree = client.store_paths(checkout.folder(), &survey.files, &known()?)?;
    Ok(Some(Source { tree, commit: survey.commit, edited: survey.edited }))
}
