//! `ignore`.

use turnrecord_core::Result;
use turnrecord_store::{Ignored, Record};

use crate::console::{Console, counted, shell_command, warn_all, with_progress};
use crate::{Context, Exit, args};

/// `--json` lists them all.
const LISTED_FILES: usize = 10;

pub fn run(args: &args::Ignore, context: &mut Context) -> Result<Exit> {
    let report = with_progress(|progress| context.record.ignore(&args.rule, progress))?;
    let program = program_for(&context.record);
    context.report(&report, |report, console| print(report, &program, console))?;
    Ok(Exit::success_if(warn_all(&report.problems)))
}

/// The words that start a command on this record, and under this owner.
pub fn program_for(record: &Record) -> Vec<String> {
    let (settings, root) = (record.settings(), record.layout().root());
    let mut words = vec!["turn-record".to_owned()];
    if !settings.environment().default_root().is_ok_and(|usual| usual == root) {
        words.extend(["--root".to_owned(), root.display().to_string()]);
    }
    let saved = || settings.config().ok()?.owner;
    let usual = settings.environment().text("TURN_RECORD_OWNER").or_else(saved);
    if let Ok(owner) = settings.owner()
        && settings.is_owner_named()
        && usual.as_deref() != Some(owner.as_str())
    {
        words.extend(["--owner".to_owned(), owner.to_string()]);
    }
    words
}

fn print(report: &Ignored, program: &[String], console: &mut Console) -> Result<()> {
    let Ignored { rule, added, files, captured, captured_files, forget, .. } = report;
    console.line(format_args!("{}: {rule}", if *added { "added" } else { "already a rule" }))?;
    let counts = [(captured.len(), "session"), (captured_files.len(), "side file")];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let covered = Vec::from_iter(counts.map(|(count, noun)| counted(count, noun))).join(" and ");
    if files.is_empty() && covered.is_empty() {
        return console.line("it matches nothing yet, on disk or in the record");
    }
    console.line(format_args!("it keeps out {} on disk", counted(files.len(), "file")))?;
    for file in files.iter().take(LISTED_FILES) {
        console.line(format_args!("  {file}"))?;
    }
    if files.len() > LISTED_FILES {
        console.line(format_args!("  and {} more", files.len() - LISTED_FILES))?;
    }
    if covered.is_empty() {
        return console.line("it covers no session in the record");
    }
    console.line(format_args!("it covers {covered} already in the record; to remove that:"))?;
    for arguments in forget.iter().chain([&vec!["compact".to_owned()]]) {
        let words = program.iter().chain(arguments).map(String::as_str);
        console.command("  ", &shell_command(words)?)?;
    }
    Ok(())
}
