//! `secrets`.

use std::collections::BTreeMap;

use turnrecord_core::Result;
use turnrecord_store::{
    CredentialHolder, CredentialPlace, CredentialState, FoundCredential, Secrets, SecretsOptions,
    ShortThreads,
};

use super::forget::print_forgotten;
use super::maintain::print_compacted;
use crate::console::{
    Console, DIM, HEADING, PLAIN, counted, short_id, warn, warn_all, with_progress,
};
use crate::{Context, Exit, args};

/// How many threads and files are named for one credential. `--json` has every place.
const MAX_LISTED: usize = 10;

pub fn run(args: &args::Secrets, context: &mut Context) -> Result<Exit> {
    let options = SecretsOptions {
        ids: args.ids.clone(),
        kinds: args.kind.clone(),
        forget: args.forget,
        dry_run: args.dry_run,
    };
    let report = with_progress(|progress| context.record.secrets(&options, progress))?;
    report.forgotten.iter().flat_map(|forgotten| &forgotten.notices).for_each(warn);
    let names = context.short_threads()?;
    context.report(&report, |report, console| print_secrets(report, &names, console))?;
    Ok(Exit::success_if(warn_all(&report.problems)))
}

fn print_secrets(report: &Secrets, names: &ShortThreads, console: &mut Console) -> Result<()> {
    if report.credentials.is_empty() {
        return console.line("no credentials found");
    }
    for credential in &report.credentials {
        print_credential(credential, names, console)?;
    }
    console.line("")?;
    let all = counted(report.credentials.len(), "credential");
    let Some(forgotten) = &report.forgotten else {
        return console.line(format_args!(
            "{all}. `turn-record secrets --forget [ID]...` erases all or some, and keeps them out."
        ));
    };
    let Some(compacted) = &report.compacted else {
        return print_forgotten(forgotten, names, console);
    };
    print_compacted(compacted, console)?;
    if !forgotten.source_files.is_empty() {
        console.line("")?;
        console
            .line("These files of the harnesses still hold one; delete or edit them yourself:")?;
        forgotten
            .source_files
            .iter()
            .try_for_each(|path| console.line(format_args!("  {path}")))?;
    }
    let erased = report.credentials.iter().filter(|one| one.state == CredentialState::Erased);
    console.line("")?;
    console.line(format_args!("erased {} of {all} from this record", erased.count()))?;
    if report.credentials.iter().any(|one| one.kind == "url-password") {
        console.line("A password is known only within its URL. `turn-record forget --matching` finds it anywhere.")?;
    }
    console.line("Now revoke each where it was issued: it still works, and other copies may exist.")
}

fn print_credential(
    credential: &FoundCredential,
    names: &ShortThreads,
    console: &mut Console,
) -> Result<()> {
    let state = match credential.state {
        CredentialState::Exposed => "",
        CredentialState::Forgotten => "  forgotten, not yet erased",
        CredentialState::Erased => "  erased",
    };
    let about = format!("  {}  {}", credential.masked, counted(credential.count, "time"));
    console.wrapped(
        "",
        &[
            (DIM, &credential.id),
            (PLAIN, "  "),
            (HEADING, &credential.kind),
            (PLAIN, &about),
            (PLAIN, state),
        ],
    )?;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for place in &credential.places {
        groups.entry(name_of(place, names)).or_default().push(place);
    }
    for (name, places) in groups.iter().take(MAX_LISTED) {
        let mut line = format!("  {name}");
        if let Some(turn) = places[0].turn {
            line += &format!("  {}", short_id(turn));
        }
        if let Some(number) = places[0].line {
            line += &format!(" @line:{number}");
        }
        if places.len() > 1 {
            line += &format!(" and {}", counted(places.len() - 1, "more line"));
        }
        console.line(line)?;
    }
    if groups.len() > MAX_LISTED {
        console.line(format_args!("  and {} more; --json lists all", groups.len() - MAX_LISTED))?;
    }
    Ok(())
}

/// A turn's thread, or else the file and what in it holds the credential.
fn name_of(place: &CredentialPlace, names: &ShortThreads) -> String {
    let file = &place.file;
    match (place.holder, place.thread.as_deref().map(|thread| names.short_thread(thread))) {
        (CredentialHolder::Turn, Some(thread)) => thread,
        (CredentialHolder::Object, Some(thread)) => format!("{thread} (in an object)"),
        (CredentialHolder::UnreadLine, _) => format!("{file} (in an unreadable line)"),
        (CredentialHolder::Tail, _) => format!("{file} (in its torn last line)"),
        _ => file.clone(),
    }
}
