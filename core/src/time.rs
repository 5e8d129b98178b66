//! Reading the times that turns carry and that people type.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime, civil};

use crate::{Result, error};

/// The instant of a turn's `ts`, which sources give verbatim. One with no offset counts as UTC.
pub fn instant(ts: &str) -> Option<Timestamp> {
    ts.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(ts.parse().ok()?).ok())
}

/// A time as typed for `--since` or `--before`: an age such as `7d`, or an ISO 8601 date or time,
/// which is local unless it has an offset. `2026-06` and `last month` mean when those began.
pub fn moment(text: &str, now: &ZonedDateTime) -> Result<Timestamp> {
    let text = text.trim();
    let local = || {
        let time = first_day_of(&text.to_ascii_lowercase(), now.date()).map(civil::DateTime::from);
        match time.or_else(|| text.parse().ok()) {
            Some(time) => time.to_zoned_datetime(now.time_zone().clone()).ok(),
            None => now.checked_sub(text.parse::<Span>().ok()?.abs()).ok(),
        }
    };
    text.parse().ok().or_else(|| Some(local()?.timestamp())).ok_or_else(|| {
        error!(
            InvalidArgument,
            "cannot read {text:?} as a time: use an age (90m, 7d, 2w), a date (2026-03-01, 2026-03) or words such as `last month`"
        )
    })
}

/// When the day, week, month or year began that `name` is. A week begins on Monday.
fn first_day_of(name: &str, today: civil::Date) -> Option<civil::Date> {
    let words = Vec::from_iter(name.split([' ', '-']).filter(|word| !word.is_empty()));
    let (back, period) = match words[..] {
        ["today"] => return Some(today),
        ["yesterday"] => return today.yesterday().ok(),
        [year] if year.len() == 4 => return civil::Date::new(year.parse().ok()?, 1, 1).ok(),
        ["this", period] => (0, period),
        ["last", period] => (1, period),
        [year, month] if year.len() == 4 && name.contains('-') => {
            return civil::Date::new(year.parse().ok()?, month.parse().ok()?, 1).ok();
        }
        _ => return None,
    };
    let (first, span) = match period {
        "week" => {
            (today, Span::new().days(7 * back + i32::from(today.weekday().to_monday_zero_offset())))
        }
        "month" => (today.first_of_month(), Span::new().months(back)),
        "year" => (today.first_of_year(), Span::new().years(back)),
        _ => return None,
    };
    first.checked_sub(span).ok()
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
