//! Cells in JSON, read without copying their text.

use std::borrow::Cow;
use std::fmt;

use axum::http::{HeaderValue, header};
use axum::response::Response;
use graven_table::Value;
use graven_values::{Code, OrFail, Result};
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// Python's clients write these, though JSON has no such words.
const WORDS: [(&str, &str); 3] = [("NaN", "null"), ("Infinity", "\"inf\""), ("-Infinity", "\"-inf\"")];

/// The text as strict JSON.
pub fn strict(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let text = str::from_utf8(bytes).or_fail(Code::InvalidInput, "the request's JSON is not UTF-8")?;
    let text = text.trim_start_matches('\u{feff}');
    if !text.contains("NaN") && !text.contains("Infinity") {
        return Ok(text.into());
    }
    let (mut strict, mut copied, mut quoted, mut escaped) = (String::new(), 0, false, false);
    for (at, character) in text.char_indices() {
        quoted ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        if !quoted
            && at >= copied
            && let Some((word, instead)) = WORDS.iter().find(|(word, _)| text[at..].starts_with(word))
        {
            strict.extend([&text[copied..at], instead]);
            copied = at + word.len();
        }
    }
    Ok((strict + &text[copied..]).into())
}

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(512);
    serde_json::to_writer(&mut bytes, value)
        .or_fail(Code::Internal, "cannot write the answer")
        .map(|()| bytes)
}

pub fn response(bytes: Vec<u8>) -> Response {
    let mut response = Response::new(bytes.into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// A tensor's elements, from a flat list or from lists within lists.
pub struct Elements<'a>(pub Vec<Value<'a>>);

/// An object's keys and values, in their order.
pub struct Row<'a>(pub Vec<(Cow<'a, str>, Value<'a>)>);

impl<'a, 'de: 'a> Deserialize<'de> for Elements<'a> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut values = Vec::new();
        from.deserialize_any(Push { onto: &mut values, lists: true }).map(|()| Self(values))
    }
}

impl<'de> Deserialize<'de> for Row<'de> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Row(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Row<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object with a key for each column")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);
        let mut value = Vec::new();
        while let Some(Key(key)) = map.next_key()? {
            map.next_value_seed(Push { onto: &mut value, lists: false })?;
            self.0.extend(value.pop().map(|value| (key, value)));
        }
        Ok(self)
    }
}

struct Push<'v, 'de> {
    onto: &'v mut Vec<Value<'de>>,
    lists: bool,
}

impl<'de> Push<'_, 'de> {
    fn push<E>(self, value: Value<'de>) -> Result<(), E> {
        self.onto.push(value);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Push<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Push<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, a string, a boolean or null")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.push(Value::Gap)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<(), E> {
        self.push(super::datatype::boolean(truth))
    }

    fn visit_i64<E>(self, whole: i64) -> Result<(), E> {
        self.push(Value::Whole(whole.into()))
    }

    fn visit_u64<E>(self, whole: u64) -> Result<(), E> {
        self.push(Value::Whole(whole.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
        self.push(Value::Fraction(number))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<(), E> {
        self.push(Value::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.push(Value::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        if !self.lists {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        }
        while list.next_element_seed(Push { onto: &mut *self.onto, lists: true })?.is_some() {}
        Ok(())
    }
}
