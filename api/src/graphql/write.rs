//! What every mutation that appends takes and returns.

use async_graphql::{InputObject, SimpleObject};
use graven_domain::Position;
use graven_values::Result;

use super::scalar::Long;

#[derive(Default, InputObject)]
pub struct WriteOptions {
    /// A mutation repeated with the same key takes effect once, and answers as it did the first time.
    idempotency_key: Option<String>,
    /// The mutation is refused with CONFLICT unless each stream is at this version.
    #[graphql(default)]
    expected: Vec<ExpectedVersion>,
    /// Recorded on its events, to tie them to a larger piece of work.
    correlation: Option<String>,
}

#[derive(InputObject)]
struct ExpectedVersion {
    stream: String,
    version: Long,
}

pub fn options(given: Option<WriteOptions>) -> Result<graven_app::WriteOptions> {
    let WriteOptions { idempotency_key: key, expected, correlation } = given.unwrap_or_default();
    let expected =
        expected.into_iter().map(|one| Ok((one.stream, one.version.unsigned()?))).collect::<Result<_>>()?;
    Ok(graven_app::WriteOptions { key, expected, correlation })
}

#[derive(SimpleObject)]
pub struct Written {
    /// Where in the log the mutation's events end.
    position: Long,
}

impl From<Position> for Written {
    fn from(position: Position) -> Self {
        Self { position: position.into() }
    }
}

#[derive(SimpleObject)]
pub struct Started {
    position: Long,
    /// The key or name of what began.
    key: String,
}

impl<T: ToString> From<graven_app::Written<T>> for Started {
    fn from(written: graven_app::Written<T>) -> Self {
        Self { position: written.position.into(), key: written.value.to_string() }
    }
}
