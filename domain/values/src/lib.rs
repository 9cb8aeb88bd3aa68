//! The plain values that the domain and the engines share: errors, hashes, ids, names, numbers,
//! search spaces and references to stored content. Nothing here knows about events.

mod error;
mod hash;
mod id;
mod layout;
mod name;
mod param;
mod real;
mod space;
mod stored;
mod text;

pub use error::{Code, Error, OrFail, Result};
pub use hash::Hash;
pub use id::{
    ExecutionId, IslandId, LearnwareId, LogId, PackId, RequestId, RunId, StoreId, WebhookId, WorkerId,
};
pub use layout::{Feature, FeatureMap, Layout};
pub use name::Name;
pub use param::{Params, Value};
pub use real::{Direction, Real};
pub use space::{CANDIDATE, MAX_INT, Parameter, Range, Space, SpaceFault};
pub use stored::{NewPack, Stored};
