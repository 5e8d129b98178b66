//! Spreads work over the cores, on threads that end with the call, and shares values among threads.

use std::panic::resume_unwind;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{process, thread};

/// Each worker has buffers of its own, and memory must stay flat on a large machine.
const MAX_WORKERS: usize = 8;

/// How many threads to give `items` pieces of work.
pub fn workers_for(items: usize) -> usize {
    if items < 2 {
        1
    } else {
        thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS).min(items)
    }
}

/// Work that threads take one item at a time.
pub struct Queue<'i, T> {
    items: &'i [T],
    next: AtomicUsize,
}

impl<'i, T: Sync> Queue<'i, T> {
    /// Runs `worker` on `workers` threads, this one among them. They end with the call, unlike a
    /// global pool's, which a forked child would wait on for ever.
    pub fn run<R: Send>(
        items: &'i [T],
        workers: usize,
        worker: impl Fn(&Self) -> R + Sync,
    ) -> Vec<R> {
        let queue = Self { items, next: AtomicUsize::new(0) };
        thread::scope(|scope| {
            let others: Vec<_> = (1..workers).map(|_| scope.spawn(|| worker(&queue))).collect();
            let mut results = vec![worker(&queue)];
            results.extend(
                others
                    .into_iter()
                    .map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic))),
            );
            results
        })
    }

    /// The next item, with its position.
    pub fn take(&self) -> Option<(usize, &'i T)> {
        let position = self.next.fetch_add(1, Relaxed);
        Some((position, self.items.get(position)?))
    }
}

/// `work` for each of `items` on all cores, with the results in order.
pub fn parallel_map<'i, T: Sync, R: Send>(
    items: &'i [T],
    work: impl Fn(&'i T) -> R + Sync,
) -> Vec<R> {
    let shares = Queue::run(items, workers_for(items.len()), |queue| {
        std::iter::from_fn(|| queue.take())
            .map(|(position, item)| (position, work(item)))
            .collect::<Vec<_>>()
    });
    let mut results: Vec<_> = shares.into_iter().flatten().collect();
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Runs both at once.
pub fn join<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        (first.join().unwrap_or_else(|panic| resume_unwind(panic)), second)
    })
}

/// A value that the threads of one process share.
///
/// A forked child gets a new one. It has none of the other threads, so a lock that one of them held
/// in the old value would never be released.
#[derive(Default)]
pub struct PerProcess<T>(Mutex<(u32, Arc<T>)>);

impl<T: Default> PerProcess<T> {
    pub fn get(&self) -> Arc<T> {
        let this_process = process::id();
        // The lock is held for an instant, unless the process was forked in that very instant.
        for _ in 0..1000 {
            if let Ok(mut slot) = self.0.try_lock() {
                if slot.0 != this_process {
                    *slot = (this_process, Arc::default());
                }
                return slot.1.clone();
            }
            thread::yield_now();
        }
        Arc::default()
    }
}

/// Locks `mutex`. No lock here guards work that a panic could leave half done.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// As [`parallel_map`], for work that changes its item.
pub fn parallel_map_mut<T: Send, R: Send>(
    items: &mut [T],
    work: impl Fn(&mut T) -> R + Sync,
) -> Vec<R> {
    let items = Vec::from_iter(items.iter_mut().map(Mutex::new));
    parallel_map(&items, |item| work(&mut lock(item)))
}
