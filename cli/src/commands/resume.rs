//! `resume`.

use std::io::{self, IsTerminal as _, Write as _};
use std::os::unix::process::CommandExt as _;
use std::path::Path;

use turnrecord_core::{Result, bail, error};
use turnrecord_store::{At as _, ResumeOptions, Resumption, VersionChoice};

use super::restore::{command_in, warn_forgotten};
use crate::console::{
    counted, local_time, shell_command, warn, warn_all, warn_with_command, with_progress,
};
use crate::{Context, Exit, args};

pub fn run(args: &args::Resume, context: &mut Context) -> Result<Exit> {
    let mut options = ResumeOptions { cwd: args.cwd.clone(), stream: args.stream.clone() };
    let make_ready = |options: &ResumeOptions| {
        with_progress(|progress| context.record.resume(&args.thread, options, progress))
    };
    let mut report = make_ready(&options)?;
    if !report.choices.is_empty() && !context.json {
        options.stream = ask(&report)?;
        if options.stream.is_none() {
            return Ok(Exit::Failure);
        }
        report = make_ready(&options)?;
    }
    if let Some(words) = &mut report.resume {
        words.extend(args.arguments.clone());
    }
    warn_forgotten(report.forgotten);
    report.notes.iter().for_each(warn);
    for path in &report.set_aside {
        warn(format_args!(
            "the version that was here is in the record, and its file is now {path}"
        ));
    }
    let is_whole = warn_all(&report.problems);
    if context.json {
        context.console.json(&report)?;
        return Ok(Exit::success_if(is_whole && report.choices.is_empty()));
    }
    let (Some(folder), Some(words)) = (&report.cwd, &report.resume) else {
        bail!(NotFound, "the record has no line of {} that can be read", report.thread);
    };
    if args.print {
        context.console.command("", &command_in(folder, words)?)?;
        return Ok(Exit::success_if(is_whole));
    }
    // The harness takes over the screen, and would hide what was just said.
    if !is_whole {
        warn_with_command("to resume it all the same: ", &command_in(folder, words)?);
        return Ok(Exit::Failure);
    }
    context.console.finish()?;
    let mut harness = context.record.settings().environment().command(&words[0]);
    let cause = harness.args(&words[1..]).current_dir(folder).env("PWD", folder).exec();
    let command = command_in(folder, words)?;
    Err(error!(Io, "cannot run {}: {cause}; the session is ready for `{command}`", words[0]))
}

/// Tells of the versions in `report`. On a terminal, gives the stream of the one that the user picks.
fn ask(report: &Resumption) -> Result<Option<String>> {
    let can_ask = io::stdin().is_terminal() && io::stderr().is_terminal();
    warn(format_args!("{} went on in {} ways:", report.thread, report.choices.len()));
    for (number, choice) in (1..).zip(&report.choices) {
        warn(format_args!("  {number}. {}", describe(choice)));
        if !can_ask {
            let words =
                ["turn-record", "resume", &report.thread, "--stream", choice.stream.as_str()];
            warn(format_args!("     {}", shell_command(words)?));
        }
    }
    warn("Whichever you choose, the record keeps them all.");
    if !can_ask {
        return Ok(None);
    }
    loop {
        let _ = write!(
            io::stderr(),
            "Go on with which? (1-{}, or Enter for none) ",
            report.choices.len()
        );
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).at(Path::new("standard input"))?;
        if answer.trim().is_empty() {
            return Ok(None);
        }
        let position = answer.trim().parse::<usize>().ok().and_then(|it| it.checked_sub(1));
        if let Some(choice) = position.and_then(|position| report.choices.get(position)) {
            return Ok(Some(choice.stream.to_string()));
        }
    }
}

fn describe(choice: &VersionChoice) -> String {
    format!(
        "{}{}: {} in {}{}",
        choice.machine,
        if choice.is_here { " (the file here)" } else { "" },
        counted(choice.prompts, "prompt"),
        counted(choice.lines, "more line"),
        choice.last_ts.map(|last| format!(", until {}", local_time(last))).unwrap_or_default(),
    )
}
