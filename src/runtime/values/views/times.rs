//! Dates, times and GUIDs.

use std::cmp::Ordering;

use anyhow::{Context, Result};
use chrono::{NaiveDate, TimeDelta};

use super::view::{Part, View};
use crate::metadata::ecma::guid_value;
use crate::runtime::values::value::Value;

const TICKS_PER_SECOND: i128 = 10_000_000;
const TICKS_PER_MINUTE: i128 = 60 * TICKS_PER_SECOND;
const TICKS_PER_HOUR: i128 = 60 * TICKS_PER_MINUTE;
const TICKS_PER_DAY: i128 = 24 * TICKS_PER_HOUR;
/// A `DateTime` keeps its ticks in the bits below this one, and its kind in the rest.
const KIND_SHIFT: u32 = 62;
const TICKS_MASK: i128 = (1 << KIND_SHIFT) - 1;
const KIND_UTC: i128 = 1;

pub fn view(value: &Value, name: &str, _limit: usize) -> Result<Option<View>> {
    if name == "System.Diagnostics.Stopwatch" {
        return stopwatch(value).map(Some);
    }
    Ok(text(value, name)?.map(View::leaf))
}

/// The text of a date, a time or a GUID, by the name of its type. Dates are in ISO 8601.
/// Gives `None` for any other type.
pub fn text(value: &Value, name: &str) -> Result<Option<String>> {
    let number = |field| value.integer_at(field);
    Ok(Some(match name {
        "System.DateTime" => {
            let data = number("_dateData")?;
            let zone = if data >> KIND_SHIFT == KIND_UTC {
                "Z"
            } else {
                ""
            };
            date_time_text(data & TICKS_MASK)? + zone
        }
        "System.DateTimeOffset" => {
            let minutes = number("_offsetMinutes")?;
            let utc = date_time_ticks(&value.own_field("_dateTime")?)?;
            date_time_text(utc + minutes * TICKS_PER_MINUTE)? + &offset_text(minutes)
        }
        "System.DateOnly" => date_text(number("_dayNumber")?)?,
        "System.TimeOnly" => time_text(number("_ticks")?),
        "System.TimeSpan" => time_span_text(number("_ticks")?),
        "System.Guid" => {
            let digits = format!("{:032x}", guid(value)?);
            let groups = [0..8, 8..12, 12..16, 16..20, 20..32];
            groups.map(|group| &digits[group]).join("-")
        }
        _ => return Ok(None),
    }))
}

/// Compares two dates, times or GUIDs by their fields. Gives `None` for other types, and for two that differ.
pub fn order_of_times(left: &Value, right: &Value) -> Result<Option<Ordering>> {
    let ty = left.ty()?;
    if ty != right.ty()? {
        return Ok(None);
    }
    let key: fn(&Value) -> Result<i128> = match ty.generic_name.as_str() {
        "System.Guid" => return Ok(Some(guid(left)?.cmp(&guid(right)?))),
        "System.DateTime" => date_time_ticks,
        "System.DateTimeOffset" => |value| date_time_ticks(&value.own_field("_dateTime")?),
        "System.TimeSpan" | "System.TimeOnly" => |value| value.own_field("_ticks")?.integer(),
        "System.DateOnly" => |value| value.own_field("_dayNumber")?.integer(),
        _ => return Ok(None),
    };
    Ok(Some(key(left)?.cmp(&key(right)?)))
}

fn date_time_ticks(date_time: &Value) -> Result<i128> {
    Ok(date_time.own_field("_dateData")?.integer()? & TICKS_MASK)
}

fn guid(value: &Value) -> Result<u128> {
    value.byte_array().map(guid_value)
}

/// A `Stopwatch`. How long one has been running only the program's clock could say.
fn stopwatch(watch: &Value) -> Result<View> {
    let is_running = watch.integer_at("_isRunning")? != 0;
    let view = View::record([("IsRunning", is_running.into())]);
    if is_running {
        return Ok(view);
    }
    let mut ticks = watch.integer_at("_elapsed")? * TICKS_PER_SECOND;
    if ticks != 0 {
        let ty = watch.ty()?;
        let field = ty
            .static_field("Frequency")
            .context("it has no frequency")?;
        // A class that is not initialised has no frequency yet.
        let Ok(frequency @ 1..) = ty.static_value(field).integer() else {
            return Ok(view);
        };
        ticks /= frequency;
    }
    Ok(view.showing(
        "Elapsed",
        Part::text(time_span_text(ticks), "System.TimeSpan"),
    ))
}

/// The date that lies this many days after the first day of the year 1.
fn date_text(days: i128) -> Result<String> {
    let date = || {
        let elapsed = TimeDelta::try_days(days.try_into().ok()?)?;
        NaiveDate::from_ymd_opt(1, 1, 1)?.checked_add_signed(elapsed)
    };
    Ok(date().context("the date is out of range")?.to_string())
}

/// The time of day, with a fraction only if there is one. Whole days are left out.
fn time_text(ticks: i128) -> String {
    let hours = ticks % TICKS_PER_DAY / TICKS_PER_HOUR;
    let minutes = ticks % TICKS_PER_HOUR / TICKS_PER_MINUTE;
    let seconds = ticks % TICKS_PER_MINUTE / TICKS_PER_SECOND;
    match ticks % TICKS_PER_SECOND {
        0 => format!("{hours:02}:{minutes:02}:{seconds:02}"),
        fraction => format!("{hours:02}:{minutes:02}:{seconds:02}.{fraction:07}"),
    }
}

fn date_time_text(ticks: i128) -> Result<String> {
    let date = date_text(ticks / TICKS_PER_DAY)?;
    Ok(format!("{date}T{}", time_text(ticks)))
}

fn time_span_text(ticks: i128) -> String {
    let sign = if ticks < 0 { "-" } else { "" };
    let time = time_text(ticks.abs());
    match ticks.abs() / TICKS_PER_DAY {
        0 => format!("{sign}{time}"),
        days => format!("{sign}{days}.{time}"),
    }
}

/// An offset from UTC, such as `+05:30`.
fn offset_text(minutes: i128) -> String {
    let sign = if minutes < 0 { '-' } else { '+' };
    format!("{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_times_are_written_as_dotnet_writes_them() {
        let ticks = 638_397_614_450_000_060;
        assert_eq!(
            date_time_text(ticks).unwrap(),
            "2024-01-02T03:04:05.0000060"
        );
        assert_eq!(
            time_span_text(-TICKS_PER_DAY - TICKS_PER_MINUTE),
            "-1.00:01:00"
        );
        assert_eq!(time_span_text(TICKS_PER_SECOND), "00:00:01");
        assert_eq!(offset_text(-330), "-05:30");
    }
}
