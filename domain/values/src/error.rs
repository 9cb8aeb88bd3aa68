//! The one error type: a stable code, a message that names the cause, and a hint at what to do.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of failure it was. Scripts rely on these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    /// The call or its input is wrong.
    InvalidInput,
    NotFound,
    /// The call is well formed, but the present state does not allow it.
    Conflict,
    /// A check looked at what was offered, and its answer is no.
    Rejected,
    /// The attempt was given up for lost, so its result no longer counts.
    LeaseLost,
    Unauthenticated,
    Forbidden,
    /// A database, blob store, disk or server failed. Trying again may help.
    Unavailable,
    /// Stored bytes are not what was written.
    Corrupt,
    /// The user asked to stop.
    Interrupted,
    /// A fault in graven.
    Internal,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub hint: Option<String>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidInput, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(Code::NotFound, message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(Code::Conflict, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(Code::Unavailable, message)
    }

    pub fn corrupt(message: impl Into<String>) -> Self {
        Self::new(Code::Corrupt, message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(Code::Internal, message)
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Hints at the known name nearest to a mistyped one, or lists the known names if none is near.
    #[must_use]
    pub fn suggest<S: AsRef<str>>(self, typed: &str, known: impl IntoIterator<Item = S>) -> Self {
        const LISTED: usize = 12;
        let known: Vec<S> = known.into_iter().collect();
        let typed = typed.to_lowercase();
        let nearest = known
            .iter()
            .map(|name| (strsim::jaro_winkler(&typed, &name.as_ref().to_lowercase()), name.as_ref()))
            .filter(|(likeness, _)| *likeness > 0.8)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        match nearest {
            Some((_, name)) => self.hint(format!("did you mean {name:?}?")),
            None if known.is_empty() => self,
            None => {
                let names: Vec<_> =
                    known.iter().take(LISTED).map(|name| format!("{:?}", name.as_ref())).collect();
                let more = if known.len() > LISTED { ", …" } else { "" };
                self.hint(format!("choose from {}{more}", names.join(", ")))
            }
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Turns a library's error into ours, as "what we were doing: what went wrong".
pub trait OrFail<T> {
    fn or_fail(self, code: Code, doing: impl Display) -> Result<T>;
}

impl<T, E: Display> OrFail<T> for Result<T, E> {
    fn or_fail(self, code: Code, doing: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(code, format!("{doing}: {cause}")))
    }
}
