//! The learnware market. Every role may look at it, and a `market` token at nothing else.

mod check;
mod publish;
mod scaling;
mod search;

use graven_domain::Position;
use graven_domain::access::Role;
use graven_domain::gate::Condition;
use graven_domain::market::island::{Island, IslandCommand};
use graven_domain::market::tags::{TagCommand, TagLibrary};
use graven_projections::market::{IslandView, LearnwareView};
use graven_projections::{Db, Fault};
use graven_values::{Error, IslandId, LearnwareId, Result};

pub use self::publish::{Destination, Publication, Published};
pub use self::search::Found;
use crate::{Session, WriteOptions};

impl Session {
    /// For queries of the market's views alone.
    pub fn read_market<T>(&self, query: impl Fn(&Db) -> Result<T, Fault>) -> Result<T> {
        self.views().read(self.seen()?, query)
    }

    pub fn island(&self, id: IslandId) -> Result<IslandView> {
        self.read_market(|db| island(db, id))
    }

    pub fn learnware(&self, id: LearnwareId) -> Result<LearnwareView> {
        let missing = || {
            Error::not_found(format!("there is no learnware {id}")).hint("`graven market search` finds them")
        };
        self.read_market(|db| db.learnware(id))?.ok_or_else(missing)
    }

    pub fn edit_tags(&self, command: TagCommand, options: WriteOptions) -> Result<Position> {
        self.require(Role::Admin)?;
        Ok(self.append(&options, |tx| tx.execute::<TagLibrary>(TagLibrary::ID, command).map(drop))?.position)
    }

    pub fn set_threshold(
        &self,
        id: IslandId,
        require: Vec<Condition>,
        options: WriteOptions,
    ) -> Result<Position> {
        self.require(Role::Admin)?;
        Ok(self
            .append(&options, move |tx| {
                tx.execute::<Island>(&id, IslandCommand::Require { require }).map(drop)
            })?
            .position)
    }
}

fn island(db: &Db, id: IslandId) -> Result<IslandView, Fault> {
    let missing =
        || Error::not_found(format!("there is no island {id}")).hint("`graven market islands` lists them");
    Ok(db.island(id)?.ok_or_else(missing)?)
}
