//! Goes through the turns that pass a filter: each stream in its own order, and the streams
//! interleaved by time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};

use turnrecord_core::conversation::message_key;
use turnrecord_core::harness::Session;
use turnrecord_core::trust::is_seal_stream;
use turnrecord_core::{Kind, Problem, Result, StreamId, Turn, set_aside};

use super::cursor::{Cursor, Passed};
use crate::derived::index::{Filter, Upcoming};
use crate::derived::table::key_of;
use crate::snapshot::{Snapshot, TurnReader};

/// Where most of what the index gives is hidden or a copy, it is asked for more and more at a time.
const LARGEST_BATCH: usize = 1 << 14;

const MICROSECONDS: i64 = 1_000_000;

pub struct Walk<'w> {
    snapshot: &'w Snapshot<'w>,
    filter: &'w Filter<'w>,
    reader: TurnReader<'w>,
    /// The last turn of each journal that a cursor can name.
    anchors: BTreeMap<&'w StreamId, Passed>,
    /// The last line of each journal that has been looked at.
    passed: HashMap<&'w StreamId, u64>,
    /// What comes next in each journal, and whether the index may have more.
    upcoming: HashMap<&'w StreamId, (Upcoming, bool)>,
    /// The journals that have something upcoming, by the second of its time.
    heads: BinaryHeap<Reverse<(i64, &'w StreamId)>>,
    batch: usize,
    pub damaged: Vec<Problem>,
}

impl<'w> Walk<'w> {
    /// Starts behind `anchors`, for a caller who expects to take about `count` turns.
    pub fn new(
        snapshot: &'w Snapshot<'w>,
        filter: &'w Filter<'w>,
        anchors: BTreeMap<&'w StreamId, Passed>,
        count: usize,
    ) -> Result<Self> {
        let mut walk = Self {
            snapshot,
            filter,
            reader: snapshot.turn_reader(),
            passed: anchors.iter().map(|(stream, passed)| (*stream, passed.offset)).collect(),
            anchors,
            upcoming: HashMap::new(),
            heads: BinaryHeap::new(),
            batch: count.min(LARGEST_BATCH),
            damaged: Vec::new(),
        };
        walk.ask_index(filter)?;
        Ok(walk)
    }

    /// The journals that have something upcoming.
    pub fn streams(&self) -> impl Iterator<Item = &StreamId> {
        self.upcoming.keys().copied()
    }

    /// The cursor from which another walk would go on here.
    pub fn cursor(&self) -> Cursor {
        Cursor::of(&self.anchors)
    }

    fn ask_index(&mut self, filter: &Filter<'_>) -> Result<()> {
        for (stream, upcoming) in
            self.snapshot.index()?.upcoming(filter, &self.passed, self.batch)?
        {
            // Seals are the record's own bookkeeping, and are listed only when they are asked for.
            if is_seal_stream(stream) && filter.stream.is_none() && filter.kind.is_none() {
                continue;
            }
            let may_have_more = upcoming.len() == self.batch;
            self.upcoming.insert(stream, (upcoming, may_have_more));
            self.queue(stream);
        }
        Ok(())
    }

    fn queue(&mut self, stream: &'w StreamId) {
        if let Some((_, time)) = self.upcoming[stream].0.first_key_value() {
            self.heads.push(Reverse((time.div_euclid(MICROSECONDS), stream)));
        }
    }

    fn next_place(&mut self) -> Result<Option<(&'w StreamId, u64)>> {
        let Some(Reverse((_, stream))) = self.heads.pop() else { return Ok(None) };
        let (upcoming, may_have_more) = self.upcoming.get_mut(stream).expect("it was queued");
        let (offset, _) = upcoming.pop_first().expect("it was queued with this turn");
        self.passed.insert(stream, offset);
        if upcoming.is_empty() && *may_have_more {
            self.batch = (self.batch * 2).min(LARGEST_BATCH);
            self.ask_index(&Filter { stream: Some(stream), ..self.filter.clone() })?;
        } else {
            self.queue(stream);
        }
        Ok(Some((stream, offset)))
    }

    /// The next turn that is visible and has not been given before, under this id or another.
    pub fn next(&mut self) -> Result<Option<Turn<'static>>> {
        while let Some((stream, offset)) = self.next_place()? {
            self.snapshot.progress.check()?;
            let loaded = self.reader.turn_at(stream, offset).map(Turn::into_owned);
            let Some(turn) = set_aside(loaded, stream, &mut self.damaged)? else { continue };
            let (mut is_repeated_here, mut was_given) = (false, false);
            for copy in self.snapshot.index()?.copies_of(&turn)? {
                let is_passed =
                    self.passed.get(copy.stream).is_some_and(|last| copy.offset <= *last);
                if is_passed
                    && (copy.stream, copy.offset) != (stream, offset)
                    && let Some(earlier) = set_aside(
                        self.reader.turn_at(copy.stream, copy.offset),
                        copy.stream,
                        &mut self.damaged,
                    )?
                {
                    is_repeated_here |= copy.stream == stream && earlier.id() == turn.id();
                    was_given |= is_same_message(&earlier, &turn)
                        && self.filter.accepts(&earlier, copy.stream)
                        && !self.snapshot.hides(&earlier)?;
                }
            }
            // An id that a journal has twice would lead back to its first line.
            if !is_repeated_here {
                self.anchors.insert(stream, Passed { offset, key: key_of(turn.id().0) });
            }
            // A session's files are no part of its thread, unless they are asked for.
            let is_beside_thread = turn.kind() == Kind::File
                && turn.thread().and_then(Session::from_thread).is_some()
                && self.filter.threads.is_some()
                && self.filter.kind.is_none();
            if !was_given
                && !is_beside_thread
                && self.filter.accepts(&turn, stream)
                && !self.snapshot.hides(&turn)?
            {
                return Ok(Some(turn));
            }
        }
        Ok(None)
    }
}

fn is_same_message(one: &Turn<'_>, other: &Turn<'_>) -> bool {
    one.id() == other.id()
        || message_key(one.json()).is_some_and(|key| message_key(other.json()) == Some(key))
}
