//! Long work: its progress, its cancellation, and spreading it over the cores.

use std::panic::resume_unwind;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use serde::Serialize;
use turnrecord_core::{Result, bail};

const REPORT_INTERVAL: Duration = Duration::from_millis(50);
/// Each worker has buffers of its own, and memory must stay flat on a large machine.
const MAX_WORKERS: usize = 8;

/// How far a stage of the work has come: in bytes, or in items for a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Stage {
    pub stage: &'static str,
    pub done: u64,
    pub total: u64,
}

/// A handle on one long call, which any thread may read or cancel. A cancelled call stops at a
/// point from which the next one goes on.
#[derive(Debug, Default)]
pub struct Progress {
    cancelled: AtomicBool,
    stage: Mutex<(&'static str, u64)>,
    done: AtomicU64,
}

impl Progress {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn stage(&self) -> Stage {
        let (stage, total) = *self.stage.lock().unwrap_or_else(PoisonError::into_inner);
        Stage { stage, done: self.done.load(Relaxed).min(total), total }
    }

    /// Runs `work` on another thread while this one calls `observe`: every 50 ms, and once at the
    /// end. The work is cancelled when `observe` returns false.
    pub fn watch<T: Send>(
        &self,
        work: impl FnOnce(&Self) -> T + Send,
        mut observe: impl FnMut(Stage) -> bool,
    ) -> T {
        thread::scope(|scope| {
            let (running, finished) = mpsc::channel::<()>();
            let worker = scope.spawn(move || {
                let _running = running;
                work(self)
            });
            loop {
                let going_on =
                    finished.recv_timeout(REPORT_INTERVAL) == Err(RecvTimeoutError::Timeout);
                if !self.cancelled.load(Relaxed) && !observe(self.stage()) {
                    self.cancel();
                }
                if !going_on {
                    return worker.join().unwrap_or_else(|panic| resume_unwind(panic));
                }
            }
        })
    }

    pub fn begin(&self, stage: &'static str, total: u64) {
        *self.stage.lock().unwrap_or_else(PoisonError::into_inner) = (stage, total);
        self.done.store(0, Relaxed);
    }

    pub fn advance(&self, amount: u64) -> Result<()> {
        self.done.fetch_add(amount, Relaxed);
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            bail!(Cancelled, "cancelled");
        }
        Ok(())
    }
}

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

impl Progress {
    /// [`parallel_map`] for many small items, counting each as one unit of progress.
    pub fn map<'i, T: Sync, R: Send>(
        &self,
        items: &'i [T],
        work: impl Fn(&'i T) -> R + Sync,
    ) -> Result<Vec<R>> {
        let batches: Vec<_> = items.chunks(32).collect();
        let results = parallel_map(&batches, |batch| {
            self.advance(batch.len() as u64).map(|()| batch.iter().map(&work).collect::<Vec<_>>())
        });
        results.into_iter().try_fold(Vec::with_capacity(items.len()), |mut all, batch| {
            all.extend(batch?);
            Ok(all)
        })
    }
}

/// Runs both at once.
pub fn join<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        (first.join().unwrap_or_else(|panic| resume_unwind(panic)), second)
    })
}
