//! Works out the `forget` commands for the captured sessions that a rule covers.

use std::collections::BTreeSet;
use std::path::Path;

use turnrecord_core::TurnId;
use turnrecord_core::harness::Session;
use turnrecord_core::trust::ignore::Ignore;

use crate::fs::real_path;
use crate::ops::sessions::SessionSummary;

/// This many ids fit any system's command line.
const IDS_IN_A_COMMAND: usize = 500;

/// The arguments of the commands that forget the turns `ids`.
pub fn forget_by_id(ids: &[TurnId]) -> impl Iterator<Item = Vec<String>> {
    ids.chunks(IDS_IN_A_COMMAND).map(|ids| {
        ["forget".to_owned()].into_iter().chain(ids.iter().map(TurnId::to_string)).collect()
    })
}

/// The arguments of the commands that forget the `covered` ones of `sessions`, and no other.
pub fn forget_commands(
    ignore: &Ignore,
    sessions: &[SessionSummary],
    covered: &BTreeSet<String>,
) -> Vec<Vec<String>> {
    let (chosen, kept): (Vec<_>, Vec<_>) =
        sessions.iter().partition(|session| covered.contains(&session.thread));
    let mut folders =
        BTreeSet::from_iter(chosen.iter().filter_map(|it| matched_folder(ignore, it)));
    // `forget --cwd` follows symlinks, and a terminal would not show a control character as it is.
    folders.retain(|folder| {
        let real = real_path(folder.as_ref());
        folder.starts_with('/')
            && !folder.contains(char::is_control)
            && !kept.iter().any(|it| began_in(it, folder.as_ref()) || began_in(it, &real))
    });
    let mut threads = BTreeSet::new();
    for session in chosen {
        let parent = Session::from_thread(&session.thread).and_then(|session| session.parent());
        let goes_with_parent = parent.is_some_and(|parent| covered.contains(&parent.thread));
        if !goes_with_parent && !folders.iter().any(|folder| began_in(session, folder.as_ref())) {
            threads.insert(session.thread.as_str());
        }
    }
    let by_thread = threads.into_iter().map(|thread| ["forget", "--thread", thread]);
    let by_folder = folders.into_iter().map(|folder| ["forget", "--cwd", folder]);
    by_thread.chain(by_folder).map(|words| words.map(str::to_owned).into()).collect()
}

/// The highest folder that a rule matches, of those that `session` began in or below.
fn matched_folder<'s>(ignore: &Ignore, session: &'s SessionSummary) -> Option<&'s str> {
    let folders = Path::new(session.cwd.as_ref()?).ancestors().filter_map(Path::to_str);
    folders.filter(|folder| !ignore.matching_folder(folder).is_empty()).last()
}

fn began_in(session: &SessionSummary, folder: &Path) -> bool {
    session.cwd.as_ref().is_some_and(|began| Path::new(began).starts_with(folder))
}
