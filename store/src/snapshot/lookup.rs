//! Finds a turn or a thread by its name, or by a unique prefix of it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use turnrecord_core::harness::{HARNESSES, Session};
use turnrecord_core::lineage::named_for;
use turnrecord_core::trust::is_better_copy;
use turnrecord_core::{Problem, Result, Turn, TurnId, bail, set_aside};

use super::Snapshot;

const SHORTEST_ID_PREFIX: usize = 4;
const THREADS_TO_SUGGEST: usize = 5;
/// A prefix that starts more threads than this is ambiguous however many there are.
const THREADS_TO_COMPLETE: usize = 1 << 16;

/// The ids that start with `prefix`, with or without its `t1:`.
pub fn id_range(prefix: &str) -> Result<RangeInclusive<TurnId>> {
    let prefix = prefix.trim().to_ascii_lowercase();
    let hex = prefix.strip_prefix("t1:").unwrap_or(&prefix);
    match (format!("t1:{hex:0<64}").parse(), format!("t1:{hex:f<64}").parse()) {
        (Ok(first), Ok(last)) if hex.len() >= SHORTEST_ID_PREFIX => Ok(first..=last),
        _ => bail!(
            NotFound,
            "no turn {prefix}: an id is t1: and at least {SHORTEST_ID_PREFIX} hex digits"
        ),
    }
}

impl Snapshot<'_> {
    /// The best sound copy of the turn whose id starts with `prefix`, hidden or not. Copies that
    /// are damaged go to `problems`.
    pub fn find_turn(
        &self,
        prefix: &str,
        problems: &mut Vec<Problem>,
    ) -> Result<Option<Turn<'static>>> {
        let ids = id_range(prefix)?;
        let mut reader = self.turn_reader();
        let mut found = BTreeMap::<TurnId, Turn<'static>>::new();
        for location in self.index()?.with_ids(&ids)? {
            let turn = reader.turn_at(location.stream, location.offset);
            if let Some(turn) = set_aside(turn, location.stream, problems)?
                && ids.contains(&turn.id())
                && found.get(&turn.id()).is_none_or(|kept| is_better_copy(&turn, kept))
            {
                found.insert(turn.id(), turn.into_owned());
            }
        }
        if found.len() > 1 {
            bail!(Ambiguous, "{prefix} starts the ids of {} turns; give more of it", found.len());
        }
        Ok(found.into_values().next())
    }

    /// The id that starts with `prefix` and that a tombstone names, if there is one.
    pub fn tombstoned_id(&self, prefix: &str) -> Result<Option<TurnId>> {
        let ids = id_range(prefix)?;
        let tombstones = self.tombstones_naming([ids.start().0..=ids.end().0])?;
        Ok(tombstones.and_then(|tombstones| Some(tombstones.naming(ids).next()?.0)))
    }

    /// The thread that `name` is. Where prefixes are taken, also the one that it starts, or whose
    /// session id it starts. An unknown name is returned as it is.
    pub fn resolve_thread(&self, name: &str) -> Result<String> {
        if !self.store.takes_thread_prefixes {
            return Ok(name.to_owned());
        }
        // A session's whole name needs no index, and is found even if all its lines are damaged.
        if let Some(session) = Session::from_thread(name)
            && !(named_for(&self.catalog.journals, &session).is_empty()
                && self.left_out_of(&session).is_empty())
        {
            return Ok(name.to_owned());
        }
        let index = self.index()?;
        let mut prefixes = vec![name.to_owned()];
        prefixes.extend(HARNESSES.iter().map(|harness| Session::new(*harness, name).thread));
        let mut threads = Vec::new();
        for prefix in &prefixes {
            if !index.threads_starting_with(prefix, 0)?.is_empty()
                && !index.streams_of_thread(prefix)?.is_empty()
            {
                return Ok(prefix.clone());
            }
            threads.extend(index.threads_starting_with(prefix, THREADS_TO_COMPLETE)?);
        }
        // A subagent neither stands in for its session nor makes it ambiguous.
        let parents: Vec<_> =
            prefixes.iter().chain(threads.first()).map(|parent| format!("{parent}.")).collect();
        threads.retain(|thread| !parents.iter().any(|parent| thread.starts_with(parent)));
        match &threads[..] {
            [] => Ok(name.to_owned()),
            [only] => Ok(only.clone()),
            _ => {
                let some = threads[..threads.len().min(THREADS_TO_SUGGEST)].join(", ");
                bail!(Ambiguous, "{name} starts {} threads; give more of it: {some}", threads.len())
            }
        }
    }
}
