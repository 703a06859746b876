//! The documents, elements and nodes of `System.Text.Json`, shown as their JSON.

use anyhow::{Context, Result, bail};

use super::json_document::Element;
use super::times;
use super::view::{CutText, Listing, Part, Piece, View, items_at};
use crate::metadata::ecma::Primitive;
use crate::runtime::values::collections::{Item, Sequence, Stretch};
use crate::runtime::values::scalar::Scalar;
use crate::runtime::values::value::{Shape, Value};

const NODES: &str = "System.Text.Json.Nodes.";
const ELEMENT: &str = "System.Text.Json.JsonElement";

pub fn view(value: &Value, name: &str, limit: usize) -> Result<Option<View>> {
    Ok(Some(match name {
        ELEMENT if value.path("_parent")?.is_null()? => View::leaf("Undefined"),
        ELEMENT if is_disposed(&value.path("_parent")?)? => {
            View::text("<its document has been disposed>")
        }
        ELEMENT => Element::of(value)?.view(limit)?,
        "System.Text.Json.JsonDocument" if is_disposed(value)? => View::text("<disposed>"),
        "System.Text.Json.JsonDocument" => Element::root_of(value)?.view(limit)?,
        "System.Text.Json.JsonProperty" => {
            let element = value.path("Value")?;
            let name = Element::of(&element)?.property_name()?;
            View::text(format!("{name}: "))
                .and(Piece::Part(element.clone().into()))
                .with("Name", Part::text(name, "string"))
                .with("Value", element)
        }
        "System.Text.Json.Nodes.JsonNode" => node_view(value, limit)?,
        _ => return Ok(None),
    }))
}

fn is_disposed(document: &Value) -> Result<bool> {
    Ok(document.count_at("_utf8Json._length")? == 0)
}

/// What a `JsonNode` holds.
enum Node {
    /// The node was parsed, and has not made nodes of its content yet.
    Parsed(Element),
    Object(Option<Sequence>),
    Array(Option<Sequence>),
    /// The UTF-8 of a string, without its escapes.
    String(Stretch),
    Number(Stretch),
    /// Any value of .NET.
    Value(Value),
}

impl Node {
    fn of(node: &Value) -> Result<Self> {
        let ty = node.ty()?;
        let kind = ty.generic_name.strip_prefix(NODES);
        Ok(match kind.context("it is no node")? {
            "JsonObject" => Self::container(node, "_dictionary", Self::Object)?,
            "JsonArray" => Self::container(node, "_list", Self::Array)?,
            "JsonValueOfJsonString" => Self::String(Stretch::of_memory(&node.path("_value")?)?),
            "JsonValueOfJsonNumber" => Self::Number(Stretch::of_array(node.path("_value")?)?),
            _ => match node.path("Value|_value")? {
                value if value.ty()?.generic_name == ELEMENT => Self::Parsed(Element::of(&value)?),
                value => Self::Value(value),
            },
        })
    }

    fn container(node: &Value, field: &str, make: fn(Option<Sequence>) -> Self) -> Result<Self> {
        let children = node.path(field)?;
        if children.is_null()? {
            return Ok(match node.path("_jsonElement")?.nullable_content()? {
                Some(element) => Self::Parsed(Element::of(&element)?),
                None => make(None),
            });
        }
        Ok(make(Some(match Sequence::of(&children)? {
            Some(items) => items,
            // In .NET 8 an object has a dictionary of the library's own, around a list of pairs.
            None => items_at(&children, "_propertyList")?.into_pairs(),
        })))
    }

    fn write(&self, to: &mut CutText) -> Result<()> {
        match self {
            Self::Parsed(element) => element.write(to)?,
            Self::Object(properties) => write_children(["{", "}"], properties.as_ref(), to)?,
            Self::Array(items) => write_children(["[", "]"], items.as_ref(), to)?,
            Self::String(bytes) => {
                let text = bytes.bytes(0, to.enough())?;
                write_string(&String::from_utf8_lossy(&text), to)?;
            }
            Self::Number(bytes) => to.push(&String::from_utf8_lossy(&bytes.bytes(0, to.enough())?)),
            Self::Value(value) => write_value(value, to)?,
        }
        Ok(())
    }
}

fn node_view(node: &Value, limit: usize) -> Result<View> {
    let node = Node::of(node)?;
    if let Node::Parsed(element) = &node {
        return element.view(limit);
    }
    let mut line = CutText::new(limit);
    node.write(&mut line)?;
    let view = View::text(line.finish());
    Ok(match node {
        Node::Object(Some(items)) | Node::Array(Some(items)) if items.len > 0 => {
            view.with_listing(Listing::Items(items))
        }
        Node::Value(value) => view.with("Value", value),
        _ => View {
            is_leaf: true,
            ..view
        },
    })
}

/// Each level of nesting writes a character, so the limit of the line also ends a cycle.
fn write_children(
    brackets: [&str; 2],
    children: Option<&Sequence>,
    to: &mut CutText,
) -> Result<()> {
    to.push(brackets[0]);
    let mut separator = "";
    for child in children
        .into_iter()
        .flat_map(|children| children.items_from(0))
    {
        to.push(separator);
        separator = ",";
        if to.is_full() {
            break;
        }
        let child = child?;
        if let Item::Pair(name, _) = &child {
            write_value(name, to)?;
            to.push(":");
        }
        match child.into_value() {
            node if node.is_null()? => to.push("null"),
            node => Node::of(&node)?.write(to)?,
        }
    }
    to.push(brackets[1]);
    Ok(())
}

/// Writes a value of .NET. One whose JSON only the serializer knows is named by its type.
fn write_value(value: &Value, to: &mut CutText) -> Result<()> {
    match value.shape()? {
        Shape::Null => to.push("null"),
        Shape::String => write_string(&value.text(to.enough())?.unwrap_or_default(), to)?,
        Shape::Scalar(Scalar::Integer(Primitive::Char, unit)) => {
            write_string(&String::from_utf16_lossy(&[unit as u16]), to)?;
        }
        Shape::Scalar(scalar) => to.push(&scalar.literal()),
        Shape::Object(ty) if ty.nullable_argument().is_some() => match value.nullable_content()? {
            Some(content) => write_value(&content, to)?,
            None => to.push("null"),
        },
        Shape::Pointer(_) => bail!("a pointer has no JSON"),
        Shape::Enum(..) | Shape::Array | Shape::Object(_) => {
            let ty = value.ty()?;
            match times::text(value, &ty.generic_name)? {
                Some(text) => write_string(&text, to)?,
                None => to.push(&format!("<{}>", ty.short_name())),
            }
        }
    }
    Ok(())
}

fn write_string(text: &str, to: &mut CutText) -> Result<()> {
    to.push(&serde_json::to_string(text)?);
    Ok(())
}
