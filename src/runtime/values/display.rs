//! Shows a value in one line.

use anyhow::{Context, Result};

use super::collections::Sequence;
use super::declared_type::DeclaredType;
use super::definition::Definition;
use super::known;
use super::types::Type;
use super::value::{Shape, Value};
use crate::metadata::symbols::literal;
use crate::support::text::shorten;

/// How many levels of an object show in its line. This is also what ends cycles.
const DEPTH: u32 = 2;
const PREVIEWED_FIELDS: usize = 8;
/// Where a string inside an object's line is cut.
const INNER_TEXT: usize = 60;
/// How much longer than a string an object's line may be.
const OBJECT_ALLOWANCE: usize = 200;
/// A tuple with more items than this keeps the others in its field `Rest`.
const TUPLE_ITEMS: usize = 7;

const EXCEPTION: &str = "System.Exception";
const TASK: &str = "System.Threading.Tasks.Task";
const TASK_WITH_RESULT: &str = "System.Threading.Tasks.Task`1";

/// The value's line, with a string cut at `limit` characters. What cannot be read says why, in angle brackets.
pub fn display(value: &Value, limit: usize) -> String {
    line(value, limit, DEPTH)
}

/// A string as a literal. If `units` are only the start of its `len` units, the text says so.
pub fn quoted(units: &[u16], len: usize) -> String {
    let text = literal::quote(&String::from_utf16_lossy(units), '"');
    if units.len() < len {
        format!("{text}… ({len} characters)")
    } else {
        text
    }
}

/// `depth` is how many more levels of an object may show.
fn line(value: &Value, limit: usize, depth: u32) -> String {
    try_line(value, limit, depth).unwrap_or_else(|cause| format!("<{cause}>"))
}

/// The line of a part of an object, where the object itself is shown to `depth`.
fn inner_line(part: &Value, depth: u32) -> String {
    line(part, INNER_TEXT, depth - 1)
}

fn try_line(value: &Value, limit: usize, depth: u32) -> Result<String> {
    Ok(match value.shape()? {
        Shape::Null => "null".to_owned(),
        Shape::Scalar(scalar) => scalar.literal(),
        Shape::Enum(ty, number) => ty.enum_text(number, " | "),
        Shape::Pointer(address) => format!("{address:#x}"),
        Shape::String => quoted(&value.units(0, limit)?, value.len()?),
        Shape::Array => array_line(value)?,
        Shape::Object(ty) => {
            let line = object_line(value, &ty, limit, depth)?;
            shorten(&line, limit + OBJECT_ALLOWANCE)
        }
    })
}

/// An array as it would be created, such as `int[2, 3]` or `int[4][]`.
fn array_line(array: &Value) -> Result<String> {
    let element = array.ty()?.element()?.short_name();
    let innermost = element.trim_end_matches(['[', ',', ']']);
    let inner_ranks = &element[innermost.len()..];
    let lengths: Vec<_> = array.lengths()?.iter().map(u32::to_string).collect();
    Ok(format!("{innermost}[{}]{inner_ranks}", lengths.join(", ")))
}

fn object_line(value: &Value, ty: &Type, limit: usize, depth: u32) -> Result<String> {
    if ty.nullable_argument().is_some() {
        return Ok(match value.nullable_content()? {
            Some(content) => line(&content, limit, depth),
            None => "null".to_owned(),
        });
    }
    if let Some(text) = known::plain_text(value, ty)? {
        return Ok(text);
    }
    if let Some(text) = known::characters(value, ty, limit)? {
        return Ok(quoted(&text.units, text.len));
    }
    if depth > 0
        && let Some(template) = DisplayTemplate::of(ty)
        && let Ok(text) = template.fill(value, depth)
    {
        return Ok(text);
    }
    if let Some(sequence) = Sequence::of(value)? {
        return Ok(format!("Count = {}", sequence.len));
    }
    if depth == 0 {
        return Ok(format!("{{{}}}", ty.short_name()));
    }

    let name = ty.generic_name.as_str();
    if name.starts_with("System.ValueTuple`") || name.starts_with("System.Tuple`") {
        let items = tuple_items(value)?;
        let lines: Vec<_> = items.iter().map(|item| inner_line(item, depth)).collect();
        Ok(format!("({})", lines.join(", ")))
    } else if name == "System.Collections.Generic.KeyValuePair`2" {
        let key = inner_line(&value.own_field("key")?, depth);
        let value = inner_line(&value.own_field("value")?, depth);
        Ok(format!("[{key}, {value}]"))
    } else if ty.derives_from(TASK) {
        task_line(value, depth)
    } else if ty.derives_from(EXCEPTION) {
        let message = line(&value.field_of(EXCEPTION, "_message")?, limit, 0);
        Ok(format!("{}: {message}", ty.short_name()))
    } else if is_plain_data(ty) {
        Ok(record_line(value, ty, depth))
    } else {
        Ok(format!("{{{}}}", ty.name()))
    }
}

