//! Shows a value in one short line, for a reader who cannot open it later.
//!
//! The usual line gives only the type of a class. This one gives the fields of the user's own classes too.

use anyhow::Result;

use super::collections::{Item, Sequence};
use super::display::{DisplayTemplate, display};
use super::presentation::Browsing;
use super::types::Type;
use super::value::{Shape, Value};
use crate::support::text::shorten;

/// How many levels of the user's objects show their fields.
const DEPTH: u32 = 2;
/// Where a string is cut, and where one is cut that lies inside an object.
const TEXT: usize = 100;
const INNER_TEXT: usize = 40;
const LINE: usize = 180;
const FIELDS: usize = 8;
/// The most objects that a collection may have for its line to show them.
const OBJECTS: usize = 3;
/// An object with more fields than this leaves out those that are null.
const FIELDS_WITH_NULLS: usize = 3;
const EXCEPTION: &str = "System.Exception";

pub fn summary(value: &Value) -> String {
    let line = line(value, DEPTH);
    let is_exception = value.ty().is_ok_and(|ty| ty.derives_from(EXCEPTION));
    // An exception that was given no message is known by its type.
    let without_message = line.strip_suffix(": null").filter(|_| is_exception);
    shorten(without_message.unwrap_or(&line), LINE)
}

fn line(value: &Value, depth: u32) -> String {
    let limit = if depth == DEPTH { TEXT } else { INNER_TEXT };
    match own_line(value, depth) {
        Ok(Some(line)) => line,
        // The usual line also says why a value cannot be read.
        Ok(None) | Err(_) => display(value, limit),
    }
}

/// The line of an object of the user's, or of a short list of them. Any other value has none of its own.
fn own_line(value: &Value, depth: u32) -> Result<Option<String>> {
    let ty = match value.shape()? {
        Shape::Object(ty) => ty,
        Shape::Array => value.ty()?,
        _ => return Ok(None),
    };
    if depth == 0 {
        return Ok(ty
            .is_users_own()
            .then(|| format!("{{{}}}", ty.short_name())));
    }
    if let Some(items) = Sequence::readable(value) {
        return objects_line(&items, depth);
    }
    let has_own_line = DisplayTemplate::of(&ty).is_some() || ty.derives_from(EXCEPTION);
    if !ty.is_users_own() || has_own_line {
        return Ok(None);
    }
    Ok(Some(format!(
        "{} {}",
        ty.short_name(),
        fields_line(value, &ty, depth)
    )))
}

fn objects_line(items: &Sequence, depth: u32) -> Result<Option<String>> {
    if !(1..=OBJECTS).contains(&items.len) || !items.is_quick_to_read() {
        return Ok(None);
    }
    let mut lines = Vec::new();
    for item in items.items_from(0) {
        match item? {
            Item::One(object) if matches!(object.shape()?, Shape::Object(ty) if ty.is_users_own()) =>
            {
                lines.push(line(&object, depth - 1));
            }
            Item::One(_) | Item::Pair(..) => return Ok(None),
        }
    }
    Ok(Some(format!(
        "Count = {} [{}]",
        items.len,
        lines.join(", ")
    )))
}

/// An object's fields in braces, with those of its base first. An ellipsis stands for those that are left out.
fn fields_line(object: &Value, ty: &Type, depth: u32) -> String {
    let mut members = ty.instance_members();
    members.retain(|each| each.field.written_name().is_some() && each.browsing != Browsing::Never);
    members.sort_by_cached_key(|member| member.owner.lineage().count());
    let mut shown = Vec::new();
    for member in &members {
        let field = object.instance_field(&member.owner, &member.field);
        let is_left_out = members.len() > FIELDS_WITH_NULLS && matches!(field.is_null(), Ok(true));
        if !is_left_out && shown.len() < FIELDS {
            shown.push(format!("{} = {}", member.label, line(&field, depth - 1)));
        }
    }
    if shown.len() < members.len() {
        shown.push("…".to_owned());
    }
    if shown.is_empty() {
        return "{ }".to_owned();
    }
    format!("{{ {} }}", shown.join(", "))
}
