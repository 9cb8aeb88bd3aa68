//! Signed notes: a text, a blank line, and a line for each signature.

use graven_values::{Code, Error, Result};
use signed_note::{Note, NoteError, StandardVerifier, VerifierList};

/// Editors and shells change line ends and blank space, none of which a note of ours has.
pub(crate) fn parse(note: &str) -> Result<Note> {
    let lines = note.trim_start_matches('\u{feff}').trim().lines();
    let clean: String = lines.flat_map(|line| [line.trim(), "\n"]).collect();
    Note::from_bytes(clean.as_bytes()).map_err(|_| malformed())
}

pub(crate) fn malformed() -> Error {
    Error::invalid("this is not a signed checkpoint").hint("give all that `graven audit checkpoint` printed")
}

fn verifiers(key: &str) -> Result<VerifierList> {
    // The text is not shown, since it may be a private key given by mistake.
    let verifier = StandardVerifier::new(key.trim()).map_err(|_| {
        Error::invalid("the key is not a public key of the form NAME+ID+BASE64")
            .hint("give the line that `graven audit key` prints")
    })?;
    Ok(VerifierList::new(vec![Box::new(verifier)]))
}

/// Refuses a text that is not a public key.
pub fn check_key(key: &str) -> Result<()> {
    verifiers(key).map(drop)
}

/// Whether the note says that this key signed it, truly or not.
pub fn names_key(note: &str, key: &str) -> bool {
    let (Ok(note), Ok(known)) = (parse(note), verifiers(key)) else { return false };
    matches!(note.verify(&known), Ok(_) | Err(NoteError::InvalidSignature { .. }))
}

pub(crate) fn verify(note: &Note, key: &str) -> Result<()> {
    note.verify(&verifiers(key)?).map(drop).map_err(|cause| match cause {
        NoteError::InvalidSignature { .. } => {
            Error::new(Code::Rejected, "the checkpoint does not match its signature")
                .hint("it was changed after it was signed; use an untouched copy")
        }
        _ => Error::new(Code::Rejected, format!("the checkpoint is not signed by the key {}", key.trim()))
            .hint("give the key that `graven audit key` printed for that log when the checkpoint was made"),
    })
}
