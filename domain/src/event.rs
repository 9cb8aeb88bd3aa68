//! Any event of the log, decoded, with the id of the thing that it happened to.

use cqrs_es::Aggregate;
use graven_values::{
    Error, ExecutionId, IslandId, LearnwareId, Name, PackId, RequestId, Result, RunId, WebhookId,
};
use strum::VariantNames;

use crate::Record;
use crate::access::Token;
use crate::dataset::Dataset;
use crate::erasure::{Erasable, Erasure};
use crate::market::island::Island;
use crate::market::learnware::Learnware;
use crate::market::tags::TagLibrary;
use crate::model::Model;
use crate::origin::Origin;
use crate::pack::Pack;
use crate::pipeline::Execution;
use crate::prediction::Prediction;
use crate::protection::Protection;
use crate::run::Run;
use crate::signing::Signing;
use crate::space::NamedSpace;
use crate::study::Study;
use crate::webhook::Webhook;

macro_rules! events {
    ($($aggregate:ident: $id:ty),*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Event {
            $($aggregate($id, <$aggregate as Aggregate>::Event)),*
        }

        impl Event {
            /// What comes before the slash in each stream's name.
            pub const STREAM_TYPES: &[&str] = &[$(<$aggregate>::TYPE),*];

            pub fn decode(record: &Record) -> Result<Self> {
                match record.stream.split_once('/') {
                    $(Some((<$aggregate>::TYPE, id)) => Ok(Self::$aggregate(id.parse()?, record.decode()?)),)*
                    _ => Err(Error::invalid(format!("stream {:?} is from a newer graven", record.stream))
                        .hint("upgrade graven")),
                }
            }

            /// Every type of event.
            pub fn kinds() -> Vec<&'static str> {
                [$(<<$aggregate as Aggregate>::Event>::VARIANTS),*].concat()
            }
        }
    };
}

events!(
    Origin: Name,
    Signing: Name,
    Token: Name,
    Pack: PackId,
    Erasure: Erasable,
    Run: RunId,
    NamedSpace: Name,
    Study: Name,
    Dataset: Name,
    Model: Name,
    Protection: Name,
    Prediction: RequestId,
    Execution: ExecutionId,
    Webhook: WebhookId,
    Island: IslandId,
    Learnware: LearnwareId,
    TagLibrary: Name
);
