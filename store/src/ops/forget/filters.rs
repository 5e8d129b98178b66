//! Chooses turns by working folder, stream and age.

use std::collections::{BTreeSet, HashSet};
use std::sync::Mutex;

use jiff::ZonedDateTime;
use turnrecord_core::plan::forget::{Breadth, Scope};
use turnrecord_core::trust::{is_seal_stream, is_tombstone_stream};
use turnrecord_core::{Result, StreamId, bail, time};

use super::chooser::Chooser;
use super::files;
use super::request::ForgetFilters;
use super::threads::{self, Family};
use crate::ops::search::sessions_in;
use crate::parallel::lock;
use crate::storage::JournalFile;

impl ForgetFilters {
    /// Refuses filters that would choose everything by mistake, as an unset variable would.
    pub(super) fn check(&self) -> Result<()> {
        if *self == Self::default() {
            bail!(InvalidArgument, "give a folder, a stream or a time");
        }
        if self.cwd.as_ref().is_some_and(|folder| folder.as_os_str().is_empty()) {
            bail!(InvalidArgument, "the folder's name is empty");
        }
        self.before.as_deref().map(|text| time::moment(text, &ZonedDateTime::now())).transpose()?;
        Ok(())
    }
}

pub fn choose(chooser: &mut Chooser<'_>, filters: &ForgetFilters) -> Result<()> {
    let snapshot = chooser.snapshot;
    let now = ZonedDateTime::now();
    let before = filters.before.as_deref().map(|text| time::moment(text, &now)).transpose()?;
    let (mut scope, mut of_sessions) = (Scope { threads: None, before }, None);
    if let Some(folder) = &filters.cwd {
        let names = BTreeSet::from_iter(sessions_in(snapshot, folder)?.into_iter().map(Into::into));
        if filters.stream.is_none() && before.is_none() {
            return threads::choose_all(chooser, names);
        }
        let family = Family::of(chooser, names)?;
        (scope.threads, of_sessions) = (Some(family.threads), Some(family.streams));
    }
    if before.is_some() {
        chooser.breadth = Breadth::AsOld;
    }
    let mut generations = None;
    if let Some(name) = &filters.stream {
        let name: StreamId = name.parse()?;
        let current = snapshot.current_generation(&name)?;
        if !snapshot.catalog.journals.contains_key(&current) {
            bail!(NotFound, "no stream {name}");
        }
        generations = Some((name, current));
    }
    let is_in_stream = |stream: &StreamId| {
        let Some((name, current)) = &generations else { return true };
        // Quarantine keeps what was taken from a generation under the name that it had.
        let is_retired = !snapshot.catalog.journals.contains_key(stream);
        stream == name || stream == current || (is_retired && current.may_succeed(stream))
    };
    let wanted = |file: &JournalFile| {
        is_in_stream(&file.stream)
            && (file.is_stray_copy || of_sessions.iter().all(|it| it.contains(&file.stream)))
    };
    // A tombstone names a turn and not a place, which a caller who names a stream may not expect.
    let may_share = |stream: &StreamId| {
        !(is_in_stream(stream) || is_tombstone_stream(stream) || is_seal_stream(stream))
    };
    let index =
        snapshot.catalog.journals.keys().any(may_share).then(|| snapshot.index()).transpose()?;
    let shared = Mutex::new(HashSet::new());
    threads::choose_in_scope(chooser, &scope, wanted, |turn| {
        let copies = index.and_then(|index| index.copies_of(turn).ok()).unwrap_or_default();
        if copies.iter().any(|copy| may_share(copy.stream)) {
            lock(&shared).insert(turn.id());
        }
    })?;
    chooser.choice.in_other_streams = lock(&shared).len();
    chooser.add_copies(&chooser.chosen(), &HashSet::new())?;
    let Some(before) = before else { return Ok(()) };
    files::choose_old_copies(chooser, before, |thread, turn| {
        is_in_stream(&turn.stream) && scope.threads.iter().all(|threads| threads.has(thread))
    })?;
    if filters.stream.is_none() {
        files::expire(chooser, before)?;
    }
    Ok(())
}
