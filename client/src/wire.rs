//! Where GraphQL spells a thing differently from our types.

use std::fmt::Display;

use graven_domain::metric::Objective;
use graven_values::{Code, Direction, Error};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub fn first_error(response: &Value) -> Option<Error> {
    let error = response["errors"].get(0)?;
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let code =
        text(&error["extensions"]["code"]).and_then(|code| code.parse().ok()).unwrap_or(Code::Internal);
    Some(Error { code, message: text(&error["message"])?, hint: text(&error["extensions"]["hint"]) })
}

/// GraphQL's enum values are in capitals.
pub fn upper(value: impl Display) -> String {
    value.to_string().to_ascii_uppercase()
}

pub fn lower<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    T::deserialize(String::deserialize(from)?.to_ascii_lowercase().into_deserializer())
}

pub fn lower_some<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<String>::deserialize(from)?.map(|text| text.to_ascii_lowercase()))
}

/// Reads `{key}`, or null, as the key alone.
pub fn key<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    #[derive(Deserialize)]
    struct Keyed<T> {
        key: T,
    }
    Ok(Option::<Keyed<T>>::deserialize(from)?.map(|keyed| keyed.key))
}

pub fn first<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    Ok(Vec::deserialize(from)?.into_iter().next())
}

pub fn objectives<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Objective>, D::Error> {
    #[derive(Deserialize)]
    struct Spelled {
        metric: String,
        #[serde(deserialize_with = "lower")]
        direction: Direction,
    }
    Ok(Vec::<Spelled>::deserialize(from)?
        .into_iter()
        .map(|Spelled { metric, direction }| Objective { metric, direction })
        .collect())
}

/// The fields of `Files`, which read as a `Stored`.
pub const FILES: &str = "{ root files bytes packs }";
pub const PAGE_INFO: &str = "pageInfo { hasNextPage endCursor }";
