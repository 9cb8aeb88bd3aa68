//! A session that reads the views as they stood at an earlier position.

use graven_domain::Position;
use graven_domain::access::Role;
use graven_projections::Views;
use graven_values::{Code, Error, OrFail, Result};
use jiff::Timestamp;
use tempfile::TempDir;

use crate::Session;

/// How many events are read at a time to find where an append ends.
const LOOK_AHEAD: usize = 64;

#[derive(Clone)]
pub enum Moment {
    Position(Position),
    Time(Timestamp),
}

pub(crate) struct Past {
    pub position: Position,
    pub views: Views,
    _folder: TempDir,
}

impl Session {
    /// Builds views of its own, which takes as long as a replay up to there. It cannot write.
    pub fn as_of(&self, moment: &Moment) -> Result<(Position, Self)> {
        self.require(Role::Admin)?;
        self.check_present()?;
        let position = match moment {
            Moment::Position(position) => self.end_of_append(*position)?,
            Moment::Time(time) => self.last_until(*time)?,
        };
        let folder = self.app.views.scratch().or_fail(Code::Unavailable, "cannot make room for a replay")?;
        let views = Views::new(folder.path(), self.app.id, self.app.log.clone());
        let mut session = Self::new(self.app.clone(), self.principal.clone());
        session.past = Some(Past { position, views, _folder: folder });
        Ok((position, session))
    }

    pub(crate) fn check_present(&self) -> Result<()> {
        match self.past {
            None => Ok(()),
            Some(_) => Err(Error::invalid("the past can only be queried").hint("leave out --as-of")),
        }
    }

    /// An append is atomic, so the log never stood in the middle of one.
    fn end_of_append(&self, mut position: Position) -> Result<Position> {
        let size = self.seen()?;
        if !(1..=size.0).contains(&position.0) {
            return Err(Error::invalid(format!("there is no position {position}: the log has 1 to {size}")));
        }
        let asked = position;
        loop {
            let next = self.app.log.read(position, LOOK_AHEAD)?;
            let same = next.iter().take_while(|record| record.causation <= asked).count();
            position.0 += same as u64;
            if same < LOOK_AHEAD {
                return Ok(position);
            }
        }
    }

    /// Times never fall along the log.
    fn last_until(&self, time: Timestamp) -> Result<Position> {
        let (mut before, mut after) = (0, self.seen()?.0 + 1);
        while after - before > 1 {
            let middle = before.midpoint(after);
            let is_later =
                self.app.log.read(Position(middle - 1), 1)?.iter().all(|record| record.time > time);
            *(if is_later { &mut after } else { &mut before }) = middle;
        }
        if before == 0 {
            return Err(Error::invalid(format!("the log began after {time}"))
                .hint("`graven audit log` shows its times, in UTC"));
        }
        Ok(Position(before))
    }
}
