//! Claims: leases on a named job, which one holder has at a time, by the database's clock.

use std::time::Duration;

use graven_values::{Result, WorkerId};

use crate::Log;
use crate::database::Cell;
use crate::notes::{lease_term, note_key};

/// One holder's turn at a job. Each turn has a holder of its own, so a claim once lost stays lost.
#[derive(Clone)]
pub struct Claim {
    key: String,
    holder: WorkerId,
}

impl Log {
    /// Takes the job for `term`, unless someone has it.
    pub fn claim(&self, job: &str, term: Duration) -> Result<Option<Claim>> {
        let claim = Claim { key: claim_key(job), holder: WorkerId::random() };
        let take = |now: &str| {
            format!(
                "INSERT INTO notes (key, value, expires) VALUES ($1, $2, {now} + $3) \
                 ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires = excluded.expires \
                 WHERE notes.expires <= {now} OR notes.value = excluded.value RETURNING key"
            )
        };
        let taken =
            self.any_row(take, &[Cell::text(&claim.key), Cell::Blob(&claim.holder.0), lease_term(term)])?;
        Ok(taken.then_some(claim))
    }

    /// False if the job has passed to another, or was revoked.
    pub fn extend_claim(&self, claim: &Claim, term: Duration) -> Result<bool> {
        self.any_row(
            |now| {
                format!("UPDATE notes SET expires = {now} + $1 WHERE key = $2 AND value = $3 RETURNING key")
            },
            &[lease_term(term), Cell::text(&claim.key), Cell::Blob(&claim.holder.0)],
        )
    }

    pub fn release_claim(&self, claim: &Claim) -> Result<()> {
        let release = "DELETE FROM notes WHERE key = $1 AND value = $2";
        self.change(release, &[Cell::text(&claim.key), Cell::Blob(&claim.holder.0)])
    }

    /// Takes the job from whoever has it.
    pub fn revoke_claim(&self, job: &str) -> Result<()> {
        self.remove(&claim_key(job))
    }

    pub fn is_claimed(&self, job: &str) -> Result<bool> {
        self.any_row(
            |now| format!("SELECT key FROM notes WHERE key = $1 AND expires > {now}"),
            &[Cell::text(&claim_key(job))],
        )
    }

    /// Stores a note, and says so, only if the job has not passed to another.
    pub fn set_note_under(&self, claim: &Claim, key: &str, value: &[u8]) -> Result<bool> {
        let set = "INSERT INTO notes (key, value) SELECT $1, $2 \
                   WHERE EXISTS (SELECT 1 FROM notes WHERE key = $3 AND value = $4) \
                   ON CONFLICT (key) DO UPDATE SET value = excluded.value RETURNING key";
        let key = note_key(key)?;
        self.any_row(
            |_| set.to_owned(),
            &[Cell::text(&key), Cell::Blob(value), Cell::text(&claim.key), Cell::Blob(&claim.holder.0)],
        )
    }

    /// `sql` is given the expression for the database's time.
    fn any_row(&self, sql: impl Fn(&str) -> String, parameters: &[Cell]) -> Result<bool> {
        self.notes.with(|connection| {
            let (sql, mut any) = (sql(connection.clock()), false);
            connection.query(&sql, parameters, &mut |_| {
                any = true;
                Ok(())
            })?;
            Ok(any)
        })
    }
}

fn claim_key(job: &str) -> String {
    format!("claim/{job}")
}
