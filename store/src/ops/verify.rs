//! Checks every id, signature, consistency rule, object and journal.

use std::collections::BTreeSet;

use serde::Serialize;
use turnrecord_core::turn::journal::Entry;
use turnrecord_core::{Error, Problem, Result, StreamId, error, turn};

use crate::Progress;
use crate::parallel::parallel_map;
use crate::storage::lines::Line;
use crate::storage::objects;
use crate::storage::scan::JournalFile;
use crate::store::Store;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Verified {
    /// There is no fault.
    pub ok: bool,
    pub streams: usize,
    pub turns: u64,
    pub objects: usize,
    pub faults: Vec<Problem>,
    /// What is kept on purpose, or mends itself: mail whose own signature fails, and torn tails.
    pub notices: Vec<Problem>,
    /// What `repair` did.
    pub repaired: Vec<String>,
}

enum Finding<'f> {
    Fault(&'f StreamId, Error),
    Notice(&'f StreamId, Error),
}

/// With `repair`, mends what it can and reports on the record as it then is.
pub fn verify(store: &Store, repair: bool, progress: &Progress) -> Result<Verified> {
    store.layout.require_root()?;
    let (report, faulty) = crate::ops::verify::check(&store, progress)?;
    if !repair || (report.ok && report.notices.is_empty()) {
        return Ok(report);
    }
    let _exclusive = store.storage.lock_root(progress)?;
    let (repaired, problems) = crate::ops::repair::repair(&store, &faulty, progress)?;
    let (mut report, _) = crate::ops::verify::check(&store, progress)?;
    report.faults.extend(problems);
    Ok(Verified { ok: report.faults.is_empty(), repaired, ..report })
}

/// The report, and the streams that it has something to say about.
fn check(store: &Store, progress: &Progress) -> Result<(Verified, BTreeSet<StreamId>)> {
    let catalog = store.storage.catalog()?;
    let objects = store.storage.objects()?;
    let checks = parallel_map(&objects, |object| {
        progress.check().and_then(|()| store.storage.check_object(*object))
    });
    let damaged: Vec<_> = objects
        .iter()
        .zip(checks)
        .filter_map(|(object, check)| Some((*object, check.err()?)))
        .collect();
    let files = store.storage.journal_files(&catalog);
    let scan = store.storage.scan(&files, "verify", progress, |file, line| {
        crate::ops::verify::check_line(&store, file, line, &damaged)
    })?;

    let mut report = Verified {
        streams: files.len(),
        turns: scan.lines,
        objects: objects.len(),
        ..Verified::default()
    };
    let mut faulty = BTreeSet::new();
    report.faults = [catalog.problems, scan.problems].concat();
    for finding in scan.found {
        match finding {
            Finding::Fault(stream, error) => {
                report.faults.push(Problem::new(stream, &error));
                faulty.insert(stream.clone());
            }
            Finding::Notice(stream, error) => report.notices.push(Problem::new(stream, &error)),
        }
    }
    report.faults.extend(damaged.iter().map(|(object, error)| Problem::new(object, error)));
    for file in files.iter().filter(|file| scan.torn.contains(&file.path)) {
        let torn = error!(
            CorruptJournal,
            "the last line is torn; readers skip it, and its owner's next write removes it"
        );
        report.notices.push(Problem::new(&file.stream, &torn));
        faulty.insert(file.stream.clone());
    }
    let beside_journals = store
        .storage
        .side_files()?
        .into_iter()
        .map(|file| file.path)
        .filter(|path| !path.starts_with(store.layout.quarantine_folder()));
    for path in
        beside_journals.chain(store.storage.object_files()?.into_iter().map(|(path, _)| path))
    {
        if path.to_string_lossy().contains(".sync-conflict-") {
            let conflict = error!(
                Diverged,
                "a Syncthing conflict copy: two machines wrote this file; compare and then remove it"
            );
            report.faults.push(Problem::new(path.display(), &conflict));
        }
    }
    report.ok = report.faults.is_empty();
    Ok((report, faulty))
}

fn check_line<'f>(
    store: &Store,
    file: &'f JournalFile,
    line: Line<'_>,
    damaged: &[(turnrecord_core::ObjectRef, Error)],
) -> Option<Finding<'f>> {
    let place = |error: Error| error.about(format_args!("{}, byte {}", file.stream, line.offset));
    let turn = match Entry::read(line.bytes) {
        Entry::Turn(turn) => turn,
        other => return other.fault().map(|fault| Finding::Fault(&file.stream, place(fault))),
    };
    let object_fault = turn::body_ref(turn.json()).and_then(|object| {
        match damaged.iter().find(|(bad, _)| *bad == object) {
            Some((_, error)) => Some(error.clone()),
            None => (!store.storage.has_object(object)).then(|| objects::missing(object)),
        }
    });
    match object_fault {
        Some(fault) => Some(Finding::Fault(&file.stream, place(fault))),
        None => crate::snapshot::source_verdict(&store, &turn)
            .failure()
            .map(|failure| Finding::Notice(&file.stream, place(failure.about(turn.id())))),
    }
}
