//! A thread's turns in order: all of them, a window of them, or those around one.

mod window;

mod long_session;

use std::vec;

use schemars::JsonSchema;
use serde::Serialize;
use turnrecord_core::harness::Content;
use turnrecord_core::lineage::{Located, Served, ServedLines, Weave};
use turnrecord_core::{Problem, Result, StreamId, Turn, TurnId, error};

pub use self::window::{Order, ThreadOptions, Window};
use crate::derived::served::ServedFiles;
use crate::progress::Progress;
use crate::snapshot::{self, HeldJournals, Snapshot, id_range};
use crate::store::Store;

/// The visible turns of a thread, each line once, loaded one at a time. A compaction after it was
/// opened changes nothing in it.
pub struct Thread {
    /// Its whole name.
    pub name: String,
    /// Which of its turns these are.
    pub window: Window,
    /// For a session, the stream of the version that is current or was selected.
    pub stream: Option<StreamId>,
    /// The versions that differ from that one.
    pub other_versions: Vec<StreamId>,
    /// What may have held more of it.
    pub problems: Vec<Problem>,
    turns: vec::IntoIter<Located>,
    journals: HeldJournals,
}

impl Iterator for Thread {
    type Item = Result<Turn<'static>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.journals.load(&self.turns.next()?))
    }
}

pub fn thread(
    store: &Store,
    name: &str,
    options: &ThreadOptions,
    progress: &Progress,
) -> Result<Thread> {
    snapshot::read(store, progress, |snapshot| open(snapshot, name, options))
}

pub fn open(snapshot: &Snapshot<'_>, name: &str, options: &ThreadOptions) -> Result<Thread> {
    let name = snapshot.resolve_thread(name)?;
    if let Some(page) = long_session::page(snapshot, &name, options)? {
        return Ok(Thread {
            name,
            window: page.window,
            stream: Some(page.stream),
            other_versions: Vec::new(),
            problems: snapshot.general_problems()?,
            journals: snapshot.hold(&page.turns)?,
            turns: page.turns.into_iter(),
        });
    }
    let mut view = snapshot.thread(&name, options.stream.as_deref())?;
    let mut note = |served: &mut Served, lines: Option<&ServedLines>| {
        let has_more_lines = lines.is_some_and(|it| view.weave.note_served_lines(served, it));
        view.weave.note_served(served, &view.behind_damage) || has_more_lines
    };
    let served = if options.stream.is_some() {
        // One stream only ever grows at its end, so its order needs no remembering.
        let mut served = Served::default();
        note(&mut served, None);
        served
    } else {
        ServedFiles::of(&snapshot.store.storage, &name).update_ids(snapshot.progress, note)
    };
    if options.order == Order::Paging || options.after.is_some() || options.until.is_some() {
        view.weave.order_for_paging();
    } else {
        view.weave.order_for_reading();
    }

    let bounds = Bounds {
        snapshot,
        thread: &name,
        weave: &view.weave,
        served: &served,
        problems: &view.problems,
    };
    let after = bounds.position("after", options.after.as_deref())?;
    let until = bounds.position("until", options.until.as_deref())?;
    let window = Window::new(view.weave.visible().count(), [after, until], options.limit);
    let turns: Vec<_> = view.weave.visible().take(window.to).skip(window.from).cloned().collect();
    Ok(Thread {
        name,
        window,
        stream: view.stream,
        other_versions: view.other_versions,
        problems: view.problems,
        journals: snapshot.hold(&turns)?,
        turns: turns.into_iter(),
    })
}

struct Bounds<'b> {
    snapshot: &'b Snapshot<'b>,
    thread: &'b str,
    weave: &'b Weave,
    served: &'b Served,
    problems: &'b [Problem],
}

impl Bounds<'_> {
    /// How many visible turns come up to and including `id`. A forgotten turn still has a place.
    fn position(&self, flag: &str, id: Option<&str>) -> Result<Option<usize>> {
        let Some(id) = id else { return Ok(None) };
        let tombstones = self.snapshot.tombstones()?;
        let position = id_range(id).ok().and_then(|ids| {
            self.weave.visible_through(&ids).or_else(|| {
                let mut claims = tombstones.naming(ids);
                claims.find_map(|erased| {
                    self.weave.visible_before_erased(erased, self.thread, self.served)
                })
            })
        });
        let unknown = || {
            let cause = self.problems.first().map(|problem| format!("; {}", problem.message));
            error!(
                NotFound,
                "--{flag}: no turn {id} in thread {}{}",
                self.thread,
                cause.unwrap_or_default()
            )
        };
        position.map(Some).ok_or_else(unknown)
    }
}

/// The turns that have text on either side of one.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Around {
    /// Those before it, in order.
    pub before: Vec<Turn<'static>>,
    /// Those after it, in order.
    pub after: Vec<Turn<'static>>,
    /// What may have held more of the thread.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

pub fn around(
    store: &Store,
    (thread, id): (&str, TurnId),
    reach: usize,
    progress: &Progress,
) -> Result<Around> {
    snapshot::read(store, progress, |snapshot| {
        let mut view = snapshot.thread(thread, None)?;
        view.weave.order_for_reading();
        let turns: Vec<_> = view.weave.visible().collect();
        let Some(next @ 1..) = view.weave.visible_through(&(id..=id)) else {
            return Ok(Around { problems: view.problems, ..Around::default() });
        };
        let mut journals = snapshot.hold(turns.iter().copied())?;
        let mut before = first_with_text(turns[..next - 1].iter().rev(), reach, &mut journals)?;
        before.reverse();
        let after = first_with_text(turns[next..].iter(), reach, &mut journals)?;
        Ok(Around { before, after, problems: view.problems })
    })
}

fn first_with_text<'l>(
    mut turns: impl Iterator<Item = &'l &'l Located>,
    count: usize,
    journals: &mut HeldJournals,
) -> Result<Vec<Turn<'static>>> {
    let mut found = Vec::new();
    while found.len() < count
        && let Some(located) = turns.next()
    {
        let turn = journals.load(located)?;
        if !Content::of(turn.json()).parts().is_empty() {
            found.push(turn);
        }
    }
    Ok(found)
}
