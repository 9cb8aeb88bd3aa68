//! The one path between events and their stored form, used by commands, views and replay alike.

use graven_values::{Code, Error, OrFail, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde::de::value::{MapAccessDeserializer, MapDeserializer};
use serde_json::value::RawValue;

/// An aggregate's events: an enum whose variants all have named fields.
pub trait Payload: Serialize + DeserializeOwned {
    /// The event's type, which is its variant's name.
    fn kind(&self) -> &'static str;

    /// The schema version in which events of a type are written now.
    fn schema(_kind: &str) -> u32 {
        1
    }

    /// Rewrites the data of an event of version `schema` as version `schema + 1`.
    fn upcast(kind: &str, schema: u32, _data: serde_json::Value) -> Result<serde_json::Value> {
        Err(Error::corrupt(format!("there never was a version {schema} of {kind}")))
    }

    /// The event's fields as a JSON object.
    fn encode(&self) -> Result<Box<RawValue>> {
        let doing = "cannot encode an event";
        // Serde writes a variant as {"Kind":fields}.
        let mut json = serde_json::to_string(self).or_fail(Code::Internal, doing)?;
        json.pop();
        json.drain(..self.kind().len() + r#"{"":"#.len());
        RawValue::from_string(json).or_fail(Code::Internal, doing)
    }

    fn decode(kind: &str, schema: u32, data: &RawValue) -> Result<Self> {
        let doing = format_args!("cannot read a {kind} event");
        let current = Self::schema(kind);
        if schema > current {
            return Err(Error::invalid(format!("the log holds a {kind} event from a newer graven"))
                .hint("upgrade graven"));
        }
        if schema < current {
            let old = serde_json::from_str(data.get()).or_fail(Code::Corrupt, doing)?;
            let new = serde_json::value::to_raw_value(&Self::upcast(kind, schema, old)?);
            return Self::decode(kind, schema + 1, &new.or_fail(Code::Internal, doing)?);
        }
        let variant = MapDeserializer::<_, serde_json::Error>::new(std::iter::once((kind, data)));
        Self::deserialize(MapAccessDeserializer::new(variant)).or_fail(Code::Corrupt, doing)
    }
}
