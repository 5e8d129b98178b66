//! Works out a stand-in for each forgotten line, from the lines that remain.
//!
//! Nothing is taken from the forgotten line itself, so the result is the same once it is erased.

use std::collections::{BTreeMap, HashSet};

use crate::harness::{BaseEnd, Gap, Harness, Links, as_stand_in};
use crate::json::Document;
use crate::turn::line::{MAX_TRANSCRIPT_LINE, RawLine};
use crate::{Result, bail};

/// A line's number is only its writer's word, and each number that is skipped costs a line.
const MAX_GAPS: u64 = 1 << 20;

/// The ties of a transcript's remaining lines.
pub struct Survey {
    harness: &'static dyn Harness,
    lines: BTreeMap<u64, Line>,
}

struct Line {
    /// With its newline.
    bytes: u64,
    ts: String,
    links: Links,
}

type Gaps = BTreeMap<u64, Gap>;

impl Survey {
    /// Of a transcript that `harness` wrote.
    pub fn new(harness: &'static dyn Harness) -> Self {
        Self { harness, lines: BTreeMap::new() }
    }

    /// Takes in a line, and the `ts` of its turn.
    pub fn add(&mut self, number: u64, ts: &str, bytes: &[u8]) {
        let line = RawLine::new(bytes);
        let document = Document::read(line.text().trim_start_matches('\u{feff}'), |_| true);
        let links = document.map(|it| self.harness.links(it.view())).unwrap_or_default();
        self.lines.insert(number, Line { bytes: bytes.len() as u64 + 1, ts: ts.to_owned(), links });
    }

    /// A line for each number up to `count` that was not added, in the conversation `id` that works
    /// in `folder` and builds on `base`. `ends` are where other transcripts say that they branch off
    /// from this one.
    pub fn stand_ins(
        &self,
        count: u64,
        (id, folder): (&str, &str),
        base: Option<(String, BaseEnd)>,
        ends: &[BaseEnd],
    ) -> Result<BTreeMap<u64, String>> {
        if count.saturating_sub(self.lines.len() as u64) > MAX_GAPS {
            bail!(TooLarge, "more than {MAX_GAPS} of its lines are gone; use `restore --output`");
        }
        let numbers = (1..=count).filter(|number| !self.lines.contains_key(number));
        let mut gaps: Gaps = numbers.map(|number| (number, self.gap(number))).collect();
        if let Some(header) = gaps.get_mut(&1) {
            header.base = base;
        }
        self.give_ids(&mut gaps);
        self.give_parents(count, &mut gaps);
        self.give_calls(&mut gaps);
        let spell = |gap: &Gap| as_stand_in(&self.harness.stand_in(gap, id, folder));
        let mut stand_ins = gaps.values().map(|gap| (gap.number, spell(gap))).collect();
        self.pad(count, &gaps, ends, &mut stand_ins);
        Ok(stand_ins)
    }

    /// What its nearest neighbours tell of the line `number`.
    fn gap(&self, number: u64) -> Gap {
        let neighbours =
            [self.lines.range(..number).next_back(), self.lines.range(number..).next()];
        let mut neighbours = neighbours.into_iter().flatten();
        let ts = neighbours.clone().next().map(|(_, line)| line.ts.clone()).unwrap_or_default();
        let ordinal = neighbours.find_map(|(theirs, line)| {
            line.links.ordinal?.checked_add(number)?.checked_sub(*theirs)
        });
        Gap { number, ts, ordinal, ..Gap::default() }
    }

    /// An id that a line names and none has belongs to a gap, most likely the nearest before it.
    fn give_ids(&self, gaps: &mut Gaps) {
        let mut known: HashSet<_> =
            self.lines.values().filter_map(|it| it.links.id.as_ref()).collect();
        let (mut ahead, mut free) = (gaps.values_mut().peekable(), Vec::new());
        for (number, line) in &self.lines {
            free.extend(std::iter::from_fn(|| ahead.next_if(|gap| gap.number < *number)));
            for name in &line.links.names {
                if known.insert(name)
                    && let Some(gap) = free.pop()
                {
                    (gap.id, gap.agent) = (Some(name.clone()), line.links.agent.clone());
                }
            }
        }
    }

    /// Each gap follows the last line before it that has an id and is of the same agent.
    fn give_parents(&self, count: u64, gaps: &mut Gaps) {
        let mut last = BTreeMap::<Option<String>, String>::new();
        for number in 1..=count {
            let (id, agent) = match (gaps.get_mut(&number), self.lines.get(&number)) {
                (Some(gap), _) => {
                    gap.parent = last.get(&gap.agent).cloned();
                    (&gap.id, &gap.agent)
                }
                (None, Some(line)) => (&line.links.id, &line.links.agent),
                (None, None) => continue,
            };
            last.extend(id.clone().map(|id| (agent.clone(), id)));
        }
    }

    /// A result whose call is gone gets one. Each harness itself mends a call that has no result.
    fn give_calls(&self, gaps: &mut Gaps) {
        let made: HashSet<_> = self.lines.values().flat_map(|line| &line.links.calls).collect();
        for (number, line) in &self.lines {
            for call in line.links.answers.iter().filter(|call| !made.contains(&call.id)) {
                let is_parent =
                    |gap: &Gap| gap.id.is_some() && gap.id.as_ref() == line.links.names.first();
                // Where lines form a chain, only a link of it will do. Elsewhere a line has one call.
                let may_call = |gap: &Gap| match line.links.id {
                    Some(_) => gap.id.is_some(),
                    None => gap.calls.is_empty() && gap.number > 1,
                };
                let mut before = gaps.range(..number).rev().map(|(_, gap)| gap);
                let caller = before.clone().find(|gap| is_parent(gap));
                let caller =
                    caller.or_else(|| before.find(|gap| may_call(gap))).map(|gap| gap.number);
                if let Some(gap) = caller.and_then(|number| gaps.get_mut(&number)) {
                    gap.calls.push(call.clone());
                }
            }
        }
    }

    /// Adds spaces to stand-ins until each of `ends` is at its byte again. The transcripts that name
    /// them may still be on disk, and are never changed.
    fn pad(
        &self,
        count: u64,
        gaps: &Gaps,
        ends: &[BaseEnd],
        stand_ins: &mut BTreeMap<u64, String>,
    ) {
        let (mut length, mut last_gap) = (0, None);
        for number in 1..=count {
            let ordinal = if let Some(line) = self.lines.get(&number) {
                length += line.bytes;
                line.links.ordinal
            } else {
                length += stand_ins[&number].len() as u64 + 1;
                last_gap = Some(number);
                gaps[&number].ordinal
            };
            let ending_here = ends.iter().filter(|end| end.ordinal.checked_sub(1) == ordinal);
            // Spaces before this end would move it, so later ends get later gaps.
            if let Some(end) = ending_here.max().filter(|_| ordinal.is_some())
                && let Some(stand_in) = last_gap.take().and_then(|gap| stand_ins.get_mut(&gap))
            {
                let lacking = end.bytes.saturating_sub(length);
                if lacking < (MAX_TRANSCRIPT_LINE / 2) as u64 {
                    stand_in.push_str(&" ".repeat(lacking as usize));
                    length += lacking;
                }
            }
        }
    }
}
