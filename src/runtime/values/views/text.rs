//! The types that hold a text, and regular expressions with their matches.

use anyhow::{Context, Result};

use super::view::{Listing, Part, Piece, View, word, word_at};
use crate::metadata::ecma::Primitive;
use crate::metadata::symbols::literal;
use crate::runtime::values::collections::{Sequence, Stretch, Stretches};
use crate::runtime::values::linked::{chain, chain_len};
use crate::runtime::values::value::{Shape, Value, read_units};

/// The most groups of a match that are listed.
const MAX_GROUPS: usize = 100;
/// Where a group's text is cut.
const GROUP_LIMIT: usize = 200;

pub fn view(value: &Value, name: &str, limit: usize) -> Result<Option<View>> {
    Ok(Some(match name {
        "System.Text.StringBuilder" => string_builder(value, limit)?,
        "System.Span`1" | "System.ReadOnlySpan`1" if is_of_char(value)? => {
            let len = value.count_at("_length")?;
            let units = units_from(&value.path("_reference")?, len.min(limit))?;
            with_items(quoted(units, len), value)?
        }
        "System.Memory`1" | "System.ReadOnlyMemory`1" if is_of_char(value)? => {
            with_items(of_stretch(&Stretch::of_memory(value)?, limit)?, value)?
        }
        "System.Buffers.ReadOnlySequence`1" if is_of_char(value)? => {
            let stretches = Stretches::of(value)?;
            let mut units = Vec::new();
            for stretch in stretches.iter() {
                if units.len() == limit {
                    break;
                }
                units.extend(stretch?.units(limit - units.len())?);
            }
            with_items(quoted(units, stretches.len), value)?
        }
        "Microsoft.Extensions.Primitives.StringSegment" if !value.path("Buffer")?.is_null()? => {
            of_stretch(&substring(value, "Buffer", "Offset")?, limit)?
        }
        "Microsoft.Extensions.Primitives.StringValues" => {
            let only = value.path("_values")?;
            if !matches!(only.shape()?, Shape::String) {
                return Ok(None);
            }
            with_items(quoted(only.units(0, limit)?, only.len()?), value)?
        }
        "System.Text.Rune" => {
            let code = u32::try_from(value.integer_at("_value")?)?;
            let character = char::from_u32(code).context("it is no character")?;
            let quoted = literal::quote(&character.to_string(), '\'');
            View::leaf(format!("{quoted} (U+{code:04X})"))
        }
        "System.Uri" => View::leaf(word_at(value, "_string")?),
        "System.Text.RegularExpressions.Regex" => View::like(value.path("pattern")?)
            .with_paths(value, &[("Pattern", "pattern"), ("Options", "roptions")])?,
        "System.Text.RegularExpressions.Match" => with_groups(group(value, limit)?, value)?,
        "System.Text.RegularExpressions.Group" => group(value, limit)?,
        "System.Text.RegularExpressions.Capture" => capture(value, limit)?,
        _ => return Ok(None),
    }))
}

fn quoted(units: Vec<u16>, len: usize) -> View {
    View::default().and(Piece::Quoted { units, len })
}

fn of_stretch(stretch: &Stretch, limit: usize) -> Result<View> {
    Ok(quoted(stretch.units(limit)?, stretch.len))
}

/// The part of a string that an object names by a start and a `Length`.
fn substring(holder: &Value, string: &str, start: &str) -> Result<Stretch> {
    let start = holder.count_at(start)?;
    Stretch::new(holder.path(string)?, start, holder.count_at("Length")?)
}

fn with_items(view: View, collection: &Value) -> Result<View> {
    let items = Sequence::of(collection)?.context("it is no known collection")?;
    Ok(view.with_listing(Listing::Items(items)))
}

fn is_of_char(collection: &Value) -> Result<bool> {
    let element = collection.ty()?.arguments().pop();
    Ok(element.is_some_and(|element| element.primitive == Some(Primitive::Char)))
}

/// Reads a `StringBuilder`, which is itself the last of a chain of chunks.
fn string_builder(builder: &Value, limit: usize) -> Result<View> {
    let mut units = Vec::new();
    if limit > 0 {
        let count = chain_len(builder, "m_ChunkPrevious")?;
        let chunks = chain(builder.clone(), "m_ChunkPrevious").take(count);
        for chunk in chunks.collect::<Result<Vec<_>>>()?.iter().rev() {
            let count = chunk.count_at("m_ChunkLength")?.min(limit - units.len());
            units.extend(chunk.own_field("m_ChunkChars")?.units(0, count)?);
            if units.len() == limit {
                break;
            }
        }
    }
    let len = builder.count_at("m_ChunkOffset")? + builder.count_at("m_ChunkLength")?;
    Ok(quoted(units, len))
}

/// Reads `count` characters from `first` on. If there are none to read, `first` need not exist.
fn units_from(first: &Value, count: usize) -> Result<Vec<u16>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    read_units(first.target(), first.address()?, count)
}

fn capture(capture: &Value, limit: usize) -> Result<View> {
    of_stretch(&substring(capture, "Text", "Index")?, limit)?
        .with_paths(capture, &[("Index", "Index"), ("Length", "Length")])
}

fn group(group: &Value, limit: usize) -> Result<View> {
    if group.integer_at("_capcount")? == 0 {
        return Ok(View::record([("Success", false.into())]));
    }
    Ok(capture(group, limit)?.with("Success", true))
}

/// Adds the last capture of each group. A match keeps a start and a length for each capture.
fn with_groups(mut view: View, matched: &Value) -> Result<View> {
    if matched.integer_at("_capcount")? == 0 {
        return Ok(view);
    }
    let counts = matched.path("_matchcount")?;
    let names = matched.path("_regex.capslist")?;
    for number in 1..counts.len()?.min(MAX_GROUPS) {
        let name = if names.is_null()? {
            number.to_string()
        } else {
            literal::quote(&word(&names.element(number))?, '"')
        };
        let text = match counts.element(number).as_count()?.checked_sub(1) {
            Some(last) => captured_text(matched, number, last)?,
            None => "Success = false".to_owned(),
        };
        view = view.with(&format!("Groups[{name}]"), Part::text(text, "Group"));
    }
    Ok(view)
}

fn captured_text(matched: &Value, group: usize, capture: usize) -> Result<String> {
    let captures = matched.path("_matches")?.element(group);
    let start = captures.element(2 * capture).as_count()?;
    let len = captures.element(2 * capture + 1).as_count()?;
    let units = Stretch::new(matched.path("Text")?, start, len)?.units(GROUP_LIMIT)?;
    let cut = if units.len() < len { "…" } else { "" };
    Ok(literal::quote(&String::from_utf16_lossy(&units), '"') + cut)
}
