//! What every way to call a market shares.

use graven_domain::market::tags::folded;
use graven_values::{Error, Name};

/// A client's hints name the settings of the user's own server.
pub fn with_market_settings(mut error: Error) -> Error {
    let names_settings = |hint: &&mut String| hint.contains("GRAVEN_URL") || hint.contains("GRAVEN_TOKEN");
    if let Some(hint) = error.hint.as_mut().filter(names_settings) {
        hint.push_str("; a market's settings are --market or GRAVEN_MARKET_URL, and GRAVEN_MARKET_TOKEN");
    }
    error
}

/// As typed: `Finance, credit,` is `finance` and `credit`.
pub fn tag_list(typed: &[String]) -> Vec<Name> {
    typed.iter().filter(|tag| !tag.trim().is_empty()).map(|tag| folded(tag)).collect()
}
