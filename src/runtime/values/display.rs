//! A value in one line.

use anyhow::{Context, Result};

use super::{Sequence, Shape, Type, Value, known};
use crate::metadata::symbols::literal;
use crate::support::text::shorten;

/// How many levels of an object show in its line. This is also what ends cycles.
const DEPTH: u32 = 2;
const PREVIEWED_FIELDS: usize = 8;
const INNER_TEXT: usize = 60;
/// A longer tuple keeps the others in its field `Rest`.
const TUPLE_ITEMS: usize = 7;

/// Strings are cut at `limit` characters. What cannot be read says why, in angle brackets.
pub fn display(value: &Value, limit: usize) -> String {
    line(value, limit, DEPTH)
}

fn line(value: &Value, limit: usize, depth: u32) -> String {
    try_line(value, limit, depth).unwrap_or_else(|cause| format!("<{cause}>"))
}

fn try_line(value: &Value, limit: usize, depth: u32) -> Result<String> {
    Ok(match value.shape()? {
        Shape::Null => "null".to_owned(),
        Shape::Scalar(scalar) => scalar.literal(),
        Shape::Enum(ty, number) => ty.enum_text(number, " | "),
        Shape::Pointer(address) => format!("{address:#x}"),
        Shape::String => quoted(&value.units(0, limit)?, value.len()?),
        Shape::Array => {
            let (name, lengths) = (value.ty()?.element()?.short_name(), value.lengths()?);
            let (element, ranks) = name.split_at(name.trim_end_matches(['[', ',', ']']).len());
            format!(
                "{element}[{}]{ranks}",
                lengths
                    .iter()
                    .map(u32::to_string)
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        Shape::Object(ty) => shorten(&object(value, &ty, limit, depth)?, limit + 200),
    })
}

pub fn quoted(units: &[u16], len: usize) -> String {
    let text = literal::quote(&String::from_utf16_lossy(units), '"');
    if units.len() < len {
        format!("{text}… ({len} characters)")
    } else {
        text
    }
}

fn object(value: &Value, ty: &Type, limit: usize, depth: u32) -> Result<String> {
    let inner = |part: &Value| line(part, INNER_TEXT, depth - 1);
    let name = ty.generic_name.as_str();
    if ty.nullable_argument().is_some() {
        let is_set = value.field("hasValue")?.integer()? != 0;
        return Ok(if is_set {
            line(&value.field("value")?, limit, depth)
        } else {
            "null".to_owned()
        });
    }
    if let Some(text) = known::plain_text(value, ty)? {
        return Ok(text);
    }
    if let Some((units, len)) = known::characters(value, ty, limit)? {
        return Ok(quoted(&units, len));
    }
    if depth > 0
        && let Some(text) = template_of(ty).and_then(|template| fill(&template, value, depth).ok())
    {
        return Ok(text);
    }
    if let Some(sequence) = Sequence::of(value)? {
        return Ok(format!("Count = {}", sequence.len));
    }
    if depth == 0 {
        return Ok(format!("{{{}}}", ty.short_name()));
    }
    if name.starts_with("System.ValueTuple`") || name.starts_with("System.Tuple`") {
        return Ok(format!(
            "({})",
            tuple_items(value)?
                .iter()
                .map(inner)
                .collect::<Vec<_>>()
                .join(", ")
        ));
    }
    if name == "System.Collections.Generic.KeyValuePair`2" {
        return Ok(format!(
            "[{}, {}]",
            inner(&value.field("key")?),
            inner(&value.field("value")?)
        ));
    }
    if ty.derives_from("System.Threading.Tasks.Task") {
        let status = known::task_status(value.field("m_stateFlags")?.integer()?);
        let result = value
            .field("m_result")
            .ok()
            .filter(|result| status == "RanToCompletion" && !is_void_result(result));
        return Ok(format!(
            "Status = {status}{}",
            result
                .map(|result| format!(", Result = {}", inner(&result)))
                .unwrap_or_default()
        ));
    }
    if ty.derives_from("System.Exception") {
        return Ok(format!(
            "{}: {}",
            ty.short_name(),
            line(&value.field("_message")?, limit, 0)
        ));
    }
    if !is_data(ty) {
        return Ok(format!("{{{}}}", ty.name()));
    }
    // As a record prints itself: the base's members first.
    let mut fields = Vec::new();
    for owner in ty.lineage().collect::<Vec<_>>().iter().rev() {
        fields.extend(
            owner
                .fields()
                .iter()
                .filter(|field| !field.is_static)
                .filter_map(|field| field.written_name().map(str::to_owned)),
        );
    }
    let shown = fields
        .iter()
        .take(PREVIEWED_FIELDS)
        .map(|name| Ok(format!("{name} = {}", inner(&value.field(name)?))));
    let more = (fields.len() > PREVIEWED_FIELDS).then(|| Ok("…".to_owned()));
    let members = shown.chain(more).collect::<Result<Vec<_>>>()?.join(", ");
    let prefix = if name.starts_with('<') {
        String::new()
    } else {
        ty.short_name() + " "
    };
    Ok(format!("{prefix}{{ {members} }}").replace("{  }", "{ }"))
}

fn is_void_result(result: &Value) -> bool {
    result
        .ty()
        .is_ok_and(|ty| ty.generic_name.ends_with("VoidTaskResult"))
}

/// Structs, records and anonymous types: their fields are what they are.
fn is_data(ty: &Type) -> bool {
    let is_record = || {
        let definition = ty.definition.as_ref()?;
        let methods = definition.assembly.tables.list(definition.id).ok()?;
        Some(methods.into_iter().any(|method| {
            definition
                .assembly
                .method_name(method)
                .is_ok_and(|name| name == "<Clone>$")
        }))
    };
    ty.is_value_type()
        || ty.generic_name.starts_with("<>f__AnonymousType")
        || is_record() == Some(true)
}

pub(super) fn tuple_items(tuple: &Value) -> Result<Vec<Value>> {
    let mut items: Vec<_> = tuple.fields()?.into_iter().map(|(_, item)| item).collect();
    if let Some(rest) = items.get(TUPLE_ITEMS).cloned() {
        items.splice(TUPLE_ITEMS.., tuple_items(&rest)?);
    }
    Ok(items)
}

/// The `DebuggerDisplay` string of a type or of its nearest base. The framework's own are passed
/// over, since they call code to say what is read from fields here.
pub fn template_of(ty: &Type) -> Option<String> {
    ty.lineage().find_map(|each| {
        let definition = each
            .definition
            .as_ref()
            .filter(|definition| !definition.module.is_framework())?;
        let found = definition.assembly.find_attribute(
            definition.id.token(),
            "System.Diagnostics",
            "DebuggerDisplayAttribute",
        );
        Some(
            definition
                .assembly
                .arguments(found.ok()??)
                .ok()?
                .fixed
                .first()?
                .as_str()?
                .to_owned(),
        )
    })
}

/// Fails unless every hole names only fields and auto-properties.
fn fill(template: &str, value: &Value, depth: u32) -> Result<String> {
    let (mut text, mut rest) = (String::new(), template);
    while let Some(at) = rest.find(['{', '\\']) {
        text.push_str(&rest[..at]);
        if let Some(escaped) = rest[at..].strip_prefix('\\') {
            let len = escaped.chars().next().map_or(0, char::len_utf8);
            text.push_str(&escaped[..len]);
            rest = &escaped[len..];
            continue;
        }
        let (hole, after) = rest[at + 1..]
            .split_once('}')
            .context("a brace is not closed")?;
        let (path, format) = hole.split_once(',').unwrap_or((hole, ""));
        let part = value.path(path.trim().trim_start_matches("this."))?;
        text.push_str(&match part.shape()? {
            Shape::String if format.trim() == "nq" => part.text(INNER_TEXT)?.unwrap_or_default(),
            _ => line(&part, INNER_TEXT, depth - 1),
        });
        rest = after;
    }
    Ok(text + rest)
}

impl Type {
    /// An enum's member, its flags joined by `separator`, or the bare number.
    pub fn enum_text(&self, number: i128, separator: &str) -> String {
        let members = self
            .definition
            .as_ref()
            .and_then(|of| of.assembly.enum_members(of.id, number).ok()?);
        members.map_or_else(|| number.to_string(), |members| members.join(separator))
    }
}
