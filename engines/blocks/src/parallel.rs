//! Spreads work over the cores, on threads that end with the call so that a fork finds none.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::thread;

use graven_values::Result;
use parking_lot::Mutex;

pub(crate) fn threads() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// The results in the order of `items`. Items are drawn only as threads come free, so a lazy
/// iterator keeps memory bounded, and none is drawn after a failure.
pub(crate) fn map<T, R: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let threads = match items.size_hint().1.unwrap_or(usize::MAX) {
        0 | 1 => return items.map(work).collect(),
        most => threads().min(most),
    };
    let queue = Mutex::new(Some(items.fuse().enumerate()));
    let next = || queue.lock().as_mut()?.next();
    let drain = || -> Result<Vec<(usize, R)>> {
        let results = std::iter::from_fn(next).map(|(place, item)| Ok((place, work(item)?)));
        results.collect::<Result<_>>().inspect_err(|_| *queue.lock() = None)
    };
    let mut results = thread::scope(|scope| {
        // A thread that the system refuses leaves its share to the others.
        let others: Vec<_> =
            (1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, drain).ok()).collect();
        let mut results = drain()?;
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| resume_unwind(panic))?);
        }
        Result::<_>::Ok(results)
    })?;
    results.sort_by_key(|(place, _)| *place);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// Cuts `items` into runs that each weigh at most `limit`, or hold a single item.
pub(crate) fn batches<T>(items: &[T], limit: u64, weight: impl Fn(&T) -> u64) -> Vec<&[T]> {
    let mut batches = Vec::new();
    let (mut start, mut total) = (0, 0);
    for (place, item) in items.iter().enumerate() {
        let weight = weight(item);
        if place > start && total + weight > limit {
            batches.push(&items[start..place]);
            (start, total) = (place, 0);
        }
        total += weight;
    }
    batches.extend((start < items.len()).then(|| &items[start..]));
    batches
}
