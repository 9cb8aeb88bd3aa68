//! The tables and values of a document, read as the types that a file's format asks for.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use graven_values::{Error, Result, Value};
use toml::de::{DeTable, DeValue};

use crate::document::Place;
use crate::duration::duration;

pub(crate) const MOVE_UP: &str = "move it up, above the file's first [table]";

/// A value and its key. The members of a list have the list's key.
#[derive(Clone, Copy)]
pub(crate) struct Item<'d> {
    pub key: &'d str,
    pub place: Place<'d>,
    value: &'d DeValue<'d>,
}

pub(crate) struct Table<'d> {
    /// The top level has none.
    key: Option<&'d str>,
    pub place: Place<'d>,
    /// In the order written.
    pub items: Vec<Item<'d>>,
}

impl<'d> Table<'d> {
    pub fn new(key: Option<&'d str>, table: &'d DeTable<'d>, place: Place<'d>) -> Self {
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        let items = entries.into_iter().map(|(key, value)| Item {
            key: key.get_ref(),
            place: place.at(key.span().start),
            value: value.get_ref(),
        });
        Self { key, place, items: items.collect() }
    }

    pub fn get(&self, key: &str) -> Option<Item<'d>> {
        self.items.iter().find(|item| item.key == key).copied()
    }

    pub fn read<T>(&self, key: &str, read: impl FnOnce(Item<'d>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn need(&self, key: &str, example: &str) -> Result<Item<'d>> {
        self.get(key).ok_or_else(|| {
            let owner = self.key.map_or("the file".to_owned(), |key| format!("`{key}`"));
            self.place
                .refuse(format!("{owner} has no `{key}`"), format!("add one, such as {key} = {example}"))
        })
    }

    /// Refuses any other key, and hints at the nearest of these.
    pub fn only(&self, keys: &[&str]) -> Result<()> {
        self.only_or(keys, |_| None)
    }

    /// Like [`Self::only`], for a caller that may know a better hint.
    pub fn only_or(&self, keys: &[&str], hint: impl FnOnce(Item) -> Option<String>) -> Result<()> {
        let Some(item) = self.items.iter().find(|item| !keys.contains(&item.key)) else { return Ok(()) };
        let within = self.key.map_or(String::new(), |key| format!(" in `{key}`"));
        let error = Error::invalid(format!("unknown key {:?}{within}", item.key)).suggest(item.key, keys);
        Err(item.place.mark(Error { hint: hint(*item).or(error.hint), ..error }))
    }
}

impl<'d> Item<'d> {
    /// Refuses the value for not being what is `wanted`. It is never quoted, as it may be a secret.
    pub fn is_not(self, wanted: &str, hint: impl Into<String>) -> Error {
        let found = match self.value {
            DeValue::String(_) => "text",
            DeValue::Integer(_) => "an integer",
            DeValue::Float(_) => "a float",
            DeValue::Boolean(_) => "a boolean",
            DeValue::Datetime(_) => "a date or time",
            DeValue::Array(_) => "a list",
            DeValue::Table(_) => "a table",
        };
        self.place.refuse(format!("`{}` takes {wanted}, not {found}", self.key), hint)
    }

    pub fn as_table(self) -> Option<Table<'d>> {
        self.value.as_table().map(|table| Table::new(Some(self.key), table, self.place))
    }

    pub fn as_list(self) -> Option<Vec<Self>> {
        let members = self.value.as_array()?.iter().map(|member| Self {
            place: self.place.at(member.span().start),
            value: member.get_ref(),
            ..self
        });
        Some(members.collect())
    }

    pub fn as_text(self) -> Option<&'d str> {
        self.value.as_str()
    }

    pub fn as_flag(self) -> Option<bool> {
        self.value.as_bool()
    }

    pub fn is_integer(self) -> bool {
        self.value.is_integer()
    }

    pub fn table(self, example: &str) -> Result<Table<'d>> {
        self.as_table().ok_or_else(|| self.is_not("a table", format!("write {} = {example}", self.key)))
    }

    /// A list's members, or else the value itself.
    pub fn one_or_more(self) -> Result<Vec<Self>> {
        match self.as_list() {
            Some(members) if members.is_empty() => {
                Err(self.place.refuse(format!("`{}` is an empty list", self.key), "list at least one value"))
            }
            members => Ok(members.unwrap_or_else(|| vec![self])),
        }
    }

    pub fn text(self) -> Result<&'d str> {
        self.as_text().ok_or_else(|| self.is_not("text", "write one value, in quotes"))
    }

    pub fn parsed<T: FromStr<Err = Error>>(self) -> Result<T> {
        self.text()?.parse().map_err(|error| self.place.mark(error))
    }

    /// One of these words, in any letter case.
    pub fn word(self, words: &[&'static str]) -> Result<&'static str> {
        let text = self.text()?;
        words.iter().copied().find(|word| word.eq_ignore_ascii_case(text)).ok_or_else(|| {
            self.place.mark(Error::invalid(format!("`{}` cannot be {text:?}", self.key)).suggest(text, words))
        })
    }

    pub fn flag(self) -> Result<bool> {
        self.as_flag().ok_or_else(|| self.is_not("true or false", "write either, with no quotes"))
    }

    /// A boolean, a finite number or text.
    pub fn scalar(self) -> Result<Value> {
        let value = match self.value {
            DeValue::String(text) => Some(Value::Text(text.to_string())),
            DeValue::Boolean(flag) => Some(Value::Bool(*flag)),
            DeValue::Integer(int) => i64::from_str_radix(int.as_str(), int.radix()).ok().map(Value::Int),
            DeValue::Float(float) => {
                float.as_str().parse().ok().filter(|float: &f64| float.is_finite()).map(Value::Float)
            }
            _ => return Err(self.is_not("numbers, text or booleans", "put that value in quotes")),
        };
        value.ok_or_else(|| {
            let cause = format!("`{}` holds a number that is too large or not finite", self.key);
            self.place.refuse(cause, "write a finite number that fits in 64 bits")
        })
    }

    pub fn number(self) -> Result<f64> {
        let numeric = self.is_integer() || self.value.is_float();
        let number = if numeric { self.scalar()?.number() } else { None };
        number.ok_or_else(|| self.is_not("a number", "write one number, with no quotes"))
    }

    /// A float will do if it is whole, as 1e3 is.
    pub fn integer(self) -> Result<i64> {
        let number = self.number()?;
        match self.scalar()? {
            Value::Int(integer) => Ok(integer),
            _ if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => Ok(number as i64),
            _ => Err(self.is_not("an integer", "write a whole number")),
        }
    }

    pub fn at_least<T: TryFrom<i64>>(self, least: i64) -> Result<T> {
        self.bounded(least..=i64::MAX, format_args!("{least} or more"))
    }

    pub fn between<T: TryFrom<i64>>(self, least: i64, most: i64) -> Result<T> {
        self.bounded(least..=most, format_args!("from {least} to {most}"))
    }

    fn bounded<T: TryFrom<i64>>(self, range: RangeInclusive<i64>, wanted: impl Display) -> Result<T> {
        let integer = self.integer()?;
        T::try_from(integer).ok().filter(|_| range.contains(&integer)).ok_or_else(|| {
            self.place.refuse(format!("`{}` cannot be {integer}", self.key), format!("it must be {wanted}"))
        })
    }

    /// A duration above zero.
    pub fn seconds(self) -> Result<f64> {
        let text = self.scalar().map_err(|_| self.is_not("a duration", "write one such as \"2h 30m\""))?;
        let seconds = duration(&text.to_string()).map_err(|error| self.place.mark(error))?.as_secs_f64();
        if seconds == 0.0 {
            return Err(self
                .place
                .refuse(format!("`{}` cannot be 0", self.key), "for no limit, leave it out"));
        }
        Ok(seconds)
    }

    /// A program and its arguments, each with its place.
    pub fn command(self) -> Result<Command<'d>> {
        const HINT: &str =
            "write each argument by itself, as in [\"python\", \"train.py\"]; no shell splits them";
        let members = self.as_list().ok_or_else(|| self.is_not("a list of arguments", HINT))?;
        let arguments = members.iter().map(|member| {
            let quote = || member.is_not("text for each argument", "put the argument in quotes");
            member.as_text().map(str::to_owned).ok_or_else(quote)
        });
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        if arguments.first().is_none_or(String::is_empty) {
            return Err(self.place.refuse(format!("`{}` names no program", self.key), HINT));
        }
        Ok(Command { arguments, places: members.iter().map(|member| member.place).collect() })
    }
}

pub(crate) struct Command<'d> {
    pub arguments: Vec<String>,
    pub places: Vec<Place<'d>>,
}
