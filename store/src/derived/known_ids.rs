//! The ids in a stream, so that each turn is appended once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use turnrecord_core::turn::journal::claimed_id;
use turnrecord_core::{Json, Result, StreamId, TurnId, json};

use crate::parallel::parallel_map;
use crate::progress::Progress;
use crate::storage::{Journal, Position, pieces};

/// Where each claimed id stands in one journal. The line is checked only when the id comes again.
#[derive(Default)]
pub struct KnownIds {
    pub position: Position,
    pub offsets: HashMap<TurnId, u64>,
}

impl KnownIds {
    /// Reads what is new in `journal`, and fails on a line that is not JSON.
    pub fn catch_up(&mut self, journal: &Journal, progress: &Progress) -> Result<()> {
        if !journal.continues(&self.position)? {
            *self = Self::default();
        }
        let pieces: Vec<_> = pieces(self.position.end..journal.end).collect();
        let scans = parallel_map(&pieces, |piece| {
            progress.check()?;
            let (mut lines, mut found) = (journal.lines_in(piece)?, Vec::new());
            while let Some(line) = lines.next()? {
                let turn = json::text_of(line.bytes)
                    .and_then(|text| Json::parse_leniently(text, |key| key == "id"));
                match turn {
                    Ok(turn) if turn.is_object() => {
                        found.extend(claimed_id(&turn).map(|id| (id, line.offset)))
                    }
                    _ => return Err(journal.damage(line.offset)),
                }
            }
            Ok(found)
        });
        for found in scans {
            self.offsets.extend(found?);
        }
        Ok(())
    }
}

/// Spares a long-lived handle from reading a stream again for each append.
#[derive(Clone, Default)]
pub struct KnownStreams(Arc<Mutex<HashMap<StreamId, KnownIds>>>);

// These never wait: a forked child could inherit the mutex locked.
impl KnownStreams {
    pub fn take(&self, stream: &StreamId) -> KnownIds {
        self.0.try_lock().ok().and_then(|mut known| known.remove(stream)).unwrap_or_default()
    }

    pub fn put(&self, stream: StreamId, ids: KnownIds) {
        if let Ok(mut known) = self.0.try_lock() {
            known.insert(stream, ids);
        }
    }
}
