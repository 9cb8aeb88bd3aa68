//! Random identifiers, a type for each kind of thing, written in hex.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result, serde_as_text};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $bytes:literal, $what:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub [u8; $bytes]);

        impl $name {
            /// Drawn from the operating system each time, so a forked process never repeats its parent.
            pub fn random() -> Self {
                let mut bytes = [0; $bytes];
                getrandom::fill(&mut bytes).expect("the operating system supplies random bytes");
                Self(bytes)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&hex::encode(self.0))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                hex::FromHex::from_hex(text).map(Self).map_err(|_| {
                    Error::invalid(format!("{text:?} is not {} id", $what))
                        .hint(format!("such an id is {} hex digits", 2 * $bytes))
                })
            }
        }

        serde_as_text!($name);
    };
}

id!(
    /// Names one history. Its first event and its blob store both record it.
    LogId, 16, "a log"
);
id!(
    /// Names one blob store. The store and the first event of its log both record it.
    StoreId, 16, "a blob store"
);
id!(
    /// An idempotency key that a client makes up.
    RequestId, 16, "a request"
);
id!(RunId, 8, "a run");

impl RunId {
    /// Runs that are made one after another take neighbouring ids, so that they share the pages of
    /// every index. A range that begins at random is no likelier to meet another than single ids are.
    pub fn next(self) -> Self {
        Self(u64::from_be_bytes(self.0).wrapping_add(1).to_be_bytes())
    }
}

id!(ExecutionId, 6, "an execution");
id!(
/// The start of the root hash of its files.
LearnwareId, 8, "a learnware");
id!(IslandId, 6, "an island");
id!(WebhookId, 6, "a webhook");
id!(
    /// Names one process that runs work under a lease.
    WorkerId, 8, "a worker"
);
id!(
    /// Random, not a hash of the content: equal bytes with different owners are different packs.
    PackId, 16, "a pack"
);
