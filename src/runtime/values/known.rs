//! The framework's types whose fields say little until they are put together, such as dates and GUIDs.

use std::cmp::Ordering;

use anyhow::{Context, Result};
use chrono::{NaiveDate, TimeDelta};

use super::linked::chain;
use super::types::Type;
use super::value::{Value, read_units};
use crate::metadata::ecma::{Primitive, guid_value};

const TICKS_PER_SECOND: i128 = 10_000_000;
const TICKS_PER_MINUTE: i128 = 60 * TICKS_PER_SECOND;
const TICKS_PER_HOUR: i128 = 60 * TICKS_PER_MINUTE;
const TICKS_PER_DAY: i128 = 24 * TICKS_PER_HOUR;
/// A `DateTime` keeps its ticks in the bits below this one, and its kind in the rest.
const KIND_SHIFT: u32 = 62;
const TICKS_MASK: i128 = (1 << KIND_SHIFT) - 1;
const KIND_UTC: i128 = 1;
const URI_LIMIT: usize = 2000;

/// The text of a date, a time, a GUID or the like, where `ty` is the value's exact type. Dates are in ISO 8601.
/// Gives `None` for any other type.
pub fn plain_text(value: &Value, ty: &Type) -> Result<Option<String>> {
    let number = |name| value.field_in(ty, name)?.integer();
    Ok(Some(match ty.generic_name.as_str() {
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
            let utc = date_time_ticks(&value.field_in(ty, "_dateTime")?)?;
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
        "System.Int128" => i128::from_le_bytes(value.byte_array()?).to_string(),
        "System.UInt128" => u128::from_le_bytes(value.byte_array()?).to_string(),
        "System.Version" => {
            let mut parts = Vec::new();
            for name in ["_Major", "_Minor", "_Build", "_Revision"] {
                // A part that was not given is negative.
                let part = number(name)?;
                if part >= 0 {
                    parts.push(part.to_string());
                }
            }
            parts.join(".")
        }
        "System.Uri" => {
            let text = value.field_in(ty, "_string")?.text(URI_LIMIT)?;
            text.unwrap_or_default()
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

/// The start of a text, with the length of the whole.
pub struct TextStart {
    pub units: Vec<u16>,
    pub len: usize,
}

/// The first `limit` UTF-16 units of a `StringBuilder` or of a span of `char`. Gives `None` for any other type.
pub fn characters(value: &Value, ty: &Type, limit: usize) -> Result<Option<TextStart>> {
    match ty.generic_name.as_str() {
        "System.Text.StringBuilder" => string_builder(value, limit).map(Some),
        "System.Span`1" | "System.ReadOnlySpan`1" if is_of_char(ty) => {
            let first = value.field_in(ty, "_reference")?;
            let len = value.field_in(ty, "_length")?.as_count()?;
            let units = units_from(&first, len.min(limit))?;
            Ok(Some(TextStart { units, len }))
        }
        _ => Ok(None),
    }
}

fn is_of_char(span: &Type) -> bool {
    let element = span.arguments().pop();
    element.is_some_and(|element| element.primitive == Some(Primitive::Char))
}

/// Reads a `StringBuilder`, which is itself the last of a chain of chunks.
fn string_builder(builder: &Value, limit: usize) -> Result<TextStart> {
    let chunks = chain(builder.clone(), "m_ChunkPrevious").collect::<Result<Vec<_>>>()?;
    let mut units = Vec::new();
    for chunk in chunks.iter().rev() {
        let first = chunk.own_field("m_ChunkChars")?.element(0);
        let count = chunk.own_field("m_ChunkLength")?.as_count()?;
        units.extend(units_from(&first, count.min(limit - units.len()))?);
    }
    let before_last = builder.own_field("m_ChunkOffset")?.as_count()?;
    let len = before_last + builder.own_field("m_ChunkLength")?.as_count()?;
    Ok(TextStart { units, len })
}

/// Reads `count` characters from `first` on. If there are none to read, `first` need not exist.
fn units_from(first: &Value, count: usize) -> Result<Vec<u16>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    read_units(first.target(), first.address()?, count)
}

/// The bit of a Task's `m_stateFlags` for each status. Where several are set, the first counts.
const TASK_STATUSES: [(i128, &str); 7] = [
    (0x0020_0000, "Faulted"),
    (0x0040_0000, "Canceled"),
    (0x0100_0000, RAN_TO_COMPLETION),
    (0x0080_0000, "WaitingForChildrenToComplete"),
    (0x0002_0000, "Running"),
    (0x0001_0000, "WaitingToRun"),
    (0x0200_0000, "WaitingForActivation"),
];
pub const RAN_TO_COMPLETION: &str = "RanToCompletion";

/// A Task's `Status`, from its `m_stateFlags`.
pub fn task_status(flags: i128) -> &'static str {
    let found = TASK_STATUSES.iter().find(|(bit, _)| flags & bit != 0);
    found.map_or("Created", |(_, status)| status)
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