fn task_line(task: &Value, depth: u32) -> Result<String> {
    let status = known::task_status(task.field_of(TASK, "m_stateFlags")?.integer()?);
    if status == known::RAN_TO_COMPLETION
        && let Ok(result) = task.field_of(TASK_WITH_RESULT, "m_result")
        && !is_void_result(&result)
    {
        let result = inner_line(&result, depth);
        return Ok(format!("Status = {status}, Result = {result}"));
    }
    Ok(format!("Status = {status}"))
}

/// Whether this is the placeholder that the task of an `async Task` method has for a result.
fn is_void_result(result: &Value) -> bool {
    let ty = result.ty();
    ty.is_ok_and(|ty| ty.generic_name.ends_with("VoidTaskResult"))
}

/// An object's first fields as a record prints them, with those of its base first.
fn record_line(value: &Value, ty: &Type, depth: u32) -> String {
    let lineage: Vec<_> = ty.lineage().collect();
    let mut fields = Vec::new();
    for owner in lineage.iter().rev() {
        for field in owner.instance_fields() {
            if let Some(name) = field.written_name() {
                fields.push((name, owner, field));
            }
        }
    }
    let mut members = Vec::new();
    for (name, owner, field) in fields.iter().take(PREVIEWED_FIELDS) {
        let line = inner_line(&value.instance_field(owner, field), depth);
        members.push(format!("{name} = {line}"));
    }
    if fields.len() > PREVIEWED_FIELDS {
        members.push("…".to_owned());
    }

    let body = format!("{{ {} }}", members.join(", ")).replace("{  }", "{ }");
    let is_anonymous = ty.generic_name.starts_with('<');
    if is_anonymous {
        body
    } else {
        format!("{} {body}", ty.short_name())
    }
}

/// Whether the type is a struct, a record or an anonymous type, whose fields say what it is.
fn is_plain_data(ty: &Type) -> bool {
    ty.is_value_type()
        || ty.generic_name.starts_with("<>f__AnonymousType")
        || ty.definition.as_ref().is_some_and(is_record)
}

/// Whether a class has the method that the compiler adds to a record for `with` expressions.
fn is_record(Definition { assembly, id, .. }: &Definition) -> bool {
    let is_clone = |method| {
        assembly
            .method_name(method)
            .is_ok_and(|name| name == "<Clone>$")
    };
    let methods = assembly.tables.list(*id).unwrap_or_default();
    methods.into_iter().any(is_clone)
}

/// A tuple's items, with those of its `Rest` in line with the others.
pub(super) fn tuple_items(tuple: &Value) -> Result<Vec<Value>> {
    let mut items: Vec<_> = tuple.fields()?.into_iter().map(|(_, item)| item).collect();
    if let Some(rest) = items.get(TUPLE_ITEMS).cloned() {
        items.truncate(TUPLE_ITEMS);
        items.extend(tuple_items(&rest)?);
    }
    Ok(items)
}

/// The string of a `DebuggerDisplay` attribute.
pub struct DisplayTemplate {
    pub text: String,
    /// The type that has the attribute. The names in the template are this type's members.
    pub owner: Type,
}

impl DisplayTemplate {
    /// The template of a type or of its nearest base. The framework's own are passed over, since they call
    /// code to say what is read from fields here.
    pub fn of(ty: &Type) -> Option<Self> {
        let mut owners = ty.lineage().filter(|owner| owner.is_user_defined());
        owners.find_map(Self::declared_by)
    }

    fn declared_by(owner: Type) -> Option<Self> {
        let Definition { assembly, id, .. } = owner.definition.as_ref()?;
        let attribute = assembly
            .find_attribute(id.token(), "System.Diagnostics", "DebuggerDisplayAttribute")
            .ok()??;
        let arguments = assembly.arguments(attribute).ok()?;
        let text = arguments.fixed.first()?.as_str()?.to_owned();
        Some(Self { text, owner })
    }

    /// Fills in the holes. Fails unless each of them names only fields and auto-properties.
    fn fill(&self, object: &Value, depth: u32) -> Result<String> {
        let mut text = String::new();
        let mut rest = self.text.as_str();
        while let Some(at) = rest.find(['{', '\\']) {
            text.push_str(&rest[..at]);
            if let Some(escaped) = rest[at..].strip_prefix('\\') {
                let len = escaped.chars().next().map_or(0, char::len_utf8);
                text.push_str(&escaped[..len]);
                rest = &escaped[len..];
            } else {
                let (hole, after) = rest[at + 1..]
                    .split_once('}')
                    .context("a brace is not closed")?;
                text.push_str(&self.fill_hole(hole, object, depth)?);
                rest = after;
            }
        }
        Ok(text + rest)
    }

    /// The text for one hole, such as `owner.name,nq`, where `nq` asks for a string with no quotes.
    fn fill_hole(&self, hole: &str, object: &Value, depth: u32) -> Result<String> {
        let (path, format) = hole.split_once(',').unwrap_or((hole, ""));
        let path = path.trim().trim_start_matches("this.");
        let mut part = object.clone().declared_as(DeclaredType::of(&self.owner));
        for name in path.split('.') {
            part = part.visible_field(name)?;
        }
        Ok(match part.shape()? {
            Shape::String if format.trim() == "nq" => part.text(INNER_TEXT)?.unwrap_or_default(),
            _ => inner_line(&part, depth),
        })
    }
}
