//! A page of a long session, read straight from its journal.
//!
//! Weaving a thread reads all of it. But most sessions are one sound journal that no tombstone
//! touches, and then a turn's place in the thread is its line number. Each function here gives
//! `None` as soon as anything is otherwise, and the thread is woven after all. So errors, damage
//! and versions are all dealt with in one place, and that is not here.

use std::sync::Arc;

use turnrecord_core::harness::Session;
use turnrecord_core::lineage::{Located, Outline, ServedLines, named_for};
use turnrecord_core::{Result, StreamId};

use super::window::{ThreadOptions, Window};
use crate::derived::served::{ByLines, ServedFiles};
use crate::snapshot::{Snapshot, id_range};
use crate::storage::Journal;

/// A shorter journal is woven in a few milliseconds, and that checks every line of it.
const LONG_JOURNAL: u64 = 1 << 20;

pub struct Page {
    pub stream: StreamId,
    pub window: Window,
    pub turns: Vec<Located>,
}

/// The part of `thread` that `options` ask for, if it can be had without weaving.
pub fn page(
    snapshot: &Snapshot<'_>,
    thread: &str,
    options: &ThreadOptions,
) -> Result<Option<Page>> {
    if options.stream.is_some() || (options.limit.is_none() && options.after.is_none()) {
        return Ok(None);
    }
    let Some(session) = LongSession::open(snapshot, thread)? else { return Ok(None) };
    let (mut bounds, mut start) = ([None, None], 0);
    for (side, id) in [&options.after, &options.until].into_iter().enumerate() {
        let Some(id) = id else { continue };
        let Some((number, next_offset)) = session.find(id)? else { return Ok(None) };
        bounds[side] = Some(number as usize);
        if side == 0 {
            start = next_offset;
        }
    }
    let window = Window::new(session.lines.count as usize, bounds, options.limit);
    match session.read(start, window)? {
        Some(turns) if session.note_served()? => {
            Ok(Some(Page { stream: (*session.stream).clone(), window, turns }))
        }
        _ => Ok(None),
    }
}

/// A session that is the lines of one journal, from 1 on, and nothing else.
struct LongSession<'s> {
    snapshot: &'s Snapshot<'s>,
    thread: &'s str,
    stream: Arc<StreamId>,
    journal: Journal,
    lines: ServedLines,
}

impl<'s> LongSession<'s> {
    fn open(snapshot: &'s Snapshot<'s>, thread: &'s str) -> Result<Option<Self>> {
        // Among records that are kept by key, a later one may replace an earlier.
        let session = Session::from_thread(thread).filter(|it| it.harness.keyed().is_none());
        let Some(session) = session else { return Ok(None) };
        let [stream] = named_for(&snapshot.catalog.journals, &session)[..] else { return Ok(None) };
        if snapshot.catalog.journals[stream].length < LONG_JOURNAL {
            return Ok(None);
        }
        let (index, tombstones) = (snapshot.index()?, snapshot.tombstones()?);
        let indexed = index.manifest.journals.get(stream);
        let Some((indexed, revision)) = indexed.zip(session.revision_of(stream)) else {
            return Ok(None);
        };
        let numbering = &indexed.summary.numbering;
        let is_all_there_is = indexed.sole_session() == Some(thread)
            && index.manifest.unreadable.is_empty()
            && numbering.is_unbroken()
            && !numbering.may_lack_lines(&tombstones.omissions(&revision, thread))
            && !tombstones.may_hide_lines_of(thread)
            && snapshot.left_out_of(&session).is_empty()
            && snapshot.gone_of(&session)?.is_empty()
            && index.elsewhere_in_session(thread)?.is_empty();
        if !is_all_there_is {
            return Ok(None);
        }
        Ok(Some(Self {
            snapshot,
            thread,
            stream: Arc::new(stream.clone()),
            journal: snapshot.journal(stream)?,
            lines: ServedLines { revision, count: indexed.summary.lines },
        }))
    }

    /// The number of the one line whose id starts with `id`, and the offset of the next.
    fn find(&self, id: &str) -> Result<Option<(u64, u64)>> {
        let Ok(ids) = id_range(id) else { return Ok(None) };
        let mut places = self.snapshot.index()?.with_ids(&ids)?;
        places.retain(|place| *place.stream == *self.stream);
        let [place] = places[..] else { return Ok(None) };
        let (turns, next_offset) = self.turns_from(place.offset, 1)?;
        let turn = turns.first().filter(|turn| ids.contains(&turn.id));
        Ok(turn.map(|turn| (turn.number(), next_offset)))
    }

    /// The turns of `window`, the first of which stands at `start`.
    fn read(&self, start: u64, window: Window) -> Result<Option<Vec<Located>>> {
        let (turns, _) = self.turns_from(start, window.to - window.from)?;
        let numbers = window.from as u64 + 1..=window.to as u64;
        Ok(turns.iter().map(Located::number).eq(numbers).then_some(turns))
    }

    /// Those among the `count` lines from `offset` on that may be shown, and where they end.
    fn turns_from(&self, mut offset: u64, count: usize) -> Result<(Vec<Located>, u64)> {
        let (mut lines, mut outline) = (self.journal.lines_from(offset), Outline::default());
        let tombstones = self.snapshot.tombstones()?;
        for _ in 0..count {
            let Some(line) = lines.next()? else { break };
            self.snapshot.progress.check()?;
            outline.add((&self.stream, line.offset), line.bytes, self.thread, tombstones);
            offset = line.offset + line.length();
        }
        let mut reader = self.snapshot.turn_reader();
        outline.turns.retain(|turn| {
            !turn.is_hidden
                && (!turn.has_object || reader.turn_at(&self.stream, turn.offset).is_ok())
        });
        Ok((outline.turns, offset))
    }

    /// Notes that the lines have been given out. False if turns were given out in another order
    /// before, or if the journal is not as it was sealed. Finding that out reads the journal, so it
    /// is done only after one of the two has changed.
    fn note_served(&self) -> Result<bool> {
        let files = ServedFiles::of(&self.snapshot.store.storage, self.thread);
        let now = ByLines {
            lines: self.lines.clone(),
            journal: self.journal.position()?,
            sealed: self.snapshot.seals()?.heads(&self.stream).to_vec(),
            ids_file: files.ids_file(),
        };
        let earlier = files.by_lines();
        let mut checked = None;
        if let Some(earlier) = &earlier {
            if earlier.lines.revision != now.lines.revision || earlier.lines.count > now.lines.count
            {
                return Ok(false);
            }
            checked = self.journal.continues(&earlier.journal)?.then_some(earlier);
        }
        let is_as_sealed = checked.is_some_and(|it| it.sealed == now.sealed)
            || now.sealed.is_empty()
            || self.snapshot.standing(&self.stream)?.is_sound();
        let is_in_order = checked.is_some_and(|it| it.ids_file == now.ids_file)
            || files.ids().is_start_of(&mut self.journal.lines())?;
        let progress = self.snapshot.progress;
        Ok(is_as_sealed && is_in_order && files.update_by_lines(earlier.as_ref(), &now, progress))
    }
}
