//! Long work: its progress and its cancellation.

use std::panic::resume_unwind;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use serde::Serialize;
use turnrecord_core::{Result, bail};

use crate::parallel::parallel_map;

const REPORT_INTERVAL: Duration = Duration::from_millis(50);

/// How far a stage of the work has come: in bytes, or in items for a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Stage {
    /// What is being done, such as `capture` or `index`.
    pub stage: &'static str,
    /// How much of it is done.
    pub done: u64,
    /// How much there is.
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
    /// Asks the call to stop.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Where the call stands now.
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

    /// Starts a stage of `total` bytes or items.
    pub fn begin(&self, stage: &'static str, total: u64) {
        *self.stage.lock().unwrap_or_else(PoisonError::into_inner) = (stage, total);
        self.done.store(0, Relaxed);
    }

    /// Counts `amount` as done, and fails if the call was cancelled.
    pub fn advance(&self, amount: u64) -> Result<()> {
        self.done.fetch_add(amount, Relaxed);
        self.check()
    }

    /// Fails if the call was cancelled.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            bail!(Cancelled, "cancelled");
        }
        Ok(())
    }

    /// `work` for each of many small `items`, on all cores, counting each as one unit of progress.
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
