//! The types that are understood from a few of their fields.

use anyhow::{Context, Result};

use super::view::{Listing, Part, Piece, View, items_at, word_at};
use crate::runtime::values::collections::Sequence;
use crate::runtime::values::value::Value;

/// The bits of a `WeakReference`'s handle that are flags.
const HANDLE_TAGS: u64 = 3;
/// The flag of a weak reference whose handle leads to COM's bookkeeping, and not to the target.
const COM_AWARE: u64 = 2;

pub fn view(value: &Value, name: &str, _limit: usize) -> Result<Option<View>> {
    let record = |members| View::of_paths(value, members);
    Ok(Some(match name {
        "System.Collections.Generic.KeyValuePair`2" => View::text("[")
            .and(Piece::Part(value.path("key")?.into()))
            .and_text(", ")
            .and(Piece::Part(value.path("value")?.into()))
            .and_text("]")
            .with_paths(value, &[("Key", "key"), ("Value", "value")])?,
        "System.Version" => version(value)?,
        "System.WeakReference" | "System.WeakReference`1" => return weak_reference(value),
        "System.Globalization.CultureInfo" => match word_at(value, "_name")?.as_str() {
            "" => View::text("Invariant culture"),
            name => View::text(name),
        },
        "System.IO.FileSystemInfo" => View::like(value.path("FullPath")?).with_paths(
            value,
            &[("FullName", "FullPath"), ("OriginalPath", "OriginalPath")],
        )?,
        // A subclass may keep its bytes elsewhere.
        "System.IO.MemoryStream" if value.ty()?.generic_name == name => memory_stream(value)?,

        "System.Security.Claims.Claim" => record(&[("Type", "_type"), ("Value", "_value")])?
            .with_paths(value, &[("ValueType", "_valueType"), ("Issuer", "_issuer")])?,
        "System.Security.Claims.ClaimsIdentity" if value.path("_externalClaims")?.is_null()? => {
            record(&[("AuthenticationType", "_authenticationType")])?
                .showing_items(items_at(value, "_instanceClaims")?)
        }
        "System.Security.Claims.ClaimsPrincipal" => principal(value)?,

        "System.Linq.Grouping`2" => record(&[("Key", "_key")])?.showing_items(items_at(value, "")?),
        "System.Linq.Enumerable+Iterator`1" => query(value)?,
        _ => return Ok(None),
    }))
}

fn version(version: &Value) -> Result<View> {
    let mut parts = Vec::new();
    for name in ["_Major", "_Minor", "_Build", "_Revision"] {
        // A part that was not given is negative.
        let part = version.integer_at(name)?;
        if part >= 0 {
            parts.push(part.to_string());
        }
    }
    Ok(View::leaf(parts.join(".")))
}

fn weak_reference(reference: &Value) -> Result<Option<View>> {
    let tagged = reference.integer_at("_taggedHandle")? as u64;
    if tagged & COM_AWARE != 0 {
        return Ok(None);
    }
    let handle = tagged & !HANDLE_TAGS;
    let process = reference.target().process.clone();
    if handle == 0 || process.read_pointer(handle)? == 0 {
        return Ok(Some(View::record([("IsAlive", false.into())])));
    }
    // The handle is looked up again after the program has run, which may have freed it.
    let holder = reference.clone();
    let target = Value::new(reference.target(), move || {
        let handle = holder.integer_at("_taggedHandle")? as u64 & !HANDLE_TAGS;
        let target = process.reference_at(handle)?;
        target.context("it has been collected")
    });
    Ok(Some(View::record([("Target", target.into())])))
}

fn memory_stream(stream: &Value) -> Result<View> {
    let origin = stream.count_at("_origin")?;
    let len = stream.count_at("_length")?.saturating_sub(origin);
    let position = stream.count_at("_position")?.saturating_sub(origin);
    let bytes = Sequence::slice(stream.path("_buffer")?, origin, len)?;
    let numbers = [("Length", len), ("Position", position)];
    let view = View::record(numbers.map(|(name, number)| (name, Part::text(number, "long"))));
    Ok(view.with_listing(Listing::Items(bytes)))
}

/// A `ClaimsPrincipal`. Nearly all have one identity, and are shown as that.
fn principal(principal: &Value) -> Result<View> {
    let identities = items_at(principal, "_identities")?;
    if identities.len == 1
        && let Some(identity) = identities.items_from(0).next()
    {
        let identity = identity?.into_value();
        return Ok(View::record([("Identity", identity.into())]));
    }
    Ok(View::default().showing_items(identities))
}

/// A LINQ query, whose items only running it would give.
fn query(query: &Value) -> Result<View> {
    let view = View::text("Deferred query").showing("Source", query.path("_source")?);
    let steps = [
        ("Predicate", "_predicate"),
        ("Selector", "_selector"),
        ("KeySelector", "_keySelector"),
    ];
    Ok(steps
        .into_iter()
        .fold(view, |view, (name, field)| match query.path(field) {
            Ok(step) => view.with(name, step),
            Err(_) => view,
        }))
}
