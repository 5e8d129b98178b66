//! Keeps a session under the id that it was first captured with.
//!
//! Release 0.1 and the JS reference take every id from the file's name, and so cut pi's `ticket_42`
//! to `42`. Such a session goes on in its stream, and stays forgotten if it was.

use turnrecord_core::harness::Session;
use turnrecord_core::lineage::named_for;
use turnrecord_core::turn::line::SessionLine;
use turnrecord_core::{Json, Problem, Result, set_aside};

use super::listed::TranscriptFile;
use crate::snapshot::Snapshot;

/// Gives those of `files` their name's id that the record has under it. One of which that cannot be
/// told goes to `problems` instead.
pub fn keep_earlier_ids(
    snapshot: &Snapshot<'_>,
    files: &mut Vec<TranscriptFile>,
    problems: &mut Vec<Problem>,
) -> Result<()> {
    for position in (0..files.len()).rev() {
        let file = &mut files[position];
        if let Some(id) = &file.id_by_name
            && named_for(&snapshot.catalog.journals, &file.session()).is_empty()
        {
            let answer = was_captured_as(snapshot, &Session::new(file.harness, id), &file.id);
            match set_aside(answer, file.path.display(), problems)? {
                Some(true) => file.id = id.clone(),
                Some(false) => {}
                None => drop(files.remove(position)),
            }
        }
    }
    Ok(())
}

/// Whether the session whose header says `id` is, or may have been, the record's `earlier`.
fn was_captured_as(snapshot: &Snapshot<'_>, earlier: &Session, id: &str) -> Result<bool> {
    let tombstones = snapshot.tombstones()?;
    if tombstones.names_thread(&Session::new(earlier.harness, id).thread) {
        return Ok(false);
    }
    for stream in named_for(&snapshot.catalog.journals, earlier) {
        let journal = snapshot.journal(stream)?;
        let mut lines = journal.lines();
        let first = lines.next()?.and_then(|line| Json::parse_bytes(line.bytes).ok());
        let header = first.as_ref().and_then(SessionLine::of).filter(|line| line.number == 1);
        // With its header erased or damaged, a stream no longer says whose it is.
        if header.is_none_or(|it| earlier.harness.id_in_header(it.text).as_deref() == Some(id)) {
            return Ok(true);
        }
    }
    let has_streams = !named_for(&snapshot.catalog.journals, earlier).is_empty();
    Ok(!has_streams && tombstones.names_thread(&earlier.thread))
}
