//! The framework's types whose fields say little until they are put together.

use anyhow::{Context, Result};
use chrono::{NaiveDate, TimeDelta};

use super::collections::chain;
use super::value::read_units;
use super::{Type, Value};
use crate::metadata::ecma::guid_value;

const TICKS_PER_SECOND: i128 = 10_000_000;
const TICKS_PER_DAY: i128 = 86_400 * TICKS_PER_SECOND;
const TICKS_MASK: i128 = (1 << 62) - 1;

/// The text of a date, a time, a GUID or the like. Dates are in ISO 8601.
pub fn plain_text(value: &Value, ty: &Type) -> Result<Option<String>> {
    let number = |path| value.path(path)?.integer();
    Ok(Some(
        match ty.generic_name.strip_prefix("System.").unwrap_or_default() {
            "DateTime" => {
                let data = number("_dateData")?;
                date_time(data & TICKS_MASK)? + if data >> 62 == 1 { "Z" } else { "" }
            }
            "DateTimeOffset" => {
                let minutes = number("_offsetMinutes")?;
                let local = date_time(
                    (number("_dateTime._dateData")? & TICKS_MASK) + minutes * 60 * TICKS_PER_SECOND,
                )?;
                format!(
                    "{local}{}{:02}:{:02}",
                    if minutes < 0 { '-' } else { '+' },
                    minutes.abs() / 60,
                    minutes.abs() % 60
                )
            }
            "DateOnly" => date(number("_dayNumber")?)?,
            "TimeOnly" => time(number("_ticks")?),
            "TimeSpan" => {
                let ticks = number("_ticks")?;
                let days = Some(ticks.abs() / TICKS_PER_DAY)
                    .filter(|&days| days > 0)
                    .map(|days| format!("{days}."));
                format!(
                    "{}{}{}",
                    if ticks < 0 { "-" } else { "" },
                    days.unwrap_or_default(),
                    time(ticks.abs())
                )
            }
            "Guid" => {
                let digits = format!("{:032x}", guid_value(value.byte_array()?));
                [0..8, 8..12, 12..16, 16..20, 20..32]
                    .map(|group| &digits[group])
                    .join("-")
            }
            "Int128" => i128::from_le_bytes(value.byte_array()?).to_string(),
            "UInt128" => u128::from_le_bytes(value.byte_array()?).to_string(),
            "Version" => {
                let parts = ["_Major", "_Minor", "_Build", "_Revision"]
                    .map(number)
                    .into_iter()
                    .collect::<Result<Vec<_>>>()?;
                parts
                    .iter()
                    .filter(|&&part| part >= 0)
                    .map(i128::to_string)
                    .collect::<Vec<_>>()
                    .join(".")
            }
            "Uri" => value.field("_string")?.text(2000)?.unwrap_or_default(),
            _ => return Ok(None),
        },
    ))
}

/// The first `limit` units and the whole length of what stands for a string.
pub fn characters(value: &Value, ty: &Type, limit: usize) -> Result<Option<(Vec<u16>, usize)>> {
    let mut units = Vec::new();
    let mut append = |first: Value, count: usize| -> Result<()> {
        let count = count.min(limit - units.len());
        if count > 0 {
            units.extend(read_units(value.target(), first.address()?, count)?);
        }
        Ok(())
    };
    let len = match ty.generic_name.as_str() {
        "System.Text.StringBuilder" => {
            for chunk in chain(value.clone(), "m_ChunkPrevious")
                .collect::<Result<Vec<_>>>()?
                .iter()
                .rev()
            {
                append(
                    chunk.field("m_ChunkChars")?.element(0),
                    chunk.count("m_ChunkLength")?,
                )?;
            }
            value.count("m_ChunkOffset")? + value.count("m_ChunkLength")?
        }
        "System.Span`1" | "System.ReadOnlySpan`1"
            if ty
                .arguments()
                .first()
                .is_some_and(|of| of.generic_name == "System.Char") =>
        {
            append(value.field("_reference")?, value.count("_length")?)?;
            value.count("_length")?
        }
        _ => return Ok(None),
    };
    Ok(Some((units, len)))
}

/// A Task's `Status`, from its `m_stateFlags`.
pub fn task_status(flags: i128) -> &'static str {
    const BY_PRECEDENCE: [(i128, &str); 7] = [
        (0x0020_0000, "Faulted"),
        (0x0040_0000, "Canceled"),
        (0x0100_0000, "RanToCompletion"),
        (0x0080_0000, "WaitingForChildrenToComplete"),
        (0x0002_0000, "Running"),
        (0x0001_0000, "WaitingToRun"),
        (0x0200_0000, "WaitingForActivation"),
    ];
    BY_PRECEDENCE
        .iter()
        .find(|(bit, _)| flags & bit != 0)
        .map_or("Created", |(_, status)| status)
}

fn date(days: i128) -> Result<String> {
    let later =
        |first: NaiveDate| first.checked_add_signed(TimeDelta::try_days(days.try_into().ok()?)?);
    Ok(NaiveDate::from_ymd_opt(1, 1, 1)
        .and_then(later)
        .context("the date is out of range")?
        .to_string())
}

fn time(ticks: i128) -> String {
    let (seconds, fraction) = (
        ticks % TICKS_PER_DAY / TICKS_PER_SECOND,
        ticks % TICKS_PER_SECOND,
    );
    let whole = format!(
        "{:02}:{:02}:{:02}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60
    );
    if fraction == 0 {
        whole
    } else {
        format!("{whole}.{fraction:07}")
    }
}

fn date_time(ticks: i128) -> Result<String> {
    Ok(format!("{}T{}", date(ticks / TICKS_PER_DAY)?, time(ticks)))
}
