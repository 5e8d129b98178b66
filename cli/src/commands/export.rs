//! `export`.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use turnrecord_core::conversation::EntryKind;
use turnrecord_core::{Problem, Result, bail};
use turnrecord_store::{
    Account, At as _, BundleOptions, Bundled, ConversationOptions, Draft, Progress, Record,
};

use super::sessions::other_versions;
use crate::args::{Export, ExportFormat};
use crate::console::{Console, counted, shell_command, warn, warn_all, with_progress};
use crate::render::selection::Roles;
use crate::render::{facts, html, markdown, rows};
use crate::{Context, Exit};

/// What went into a page, a document or rows.
#[derive(Default, Serialize)]
struct Exported {
    output: Option<PathBuf>,
    /// How many conversations were written, not counting subagents.
    conversations: usize,
    /// How many events they and their subagents gave.
    events: usize,
    /// How many sessions `--all` left out, because ignore rules cover them.
    ignored: usize,
    notes: Vec<String>,
    problems: Vec<Problem>,
}

pub fn run(args: &Export, context: &mut Context) -> Result<Exit> {
    let format = args.format()?;
    if context.json && args.output.is_none() {
        bail!(InvalidArgument, "--json needs --output, since the export would share its output");
    }
    if args.all && format != ExportFormat::Jsonl {
        bail!(InvalidArgument, "--all needs --format jsonl; the other formats hold one session");
    }
    if let (ExportFormat::Bundle, Some(thread)) = (format, &args.thread) {
        if !args.role.is_empty() {
            bail!(InvalidArgument, "a bundle holds every line, so it takes no --role");
        }
        return bundle(thread, args, context);
    }
    let Context { record, console, .. } = context;
    let report = match &args.output {
        Some(path) => with_progress(|progress| {
            to_new_file(path, |out| write(record, (args, format), out, progress))
        }),
        None => write(record, (args, format), console, &Progress::default()),
    }?;
    report.notes.iter().for_each(warn);
    let is_whole = warn_all(&report.problems);
    if let Some(path) = &args.output {
        context.report(&report, |report, console| {
            let (path, events) = (path.display(), counted(report.events, "event"));
            let conversations = counted(report.conversations, "conversation");
            console.line(format_args!("wrote {path}: {events} of {conversations}"))
        })?;
    }
    if args.all && report.conversations == 0 {
        return Ok(context.found_nothing("nothing to export"));
    }
    Ok(Exit::success_if(is_whole))
}

fn write(
    record: &Record,
    (args, format): (&Export, ExportFormat),
    out: &mut dyn Write,
    progress: &Progress,
) -> Result<Exported> {
    let roles = Roles::given(&args.role)?.usually_with(match format {
        ExportFormat::Jsonl => &[EntryKind::Thinking, EntryKind::Injected, EntryKind::Usage],
        ExportFormat::Html => &[EntryKind::Thinking],
        _ => &[],
    });
    let options = ConversationOptions {
        stream: args.stream.clone(),
        reveal: args.reveal,
        instructions: roles.names("instructions"),
        whole_outputs: roles.admits_results(),
        holding: None,
    };
    let mut report = Exported { output: args.output.clone(), ..Exported::default() };
    let path = args.output.as_deref().unwrap_or(Path::new("output"));
    let (mut conversations, mut events) = (0, 0);
    let mut add = |mut account: Account| {
        roles.keep_in(&mut account.conversation, None);
        roles.withhold_results(&mut account.conversation);
        let conversation = &account.conversation;
        let mut written =
            facts::with_subagents(conversation).iter().map(|it| it.events.len()).sum();
        match format {
            ExportFormat::Html => out.write_all(html::page(conversation, !args.reveal).as_bytes()),
            ExportFormat::Md => out.write_all(markdown::document(conversation).as_bytes()),
            _ => rows::write(&account, args.role.is_empty(), out).map(|rows| written = rows),
        }
        .at(path)?;
        (conversations, events) = (conversations + 1, events + written);
        Ok(())
    };
    if let Some(thread) = &args.thread {
        let account = record.account(thread, &options, progress)?;
        report.notes = facts::notes(&account.conversation);
        report.problems = account.conversation.problems.clone();
        add(account)?;
    } else {
        let all = record.each_account(&options, &mut add, progress)?;
        (report.ignored, report.problems) = (all.ignored, all.problems);
        if all.ignored > 0 {
            report
                .notes
                .push(format!("left out by ignore rules: {}", counted(all.ignored, "session")));
        }
    }
    Ok(Exported { conversations, events, ..report })
}

fn bundle(thread: &str, args: &Export, context: &mut Context) -> Result<Exit> {
    let Context { record, console, .. } = context;
    let options = BundleOptions { stream: args.stream.clone(), reveal: args.reveal };
    let write =
        |out: &mut dyn Write, progress: &Progress| record.bundle(thread, &options, out, progress);
    let report = match &args.output {
        Some(path) => with_progress(|progress| to_new_file(path, |out| write(out, progress))),
        None => write(console, &Progress::default()),
    }?;
    report.notes.iter().for_each(warn);
    other_versions(&report.stream, &report.other_versions).into_iter().for_each(warn);
    if let Some(path) = &args.output {
        context.report(&report, |report, console| print_bundled(report, path, console))?;
    }
    Ok(Exit::Success)
}

/// The file gets its name only once it is whole, and only its owner may read it.
fn to_new_file<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    if path.symlink_metadata().is_ok() {
        bail!(AlreadyExists, "{} already exists, and export never overwrites", path.display());
    }
    let mut draft = Draft::of(path)?;
    let report = write(&mut draft)?;
    draft.create()?;
    Ok(report)
}

fn print_bundled(report: &Bundled, path: &Path, console: &mut Console) -> Result<()> {
    let (path, mut contents) = (path.display().to_string(), counted(report.lines, "line"));
    if report.subagents > 0 {
        contents += &format!(", {} included", counted(report.subagents, "subagent"));
    }
    console.line(format_args!("wrote {path}: {contents}"))?;
    let path = if path.starts_with('-') { format!("./{path}") } else { path };
    let check = shell_command(["turn-record", "verify", &path, "--key", &report.key])?;
    console.command("check it with: ", &check)
}
