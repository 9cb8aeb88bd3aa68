//! What a trial or a step may use.

use graven_domain::job::Resources;
use graven_values::Result;

use crate::item::Item;

const TIME: &[&str] = &["time", "timeout", "time_limit"];
pub(crate) const KEYS: &[&str] = &["cpus", "gpus", TIME[0], TIME[1], TIME[2]];

pub(crate) fn read(item: Item) -> Result<Resources> {
    let table = item.table("{ cpus = 1, gpus = 0 }")?;
    let mut times = table.items.iter().filter(|item| TIME.contains(&item.key));
    let seconds = times.next().map(|time| time.seconds()).transpose()?;
    if let Some(again) = times.next() {
        return Err(again
            .place
            .refuse(format!("`{}` sets the time limit a second time", again.key), "keep one"));
    }
    Ok(Resources {
        cpus: table.read("cpus", |cpus| cpus.between(1, 4096))?,
        gpus: table.read("gpus", |gpus| gpus.between(0, 1024))?,
        seconds,
    })
}
