//! `verify BUNDLE`.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use turnrecord_core::bundle::{BundleVerdict, BundledSession, Checker, ForgottenLines};
use turnrecord_core::{Result, error, time};
use turnrecord_store::At as _;

use crate::console::{Console, HEADING, PLAIN, StandardInput, counted, local_time, warn};
use crate::{Context, Exit};

pub fn verify(path: &Path, key: Option<&str>, context: &mut Context) -> Result<Exit> {
    let mut checker =
        Checker::new(key).map_err(|cause| error!(InvalidArgument, "--key: {cause}"))?;
    if path == Path::new("-") {
        feed(&mut checker, StandardInput).at(Path::new("standard input"))?;
    } else {
        File::open(path).and_then(|file| feed(&mut checker, file)).at(path)?;
    }
    let verdict = checker.finish();
    if let Some(reason) = &verdict.reason {
        warn(format_args!("the bundle does not hold: {reason}"));
    }
    context.report(&verdict, |verdict, console| print(verdict, key.is_some(), console))?;
    Ok(Exit::success_if(verdict.ok))
}

fn feed(checker: &mut Checker, mut input: impl Read) -> std::io::Result<()> {
    let mut block = vec![0; 256 << 10];
    loop {
        match input.read(&mut block) {
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
            Ok(read) if read > 0 && checker.feed(&block[..read]) => {}
            Ok(_) => return Ok(()),
        }
    }
}

fn print(verdict: &BundleVerdict, is_key_given: bool, console: &mut Console) -> Result<()> {
    let (Some(key), Some(owner)) = (&verdict.key, &verdict.owner) else { return Ok(()) };
    console.line(format_args!("ok: the whole session, as {key} sealed it"))?;
    verdict.sessions.iter().try_for_each(|session| print_session(session, console))?;
    console.line(format_args!(
        "That key calls its machine {owner:?}. The name and the time are only its word."
    ))?;
    if !is_key_given {
        console
            .line("Anyone can make a key: ask the sender for theirs, and give it with --key.")?;
    }
    if !verdict.signed {
        console.line(
            "That key did not write this bundle, so it may not tell of later lines, forgotten ones included.",
        )?;
    }
    Ok(())
}

fn print_session(session: &BundledSession, console: &mut Console) -> Result<()> {
    let sealed_at = time::instant(&session.sealed_at).map_or(session.sealed_at.clone(), local_time);
    let forgotten: u64 = session.forgotten.iter().map(|lines| lines.count).sum();
    let facts =
        format!("  {}, {forgotten} forgotten, sealed {sealed_at}", counted(session.lines, "line"));
    console.wrapped("", &[(HEADING, &session.thread), (PLAIN, &facts)])?;
    for ForgottenLines { line, count } in &session.forgotten {
        match count {
            1 => console.line(format_args!("    line {line} was forgotten"))?,
            _ => console
                .line(format_args!("    lines {line} to {} were forgotten", line + count - 1))?,
        }
    }
    Ok(())
}
