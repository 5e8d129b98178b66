//! A thread's turns in one order, each line once, however many streams hold it.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::outline::Located;
use crate::trust::Claim;
use crate::turn::journal::{Lines, written_id};
use crate::{Digest, Result, StreamId, TurnId};

/// One line of a session, or one message of any other thread.
#[derive(Debug)]
struct Place {
    /// Every turn that holds it, the preferred one first.
    copies: SmallVec<[Located; 1]>,
    /// The earliest that it can have been recorded.
    recorded: Option<Timestamp>,
    /// Its position in the order that has been [`Served`].
    served: usize,
}

impl Place {
    fn visible(&self) -> Option<&Located> {
        self.copies.iter().find(|copy| !copy.is_hidden)
    }
}

/// The order in which one machine has given out a thread's turns, each by the start of its id.
///
/// A turn from another machine can arrive long after its time. Sorted by time, it would fall behind
/// a reader who pages with `--after`, and never be seen. So it goes behind all that was given out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Served {
    order: Vec<ShortId>,
    /// Lines that were first given out while the line before them could not be read. That one was not
    /// recorded late, so once it is mended it goes where it belongs.
    behind_damage: Vec<ShortId>,
}

impl Served {
    /// Whether the turns have been given out in the order of a journal's `lines`, from its first.
    pub fn is_start_of(&self, lines: &mut impl Lines) -> Result<bool> {
        for id in &self.order {
            if lines.next_line()?.and_then(written_id).map(short) != Some(*id) {
                return Ok(false);
            }
        }
        Ok(self.behind_damage.is_empty())
    }
}

/// The first lines of one version of a session, which were given out in their own order. That takes
/// a number to note, where [`Served`] would take an id for each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServedLines {
    /// The version's stream, before any compaction.
    pub revision: StreamId,
    /// How many lines.
    pub count: u64,
}

type ShortId = [u8; 8];

fn short(id: TurnId) -> ShortId {
    *id.0.0.first_chunk().expect("a digest has 32 bytes")
}

/// A thread, woven from the streams that hold it.
///
/// Each stream keeps its own order, and they are interleaved by when each turn was recorded, as far
/// as its time and its neighbours tell.
#[derive(Debug, Default)]
pub struct Weave(Vec<Place>);

impl Weave {
    /// Weaves `strands`: each version of a session by line number, or each stream in its journal's
    /// order. Of a line's copies, that of the first strand is shown.
    pub fn new(strands: impl IntoIterator<Item = Vec<Located>>) -> Self {
        let mut weave = Self::default();
        let (mut by_id, mut by_message) = (HashMap::new(), HashMap::new());
        for strand in strands {
            let known = weave.match_lines(&strand, &by_id);
            // A rewritten transcript was recorded after every line that it kept.
            let kept = strand.iter().zip(&known).filter(|(turn, _)| turn.line.is_some());
            let mut recorded = kept.filter_map(|(_, place)| weave.0[(*place)?].recorded).max();
            for (turn, place) in strand.into_iter().zip(known) {
                let (id, message) = (turn.id, turn.message);
                let same = by_id.get(&id).or_else(|| by_message.get(&message?));
                let place = match place.or(same.copied()) {
                    Some(place) => {
                        recorded = recorded.max(weave.0[place].recorded);
                        weave.0[place].copies.push(turn);
                        place
                    }
                    None => {
                        recorded = recorded.max(turn.instant);
                        weave.0.push(Place { copies: [turn].into(), recorded, served: usize::MAX });
                        weave.0.len() - 1
                    }
                };
                by_id.insert(id, place);
                by_message.extend(message.map(|message| (message, place)));
            }
        }
        weave.0.sort_by_key(|place| place.recorded);
        weave
    }

    /// For each turn of `strand`, the place that already holds its line. A transcript may say the
    /// same thing twice, so a place stands for only one line of each strand.
    fn match_lines(
        &self,
        strand: &[Located],
        by_id: &HashMap<TurnId, usize>,
    ) -> Vec<Option<usize>> {
        let mut places: Vec<_> = strand.iter().map(|turn| by_id.get(&turn.id).copied()).collect();
        let taken: HashSet<_> = places.iter().flatten().copied().collect();
        let mut free = HashMap::<Digest, Vec<usize>>::new();
        for (position, place) in self.0.iter().enumerate().rev() {
            if let Some((_, digest)) = place.copies[0].line
                && !taken.contains(&position)
            {
                free.entry(digest).or_default().push(position);
            }
        }
        for (turn, place) in strand.iter().zip(&mut places) {
            if let (Some((_, digest)), None) = (turn.line, &place) {
                *place = free.get_mut(&digest).and_then(Vec::pop);
            }
        }
        places
    }

    /// Orders messages by their own times, as a conversation reads. A transcript's lines stay as
    /// they are, since their times need not rise.
    ///
    /// Within one second they keep their journal's order. A signed message's time has no fraction,
    /// so going by fractions would put it before the unsigned one that it answers.
    pub fn order_for_reading(&mut self) {
        if self.0.iter().all(|place| place.copies[0].line.is_none()) {
            self.0.sort_by_key(|place| place.copies[0].instant.map(Timestamp::as_second));
        }
    }

