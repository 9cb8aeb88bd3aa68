//! Work shared among threads that end with the call.

/// The results are in the order of the items, however many threads there are.
pub fn map<T: Send, U: Send>(threads: usize, items: Vec<T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    let each = items.len().div_ceil(threads.max(1));
    let mut items = items.into_iter();
    let mut next = || items.by_ref().take(each).collect::<Vec<_>>();
    let run = |part: Vec<T>| part.into_iter().map(&work).collect::<Vec<_>>();
    let own = next();
    std::thread::scope(|scope| {
        let parts = std::iter::repeat_with(next).take_while(|part| !part.is_empty());
        let others: Vec<_> = parts.map(|part| scope.spawn(|| run(part))).collect();
        let mut results = run(own);
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}
