//! Gives a tool's call the whole of an output that its harness saved to a side file.

use turnrecord_core::conversation::{Conversation, Mask};
use turnrecord_core::harness::{Session, SideFile};
use turnrecord_core::lineage::CurrentFile;
use turnrecord_core::{Result, set_aside};

use crate::snapshot::{Snapshot, add_new_subjects};

/// Replaces each preview in `conversation` whose file the record has. Subagents are left as they are.
pub fn fill_in(snapshot: &Snapshot<'_>, conversation: &mut Conversation, mask: Mask) -> Result<()> {
    let Some(session) = Session::from_thread(&conversation.thread) else { return Ok(()) };
    let Conversation { events, problems, stream, .. } = conversation;
    // Few sessions have a preview, so the files are listed only once one turns up.
    let mut files = None;
    for call in events.iter_mut().filter_map(|entry| entry.tool.as_mut()) {
        let Some(output) = &mut call.output else { continue };
        let Some(preview) = session.harness.preview_in(output) else { continue };
        let files = match &mut files {
            Some(files) => files,
            None => files.insert(outputs_of(snapshot, &session)?),
        };
        // An owner that is not trusted may not put words into another owner's session.
        let counts = |file: &CurrentFile| {
            file.turn.is_trusted
                || stream.as_ref().is_some_and(|own| own.owner() == file.turn.stream.owner())
        };
        let Some(at) = files.iter().position(|file| file.path == preview.path && counts(file))
        else {
            add_new_subjects(snapshot.kept_files()?.problems.clone(), problems);
            continue;
        };
        // The file is the output of the first call that names it. A later one only quotes that.
        let (file, range) = (files.swap_remove(at), preview.range);
        snapshot.progress.check()?;
        let text = snapshot.store.storage.object_text(file.object);
        if let Some(text) = set_aside(text, &file.path, problems)? {
            output.replace_range(range, &mask(&text));
            call.file_id = Some(file.turn.id);
        }
    }
    Ok(())
}

/// The saved outputs that the lines of `session` may point to. A subagent's lie with its parent's.
fn outputs_of(snapshot: &Snapshot<'_>, session: &Session) -> Result<Vec<CurrentFile>> {
    let mut outputs = Vec::new();
    let history = snapshot.families()?.history(&session.thread);
    for transcript in history.iter().filter_map(|part| Session::from_thread(part.thread)) {
        let holder = transcript.parent().unwrap_or(transcript);
        let is_text = |file: &CurrentFile| {
            holder.harness.side_file(&holder.id, &file.path) == Some(SideFile::ToolOutput)
        };
        outputs.extend(snapshot.files_of(&holder)?.files.into_iter().filter(is_text));
    }
    Ok(outputs)
}
