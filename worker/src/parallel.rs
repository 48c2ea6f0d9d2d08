//! A few threads for work that mostly waits on the network.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use itertools::Itertools;

const THREADS: usize = 4;

/// The results in the order of `items`. After a failure no more work is started.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let claimed = std::iter::from_fn(|| {
            let index = next.fetch_add(1, Ordering::Relaxed);
            Some((index, work(items.get(index)?).inspect_err(|_| next.store(items.len(), Ordering::Relaxed))))
        });
        claimed.collect_vec()
    };
    std::thread::scope(|scope| {
        let workers = (0..THREADS.min(items.len())).map(|_| scope.spawn(worker)).collect_vec();
        let results = workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|p| std::panic::resume_unwind(p)));
        results.sorted_by_key(|(index, _)| *index).map(|(_, result)| result).collect()
    })
}
