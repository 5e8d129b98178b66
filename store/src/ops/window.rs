//! A stretch of a thread between two turns, as oats pages through one.

use serde::{Deserialize, Serialize};
use turnrecord_core::conversation::Part;
use turnrecord_core::harness::Content;
use turnrecord_core::keys::Status;
use turnrecord_core::{Kind, Result, Turn, TurnId, error};

use super::lookup::id_range;
use super::thread::Entry;
use super::{Order, Thread};
use crate::Progress;
use crate::snapshot::Snapshot;
use crate::store::Store;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WindowBounds {
    /// Exclusive.
    pub after: Option<String>,
    /// Inclusive.
    pub until: Option<String>,
    pub limit: Option<usize>,
}

/// Positions count visible turns from 0.
pub struct Window {
    pub total: usize,
    pub from: usize,
    /// Exclusive.
    pub to: usize,
    /// What is left up to `until`, or the end.
    pub remaining: usize,
    pub turns: Thread,
}

/// A turn as a window shows it: with its text, or with the size that it would take with its text.
#[derive(Serialize)]
pub struct WindowTurn<'t> {
    id: TurnId,
    ts: &'t str,
    thread: Option<&'t str>,
    kind: Kind<'t>,
    source: &'t str,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Vec<Part<'t>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<usize>,
}

impl<'t> WindowTurn<'t> {
    pub fn new(
        turn: &'t Turn<'_>,
        content: &'t Content<'_>,
        status: Option<Status>,
        ids_only: bool,
    ) -> Self {
        let (id, ts, thread, kind, source) =
            (turn.id(), turn.ts(), turn.thread(), turn.kind(), turn.source());
        let mut shown =
            Self { id, ts, thread, kind, source, status, text: Some(content.parts()), bytes: None };
        if ids_only {
            // The 8 is oats' allowance for the entry's separators.
            shown.bytes = serde_json::to_vec_pretty(&shown).ok().map(|pretty| pretty.len() + 8);
            shown.text = None;
        }
        shown
    }
}

pub fn window(
    store: &Store,
    thread: &str,
    bounds: &WindowBounds,
    order: Order,
    progress: &Progress,
) -> Result<Window> {
    crate::snapshot::read(&store, progress, |view| {
        let name = view.resolve_thread(thread)?;
        let entries = view.entries(&name, order, progress)?;
        let visible: Vec<_> = entries.iter().filter(|entry| !entry.is_hidden).collect();
        let bound = |flag, id: &Option<String>| {
            let unknown = |id| error!(NotFound, "--{flag}: no turn {id} in thread {name}");
            id.as_ref()
                .map(|id| view.visible_through(id, &name, &entries).ok_or_else(|| unknown(id)))
                .transpose()
        };
        let from = bound("after", &bounds.after)?.unwrap_or(0);
        let end = bound("until", &bounds.until)?.unwrap_or(visible.len()).max(from);
        let to = end.min(from.saturating_add(bounds.limit.unwrap_or(usize::MAX)));
        let turns =
            Thread::new(view, name, &entries, visible[from..to].iter().copied().cloned().collect());
        Ok(Window { total: visible.len(), from, to, remaining: end - to, turns })
    })
}

impl Snapshot<'_> {
    /// How many visible turns come up to and including `id`. A forgotten turn still has a place,
    /// and once it is erased its tombstone remembers the line.
    fn visible_through(&self, id: &str, thread: &str, entries: &[Entry]) -> Option<usize> {
        let ids = id_range(id).ok()?;
        let mut named = entries.iter().enumerate().filter(|(_, entry)| ids.contains(&entry.id));
        let end = match (named.next(), named.next()) {
            (Some((place, _)), None) => place + 1,
            (Some(_), Some(_)) => return None,
            (None, _) => {
                let mut claims = self
                    .tombstones
                    .claims()
                    .iter()
                    .filter(|claim| claim.targets.iter().any(|id| ids.contains(id)));
                let erased = claims.find_map(|claim| {
                    claim
                        .line_number
                        .filter(|_| claim.line.as_ref().is_none_or(|(of, _)| of == thread))
                })?;
                entries.iter().position(|entry| entry.line > Some(erased)).unwrap_or(entries.len())
            }
        };
        Some(entries[..end].iter().filter(|entry| !entry.is_hidden).count())
    }
}
