mod codec;
mod dataset;
mod gate;
mod pipeline;
mod run;
mod space;

mod study;

use graven_values::{Hash, Name, PackId, Stored};

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

fn stored(content: &str, packs: &[u8]) -> Stored {
    Stored {
        root: Hash::of(content.as_bytes()),
        files: 1,
        bytes: 1,
        packs: packs.iter().map(|id| PackId([*id; 16])).collect(),
    }
}

/// Seeded, so that a failure can be repeated.
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
