//! Signed checkpoints and Merkle proofs, checked with nothing but a public key.
//!
//! Notes and keys follow c2sp.org/signed-note, checkpoints c2sp.org/tlog-checkpoint, and proofs
//! RFC 9162, section 2.1.

mod checkpoint;
mod handover;
mod note;
mod signing;

pub use checkpoint::Checkpoint;
pub use handover::{earlier_keys, later_keys};
pub use note::{check_key, names_key};
pub use signing::SigningKey;
