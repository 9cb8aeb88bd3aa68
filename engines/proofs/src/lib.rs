//! Signed checkpoints and Merkle proofs, checked with nothing but a public key.
