//! `stats`.

use std::path::Path;

use turnrecord_core::Result;
use turnrecord_store::{Choices, Grouping, Stats, StatsOptions, StatsRow};

use super::sessions::{end_of, from_home};
use crate::console::{
    Console, DIM, HEADING, PLAIN, SPEAKER, columns, cut, short_count, warn_all, with_progress,
};
use crate::{Context, Exit, args};

const HEADINGS: [&str; 6] = ["sessions", "prompts", "input", "output", "cache read", "cache write"];
/// On a terminal, each word of a heading has a row.
const NARROW_HEADINGS: [[&str; 6]; 2] = [
    ["", "", "", "", "cache", "cache"],
    ["sessions", "prompts", "input", "output", "read", "write"],
];
const SHORTEST_BAR: usize = 8;
const LONGEST_BAR: usize = 40;

pub fn run(args: &args::Stats, context: &mut Context) -> Result<Exit> {
    let (by, heading) = match args.by {
        args::Grouping::Day => (Grouping::Day, "day"),
        args::Grouping::Project => (Grouping::Project, "project"),
        args::Grouping::Model => (Grouping::Model, "model"),
        args::Grouping::Source => (Grouping::Source, "source"),
    };
    let options = StatsOptions {
        by,
        thread: args.thread.clone(),
        since: args.filters.since.clone(),
        before: args.filters.before.clone(),
        source: Choices::given(&args.filters.source),
        cwd: args.filters.cwd.clone(),
    };
    let stats = with_progress(|progress| context.record.stats(&options, progress))?;
    let is_whole = warn_all(&stats.problems);
    if stats.rows.is_empty() && !context.json {
        return Ok(context.found_nothing("no sessions"));
    }
    let home = context.record.settings().environment().home().ok();
    context.console.page();
    context.report(&stats, |stats, console| print(stats, heading, home.as_deref(), console))?;
    // A total that lacks something must not pass for the whole.
    Ok(Exit::success_if(is_whole))
}

/// A row as it is printed.
struct Line {
    key: String,
    cells: [String; 6],
    bar: Option<u64>,
}

fn print(stats: &Stats, heading: &str, home: Option<&Path>, console: &mut Console) -> Result<()> {
    let width = console.width();
    let line_of = |row: &StatsRow, bar| {
        let [input, output, cache_read, cache_write] = row.tokens.counts();
        let counts = [row.sessions, row.prompts, input, output, cache_read, cache_write];
        let spell =
            |count: u64| if width.is_some() { short_count(count) } else { count.to_string() };
        let key = if width.is_some() { from_home(&row.key, home) } else { row.key.clone() };
        Line { key, cells: counts.map(spell), bar }
    };
    let headings = if width.is_some() { &NARROW_HEADINGS[..] } else { &[HEADINGS] };
    let mut lines = Vec::from_iter(headings.iter().map(|it| Line {
        key: String::new(),
        cells: it.map(Into::into),
        bar: None,
    }));
    lines[headings.len() - 1].key = heading.to_owned();
    lines.extend(stats.rows.iter().map(|row| line_of(row, Some(row.tokens.output))));
    lines.push(line_of(&stats.total, None));

    let widths: [usize; 6] =
        std::array::from_fn(|at| 2 + lines.iter().map(|it| it.cells[at].len()).max().unwrap_or(0));
    let room = width.map(|width| width.saturating_sub(widths.iter().sum::<usize>() + 2));
    let longest_key = lines.iter().map(|line| columns(&line.key)).max().unwrap_or(0);
    let key_width =
        room.map_or(longest_key, |room| longest_key.min(room.saturating_sub(SHORTEST_BAR).max(10)));
    let bar_width = room.map_or(0, |room| room.saturating_sub(key_width).min(LONGEST_BAR));
    let most = stats.rows.iter().map(|row| row.tokens.output).max().unwrap_or(0).max(1);
    for (number, line) in lines.iter().enumerate() {
        let key = if heading == "project" {
            end_of(&line.key, key_width)
        } else {
            cut(&line.key, key_width)
        };
        let mut text = format!("{key}{}", " ".repeat(key_width.saturating_sub(columns(&key))));
        text.extend(line.cells.iter().zip(widths).map(|(cell, width)| format!("{cell:>width$}")));
        let style = match line.bar {
            Some(_) => PLAIN,
            None if number < headings.len() => DIM,
            None => HEADING,
        };
        let bar = bar(line.bar.unwrap_or(0) as f64 / most as f64 * bar_width as f64);
        console.fitted(&[(style, &text), (SPEAKER, &bar)])?;
    }
    Ok(())
}

/// A bar of `length` columns, to the next eighth, with a gap before it.
fn bar(length: f64) -> String {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    match (length * 8.0).ceil() as usize {
        0 => String::new(),
        eighths => format!("  {}{}", "█".repeat(eighths / 8), EIGHTHS[eighths % 8]),
    }
}
