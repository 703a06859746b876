//! Shows a value in one line.

use anyhow::{Context, Result, ensure};

use super::collections::{Item, Sequence};
use super::declared_type::DeclaredType;
use super::definition::Definition;
use super::presentation::Browsing;
use super::types::Type;
use super::value::{Shape, Value};
use super::views::{Part, Piece, View};
use crate::metadata::symbols::literal;
use crate::support::text::shorten;

/// How many levels of an object show in its line. This is also what ends cycles.
const DEPTH: u32 = 2;
const PREVIEWED_FIELDS: usize = 8;
/// The most items that a collection may have for its line to show them.
const PREVIEWED_ITEMS: usize = 10;
/// Once the items in a line take this many bytes, the others are not read.
const PREVIEW_SIZE: usize = 120;
/// Where a string inside an object's line is cut.
const INNER_TEXT: usize = 60;
/// How much longer than a string an object's line may be.
const OBJECT_ALLOWANCE: usize = 200;
/// A tuple with more items than this keeps the others in its field `Rest`.
const TUPLE_ITEMS: usize = 7;

const EXCEPTION: &str = "System.Exception";

/// The value's line, with a string cut at `limit` characters. What cannot be read says why, in angle brackets.
pub fn display(value: &Value, limit: usize) -> String {
    line(value, limit, DEPTH)
}

/// Whether one of the user's classes in an exception's lineage has a `Message` of its own.
fn overrides_message(ty: &Type) -> bool {
    let has_getter = |class: Type| {
        class
            .definition
            .as_ref()
            .is_some_and(|own| matches!(own.method("get_Message"), Ok(Some(_))))
    };
    ty.lineage()
        .filter(|class| class.is_user_defined())
        .any(has_getter)
}

/// A string as a literal. If `units` are only the start of its `len` units, the text says so.
pub fn quoted(units: &[u16], len: usize) -> String {
    let text = literal::quote_units(units, '"');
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
        Shape::Array => array_line(value, depth)?,
        Shape::Object(ty) => {
            let line = object_line(value, &ty, limit, depth)?;
            shorten(&line, limit + OBJECT_ALLOWANCE)
        }
    })
}

/// An array as it would be created, such as `int[2, 3]` or `int[4][]`, with its items if they are few.
fn array_line(array: &Value, depth: u32) -> Result<String> {
    let element = array.ty()?.element()?.short_name();
    let innermost = element.trim_end_matches(['[', ',', ']']);
    let inner_ranks = &element[innermost.len()..];
    let dimensions = array.lengths()?;
    let lengths: Vec<_> = dimensions.iter().map(u32::to_string).collect();
    let created = format!("{innermost}[{}]{inner_ranks}", lengths.join(", "));
    let items = Sequence::of(array)?.context("it is no array")?;
    Ok(with_preview(created, &items, &dimensions, depth))
}

fn collection_line(items: &Sequence, depth: u32) -> String {
    with_preview(format!("Count = {}", items.len), items, &[], depth)
}

/// Adds the items of a short collection to its line, as in `[1, 2]` or `["a": 1]`.
/// `dimensions` are an array's lengths, by which its items are grouped, as in `[[1, 2], [3, 4]]`.
fn with_preview(line: String, items: &Sequence, dimensions: &[u32], depth: u32) -> String {
    if depth == 0 || !(1..=PREVIEWED_ITEMS).contains(&items.len) || !items.is_quick_to_read() {
        return line;
    }
    let mut preview = String::new();
    for (position, item) in items.items_from(0).enumerate() {
        let is_first = position == 0;
        if preview.len() > PREVIEW_SIZE {
            let open_rows =
                dimensions.len().saturating_sub(1) - rows_starting_at(position, dimensions);
            preview += &format!(", …{}", "]".repeat(open_rows));
            break;
        }
        let text = match item {
            Ok(Item::One(value)) => {
                let text = inner_line(&value, depth);
                // A list of the names of types would say nothing.
                if is_first && value.ty().is_ok_and(|ty| text == bare_name(&ty, depth - 1)) {
                    return line;
                }
                text
            }
            Ok(Item::Pair(key, value)) => {
                format!("{}: {}", inner_line(&key, depth), inner_line(&value, depth))
            }
            Err(cause) => format!("<{cause}>"),
        };
        preview += if is_first { "" } else { ", " };
        preview += &"[".repeat(rows_starting_at(position, dimensions));
        preview += &text;
        preview += &"]".repeat(rows_starting_at(position + 1, dimensions));
    }
    format!("{line} [{preview}]")
}

/// In how many of an array's inner dimensions a position is the first of a row.
fn rows_starting_at(position: usize, dimensions: &[u32]) -> usize {
    let inner = dimensions.iter().skip(1).rev();
    let row_sizes = inner.scan(1, |size, &length| {
        *size *= length as usize;
        Some(*size)
    });
    row_sizes
        .filter(|&size| position.is_multiple_of(size))
        .count()
}

/// The line of an object of which nothing more can be said.
fn bare_name(ty: &Type, depth: u32) -> String {
    let name = if depth == 0 {
        ty.short_name()
    } else {
        ty.name()
    };
    format!("{{{name}}}")
}

