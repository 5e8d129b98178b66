//! Reading the times that turns carry and that people type.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime, civil};

use crate::{Result, error};

/// The instant of a turn's `ts`, which sources give verbatim. One with no offset counts as UTC.
pub fn instant(ts: &str) -> Option<Timestamp> {
    ts.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(ts.parse().ok()?).ok())
}

/// A time as typed for `--since` or `--before`: an age such as `7d`, `today`, `yesterday`, or an
/// ISO 8601 date or time, which is local unless it has an offset.
pub fn moment(text: &str, now: &ZonedDateTime) -> Result<Timestamp> {
    let text = text.trim();
    let local = || match text {
        "today" => now.start_of_day().ok(),
        "yesterday" => now.yesterday().ok()?.start_of_day().ok(),
        _ => match text.parse::<civil::DateTime>() {
            Ok(time) => time.to_zoned_datetime(now.time_zone().clone()).ok(),
            Err(_) => now.checked_sub(text.parse::<Span>().ok()?.abs()).ok(),
        },
    };
    text.parse().ok().or_else(|| Some(local()?.timestamp())).ok_or_else(|| {
        error!(
            InvalidArgument,
            "cannot read {text:?} as a time: use an age (90m, 7d, 2w) or a date (2026-03-01)"
        )
    })
}

/// `instant` to the second in UTC, with `fraction`'s digits after the point.
pub(crate) fn utc_with_fraction(instant: Timestamp, fraction: &str) -> String {
    let point = if fraction.is_empty() { "" } else { "." };
    format!("{}{point}{fraction}Z", instant.strftime("%Y-%m-%dT%H:%M:%S"))
}

/// An RFC 3339 time without its fraction, and the fraction's digits, however many.
pub(crate) fn split_fraction(time: &str) -> (String, &str) {
    let (whole, rest) = time.split_once('.').unwrap_or((time, ""));
    let offset = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    (format!("{whole}{offset}"), &rest[..rest.len() - offset.len()])
}
