//! Chooses turns by working folder, stream and age.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Mutex;

use jiff::ZonedDateTime;
use turnrecord_core::harness::Session;
use turnrecord_core::lineage::Version;
use turnrecord_core::plan::forget::{Breadth, Scope};
use turnrecord_core::trust::{is_seal_stream, is_tombstone_stream};
use turnrecord_core::turn::keyed::{HEADER_KEY, KeyedOrigin, MARKER_KEY};
use turnrecord_core::{Result, StreamId, TurnId, bail, time};

use super::chooser::Chooser;
use super::request::ForgetFilters;
use super::threads::{self, Family};
use super::{files, projects};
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

/// The chosen headers and markers of each thread that is kept by key.
type Framing = HashMap<String, Vec<TurnId>>;

/// Lets those stay until the last of their session expires. No later record says where it worked or
/// whose subagent it is, and ignore rules go by that.
fn keep_framing(chooser: &mut Chooser<'_>, framing: &Framing) -> Result<()> {
    for (thread, ids) in framing {
        let Some(session) = Session::from_thread(thread) else { continue };
        let Some(versions) = chooser.snapshot.versions(&session)? else { continue };
        let turns = &mut chooser.choice.turns;
        let mut lines = versions.all().iter().flat_map(Version::visible_lines);
        if lines.any(|line| !turns.has(&line.id)) {
            for id in ids {
                turns.remove(id);
            }
        }
    }
    Ok(())
}

pub fn choose(chooser: &mut Chooser<'_>, filters: &ForgetFilters) -> Result<()> {
    let snapshot = chooser.snapshot;
    let now = ZonedDateTime::now();
    let before = filters.before.as_deref().map(|text| time::moment(text, &now)).transpose()?;
    let (mut scope, mut of_sessions) = (Scope { threads: None, before }, None);
    if let Some(folder) = &filters.cwd {
        let mut names =
            BTreeSet::from_iter(sessions_in(snapshot, folder)?.into_iter().map(Into::into));
        names.extend(projects::sessions_named_for(chooser, folder)?);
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
    let (shared, framing) = (Mutex::new(HashSet::new()), Mutex::new(Framing::new()));
    threads::choose_in_scope(chooser, &scope, wanted, |turn| {
        if let (Some(origin), Some(thread)) = (KeyedOrigin::of(turn.json()), turn.thread())
            && before.is_some()
            && [HEADER_KEY, MARKER_KEY].contains(&origin.key)
        {
            lock(&framing).entry(thread.to_owned()).or_default().push(turn.id());
        }
        let copies = index.and_then(|index| index.copies_of(turn).ok()).unwrap_or_default();
        if copies.iter().any(|copy| may_share(copy.stream)) {
            lock(&shared).insert(turn.id());
        }
    })?;
    keep_framing(chooser, &lock(&framing))?;
    let is_chosen = |id: &&TurnId| chooser.choice.turns.has(id);
    chooser.choice.in_other_streams = lock(&shared).iter().filter(is_chosen).count();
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