    /// Adds `lines` to `served`, as far as it lacks them. Returns whether it has changed.
    pub fn note_served_lines(&self, served: &mut Served, lines: &ServedLines) -> bool {
        let is_among_them = |copy: &&Located| {
            (*copy.stream == lines.revision || copy.stream.may_succeed(&lines.revision))
                && (1..=lines.count).contains(&copy.number())
        };
        let copies = self.0.iter().flat_map(|place| &place.copies);
        let mut given = Vec::from_iter(copies.filter(is_among_them));
        given.sort_by_key(|copy| copy.number());
        let mut known: HashSet<_> = served.order.iter().copied().collect();
        let count = served.order.len();
        served.order.extend(given.iter().map(|copy| short(copy.id)).filter(|id| known.insert(*id)));
        served.order.len() > count
    }

    /// Adds to `served` the turns that it lacks. `behind_damage` are the lines that now follow one
    /// which cannot be read. Returns whether `served` has changed.
    pub fn note_served(&mut self, served: &mut Served, behind_damage: &[TurnId]) -> bool {
        let (known, were_behind_damage) = (served.order.len(), served.behind_damage.clone());
        self.put_back_mended(served);
        let known_with_mended = served.order.len();
        let positions: HashMap<_, _> = served.order.iter().copied().zip(0..).collect();
        for place in &mut self.0 {
            let first = place.copies.iter().filter_map(|copy| positions.get(&short(copy.id))).min();
            place.served = first.copied().unwrap_or_else(|| {
                served.order.push(short(place.copies[0].id));
                served.order.len() - 1
            });
        }
        // A line that went out earlier, in another version, may be behind any reader by now.
        let is_new_since_damage = |id: &ShortId| {
            were_behind_damage.contains(id) || served.order[known_with_mended..].contains(id)
        };
        served.behind_damage =
            behind_damage.iter().copied().map(short).filter(is_new_since_damage).collect();
        served.order.len() > known || served.behind_damage != were_behind_damage
    }

    /// Puts the lines that were mended before they were ever given out in front of their successors.
    fn put_back_mended(&self, served: &mut Served) {
        if served.behind_damage.is_empty() {
            return;
        }
        let mut given: HashSet<_> = served.order.iter().copied().collect();
        let copies =
            || self.0.iter().flat_map(|place| place.copies.iter().map(move |it| (it, place)));
        let lines: HashMap<_, _> =
            copies().map(|(copy, place)| ((&copy.stream, copy.number()), place)).collect();
        for (successor, _) in
            copies().filter(|(it, _)| served.behind_damage.contains(&short(it.id)))
        {
            let Some(position) = served.order.iter().position(|id| *id == short(successor.id))
            else {
                continue;
            };
            let earlier = (1..successor.number())
                .rev()
                .map_while(|number| lines.get(&(&successor.stream, number)));
            for place in earlier {
                if place.copies.iter().any(|copy| given.contains(&short(copy.id))) {
                    break;
                }
                given.insert(short(place.copies[0].id));
                served.order.insert(position, short(place.copies[0].id));
            }
        }
    }

    /// Orders the turns as [`Self::note_served`] found them to have been given out.
    pub fn order_for_paging(&mut self) {
        self.0.sort_by_key(|place| place.served);
    }

    /// The visible turns in order.
    pub fn visible(&self) -> impl Iterator<Item = &Located> {
        self.0.iter().filter_map(Place::visible)
    }

    fn visible_in_first(&self, places: usize) -> usize {
        self.0[..places].iter().filter_map(Place::visible).count()
    }

    /// How many visible turns come up to and including the one with a copy among `ids`, hidden or
    /// not. `None` unless there is just one such.
    pub fn visible_through(&self, ids: &RangeInclusive<TurnId>) -> Option<usize> {
        let is_named = |place: &Place| place.copies.iter().any(|copy| ids.contains(&copy.id));
        let first = self.0.iter().position(is_named)?;
        let is_only = !self.0[first + 1..].iter().any(is_named);
        is_only.then(|| self.visible_in_first(first + 1))
    }

    /// How many visible turns come before the erased turn `id` of `thread`, which `claim` forgot.
    /// The weave must be in the order for paging.
    pub fn visible_before_erased(
        &self,
        (id, claim): (TurnId, &Claim),
        thread: &str,
        served: &Served,
    ) -> Option<usize> {
        if let Some(position) = served.order.iter().position(|known| *known == short(id)) {
            return Some(
                self.visible_in_first(self.0.partition_point(|place| place.served < position)),
            );
        }
        let number = claim.numbers.as_ref()?.start;
        if claim.line.as_ref().is_some_and(|(of, _)| of != thread) {
            return None;
        }
        let stood_with_it = |copy: &Located| {
            let mut revisions = claim.revisions.iter();
            claim.revisions.is_empty()
                || revisions.any(|name| *copy.stream == *name || copy.stream.may_succeed(name))
        };
        let came_before = |place: &Place| {
            place
                .copies
                .iter()
                .any(|copy| stood_with_it(copy) && (1..number).contains(&copy.number()))
        };
        Some(self.visible_in_first(self.0.iter().rposition(came_before).map_or(0, |last| last + 1)))
    }
}