/// The line of a view that is no object's, with its text cut at `limit` characters.
pub(super) fn part_line(part: &Part, limit: usize) -> String {
    line_of_part(part, limit, DEPTH)
}

fn line_of_part(part: &Part, limit: usize, depth: u32) -> String {
    match part {
        Part::Value(value) => line(value, limit, depth),
        Part::Text { value, .. } => on_one_line(&shorten(value, limit + OBJECT_ALLOWANCE)),
        Part::Nested(nested) => match (nested.make)(limit) {
            Ok(view) => view_line(&view, limit, depth),
            Err(cause) => format!("<{cause}>"),
        },
    }
}

fn view_line(view: &View, limit: usize, depth: u32) -> String {
    let inner_limit = if view.line.len() == 1 {
        limit
    } else {
        INNER_TEXT
    };
    let mut line = String::new();
    for piece in &view.line {
        line += &match piece {
            Piece::Text(text) => on_one_line(text),
            Piece::Quoted { units, len } => quoted(units, *len),
            Piece::Part(part) => line_of_part(part, inner_limit, depth.saturating_sub(1)),
            Piece::Items(items) => collection_line(items, depth),
        };
    }
    if view.is_record && depth < DEPTH {
        return format!("{{ {line} }}");
    }
    line
}

/// Whether a view's line has the line of another object in it, which could lead back to the first.
fn has_inner_object(view: &View) -> bool {
    view.line.iter().any(|piece| {
        matches!(piece, Piece::Part(Part::Value(value)) if matches!(value.shape(), Ok(Shape::Object(_))))
    })
}

/// A text with its line breaks and other control characters as escapes.
fn on_one_line(text: &str) -> String {
    let mut line = String::new();
    for character in text.chars() {
        if character.is_control() {
            line += literal::quote(&character.to_string(), '"').trim_matches('"');
        } else {
            line.push(character);
        }
    }
    line
}

fn object_line(value: &Value, ty: &Type, limit: usize, depth: u32) -> Result<String> {
    if ty.nullable_argument().is_some() {
        return Ok(match value.nullable_content()? {
            Some(content) => line(&content, limit, depth),
            None => "null".to_owned(),
        });
    }
    if depth > 0
        && let Some(template) = DisplayTemplate::of(ty)
        && let Ok(text) = template.fill(value, depth)
    {
        return Ok(text);
    }
    if let Some(view) = View::of(value, ty, limit)
        && (depth > 0 || !has_inner_object(&view))
    {
        return Ok(view_line(&view, limit, depth));
    }
    if let Some(items) = Sequence::readable(value) {
        return Ok(collection_line(&items, depth));
    }
    if depth == 0 {
        return Ok(bare_name(ty, depth));
    }

    let name = ty.generic_name.as_str();
    if name.starts_with("System.ValueTuple`") || name.starts_with("System.Tuple`") {
        let items = tuple_items(value)?;
        let lines: Vec<_> = items.iter().map(|item| inner_line(item, depth)).collect();
        Ok(format!("({})", lines.join(", ")))
    } else if ty.derives_from(EXCEPTION) {
        let message = line(&value.field_of(EXCEPTION, "_message")?, limit, 0);
        let caveat = if overrides_message(ty) {
            " (its own Message may differ)"
        } else {
            ""
        };
        let line = format!("{}: {message}{caveat}", ty.short_name());
        let inner = value.field_of("System.AggregateException", "_innerExceptions");
        Ok(match inner.ok().as_ref().and_then(Sequence::readable) {
            Some(inner) => with_preview(line, &inner, &[], depth),
            None => line,
        })
    } else if is_plain_data(ty) {
        Ok(record_line(value, ty, depth))
    } else {
        Ok(bare_name(ty, depth))
    }
}

/// An object's first fields as a record prints them, with those of its base first.
fn record_line(value: &Value, ty: &Type, depth: u32) -> String {
    let mut fields = ty.instance_members();
    fields.retain(|member| {
        member.field.written_name().is_some() && member.browsing != Browsing::Never
    });
    fields.sort_by_cached_key(|member| member.owner.lineage().count());
    let mut members = Vec::new();
    for member in fields.iter().take(PREVIEWED_FIELDS) {
        let line = inner_line(&value.instance_field(&member.owner, &member.field), depth);
        members.push(format!("{} = {line}", member.label));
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
            ensure!(is_stored(&part.ty()?, name), "only code can tell its value");
            part = part.visible_field(name)?;
        }
        Ok(match part.shape()? {
            Shape::String if format.trim() == "nq" => part.text(INNER_TEXT)?.unwrap_or_default(),
            _ => inner_line(&part, depth),
        })
    }
}

/// Whether every member of this name in a type's lineage is a field, or a property that just returns its own.
fn is_stored(ty: &Type, name: &str) -> bool {
    ty.lineage().all(|owner| match owner.instance_field(name) {
        Some(field) => {
            !owner
                .presentation()
                .of_field(field.id)
                .differs_from_property
        }
        None => !owner.presentation().has_property(name),
    })
}
