//! Disks on which something happens at a chosen moment.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use turnrecord_store::{Disk, Record};

/// `record` on a disk where the accesses numbered `failing` fail.
pub fn failing(record: &Record, failing: Range<usize>) -> Record {
    let count = AtomicUsize::new(0);
    record.clone().with_disk(Disk::hooked(move |_, _| {
        if failing.contains(&count.fetch_add(1, Ordering::Relaxed)) {
            return Err(io::Error::other("the disk was told to fail"));
        }
        Ok(())
    }))
}

/// `record` on a disk where `interruption` runs just before the access numbered `moment`.
pub fn interrupted(
    record: &Record,
    moment: usize,
    interruption: impl Fn() + Send + Sync + 'static,
) -> Record {
    let count = AtomicUsize::new(0);
    record.clone().with_disk(Disk::hooked(move |_, _| {
        if count.fetch_add(1, Ordering::Relaxed) == moment {
            interruption();
        }
        Ok(())
    }))
}
