//! A TOML document, and refusals that name a line of it.

use std::path::Path;

use graven_values::{Error, Name, Result};
use toml::de::DeTable;

use crate::item::{Item, Table};

const MAX_BYTES: usize = 1 << 20;
const SYNTAX: &str = "write `key = value`, each key once, with text in straight quotes, numbers such as 0.5 or \
                      1e-5, true and false in lower case, and commas within [ ] and { }";

/// Where something was written.
#[derive(Clone, Copy)]
pub(crate) struct Place<'d> {
    /// Text from a command line has none.
    file: Option<&'d Path>,
    text: &'d str,
    offset: usize,
}

impl Place<'_> {
    pub fn at(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    fn line(self) -> usize {
        1 + self.text.bytes().take(self.offset).filter(|byte| *byte == b'\n').count()
    }

    /// The error, led by the file and the line.
    pub fn mark(self, error: Error) -> Error {
        let Some(file) = self.file else { return error };
        Error { message: format!("{} line {}: {}", file.display(), self.line(), error.message), ..error }
    }

    pub fn refuse(self, cause: impl Into<String>, hint: impl Into<String>) -> Error {
        self.mark(Error::invalid(cause).hint(hint))
    }
}

/// Hands a file's top-level table to `read`.
pub(crate) fn read_file<T>(bytes: &[u8], path: &Path, read: impl FnOnce(&Table) -> Result<T>) -> Result<T> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::invalid(format!("{} is larger than {} MiB", path.display(), MAX_BYTES >> 20))
            .hint("check that it is the TOML file that you meant"));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let start = Place { file: Some(path), text: &text, offset: 0 };
    if malformed {
        let place = start.at(text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        return Err(place.refuse("the text is not UTF-8", "save the file as UTF-8"));
    }
    parse(start, read)
}

/// Like [`read_file`], for TOML typed on a command line.
pub(crate) fn read_typed<T>(text: &str, read: impl FnOnce(&Table) -> Result<T>) -> Result<T> {
    parse(Place { file: None, text, offset: 0 }, read)
}

/// The file's `name` key, or else its own name. Every project has a file with the `usual` name, which
/// would tell none from another, so that one is named after its folder.
pub(crate) fn name(root: &Table, path: &Path, usual: &str) -> Result<Name> {
    let whole = path.canonicalize().ok().filter(|path| path.ends_with(usual));
    let stem = whole.as_deref().and_then(|path| path.parent()?.file_name()).or(path.file_stem());
    let default = || Name::from_lossy(&stem.unwrap_or_default().to_string_lossy());
    Ok(root.read("name", Item::parsed)?.unwrap_or_else(default))
}

/// The folder at which a file's relative paths start.
pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn parse<T>(start: Place, read: impl FnOnce(&Table) -> Result<T>) -> Result<T> {
    let root = DeTable::parse(start.text).map_err(|error| {
        let place = start.at(error.span().map_or(0, |span| span.start));
        let hint = syntax_hint(error.message(), start.text.lines().nth(place.line() - 1).unwrap_or_default());
        place.refuse(format!("this is not valid TOML: {}", error.message()), hint)
    })?;
    read(&Table::new(None, root.get_ref(), start))
}

/// The parser's message says what it expected, which hides the cause where a line looks right.
fn syntax_hint(message: &str, line: &str) -> &'static str {
    if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "the line has a special space, such as a no-break one; type it again"
    } else if line.starts_with("```") {
        "delete the Markdown fences"
    } else if message.contains("escape") {
        "put text that holds a backslash in single quotes"
    } else {
        SYNTAX
    }
}
