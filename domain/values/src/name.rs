//! The name that a user gives a study, space, dataset, branch, model, alias or token.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use unicode_normalization::UnicodeNormalization;

use crate::{Error, Result, serde_as_text};

const MAX_CHARS: usize = 200;

/// Any text of 1 to 200 characters, except for `@`, which starts a version, and control characters.
/// Accents are composed, so that a name from a file on macOS equals the same name typed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(String);

impl Name {
    /// The nearest valid name to text that was not chosen as one, such as a file's name.
    pub fn from_lossy(text: &str) -> Self {
        let kept: String = text.nfc().take(MAX_CHARS).map(|c| if allowed(c) { c } else { '_' }).collect();
        let kept = kept.trim();
        Self(if kept.is_empty() { "_" } else { kept }.to_owned())
    }
}

fn allowed(c: char) -> bool {
    c != '@' && !c.is_control()
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text: String = text.nfc().collect();
        let sized = (1..=MAX_CHARS).contains(&text.chars().count());
        if sized && text.chars().all(allowed) && text.trim() == text {
            return Ok(Self(text));
        }
        let shown: String = text.chars().take(MAX_CHARS).collect();
        Err(Error::invalid(format!("{shown:?} cannot be a name")).hint(format!(
            "a name has 1 to {MAX_CHARS} characters, no \"@\" or control character, and no space at either end"
        )))
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

serde_as_text!(Name);
