//! Finds a turn or a thread by its name, or by a unique prefix of it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use turnrecord_core::harness::HARNESSES;
use turnrecord_core::{Code, Result, Turn, TurnId, bail, error};

use crate::Progress;
use crate::snapshot::{Snapshot, TurnReader};
use crate::store::Store;

const SHORTEST_ID_PREFIX: usize = 4;
const THREADS_TO_SUGGEST: usize = 5;

/// The ids that start with `prefix`, with or without its `t1:`.
pub(crate) fn id_range(prefix: &str) -> Result<RangeInclusive<TurnId>> {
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

/// The visible turn with this id or unique prefix. Otherwise the error is `not_found`,
/// `forgotten` or `ambiguous`.
pub fn show(store: &Store, id: &str, progress: &Progress) -> Result<Turn<'static>> {
    crate::snapshot::read(&store, progress, |view| match view.find(id)? {
        turn if view.tombstones.hides(&turn) => Err(forgotten(turn.id())),
        turn => Ok(turn),
    })
}

/// As [`Self::show`], with `None` for a turn that is absent or hidden.
pub fn get(store: &Store, id: &str, progress: &Progress) -> Result<Option<Turn<'static>>> {
    match crate::ops::lookup::show(&store, id, progress) {
        Err(error) if matches!(error.code(), Code::NotFound | Code::Forgotten) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn forgotten(id: TurnId) -> turnrecord_core::Error {
    error!(Forgotten, "turn {id} is tombstoned")
}

impl Snapshot<'_> {
    /// The best sound copy of a turn, hidden or not.
    pub fn find(&self, prefix: &str) -> Result<Turn<'static>> {
        let ids = id_range(prefix)?;
        let mut reader = TurnReader::new(self.record);
        let mut found = BTreeMap::<TurnId, Turn<'static>>::new();
        for location in self.index.with_ids(&ids)? {
            let turn = reader
                .sound_at(location.stream, location.offset)?
                .filter(|turn| ids.contains(&turn.id()));
            if let Some(turn) = turn.filter(|turn| {
                found
                    .get(&turn.id())
                    .is_none_or(|kept| turnrecord_core::trust::is_better_copy(turn, kept))
            }) {
                found.insert(turn.id(), turn.into_owned());
            }
        }
        if found.len() > 1 {
            bail!(Ambiguous, "{prefix} starts the ids of {} turns; give more of it", found.len());
        }
        found.into_values().next().ok_or_else(|| {
            let mut targets = self.tombstones.claims().iter().flat_map(|claim| &claim.targets);
            targets
                .find(|id| ids.contains(id))
                .map_or_else(|| error!(NotFound, "no turn {prefix}"), |id| forgotten(*id))
        })
    }

    /// The thread that `name` is, or starts, or whose session id it starts. An unknown name is
    /// returned as it is.
    pub fn resolve_thread(&self, name: &str) -> Result<String> {
        let sessions = HARNESSES.map(|harness| format!("{}:session:{name}", harness.source()));
        let mut threads = Vec::new();
        for prefix in [name].into_iter().chain(sessions.iter().map(String::as_str)) {
            if !self.index.threads_starting_with(prefix, 0)?.is_empty()
                && !self.index.in_thread(prefix)?.is_empty()
            {
                return Ok(prefix.to_owned());
            }
            threads.extend(self.index.threads_starting_with(prefix, 1 << 16)?);
        }
        // A subagent neither stands in for its session nor makes it ambiguous.
        let parents = [Some(name), threads.first().map(String::as_str)].into_iter().flatten();
        let parents: Vec<_> = parents
            .chain(sessions.iter().map(String::as_str))
            .map(|parent| format!("{parent}."))
            .collect();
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
