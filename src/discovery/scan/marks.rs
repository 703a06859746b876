//! Recognises the MCP attributes as mcp-discover-dotnet does: by simple name alone, in any letter case.

use std::collections::BTreeMap;

use crate::discovery::model::Kind;
use crate::metadata::Result;
use crate::metadata::ecma::Token;
use crate::metadata::ecma::rows::{CustomAttribute, MemberRef, MethodDef, TypeDef, TypeRef};
use crate::metadata::symbols::{Assembly, Attribute};

/// What an attribute means to the scan.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Class(Kind),
    Member(Kind),
    Description,
    Audience,
}

/// The simple names of the attributes that mean something, without `Attribute`.
const MARKS: [(&str, Mark); 8] = [
    ("McpServerTool", Mark::Member(Kind::Tool)),
    ("McpServerResource", Mark::Member(Kind::Resource)),
    ("McpServerPrompt", Mark::Member(Kind::Prompt)),
    ("McpServerToolType", Mark::Class(Kind::Tool)),
    ("McpServerResourceType", Mark::Class(Kind::Resource)),
    ("McpServerPromptType", Mark::Class(Kind::Prompt)),
    ("Description", Mark::Description),
    ("McpAudience", Mark::Audience),
];

/// What the attribute class of this simple name means. Only the suffix `Attribute` is case-sensitive.
fn mark_of(type_name: &[u8]) -> Option<Mark> {
    let key = type_name.strip_suffix(b"Attribute").unwrap_or(type_name);
    MARKS
        .iter()
        .find(|(name, _)| key.eq_ignore_ascii_case(name.as_bytes()))
        .map(|(_, mark)| *mark)
}

/// The attributes of `owner` that mean something, in metadata order.
pub fn marks_on(assembly: &Assembly, owner: Token) -> Result<Vec<(Mark, Attribute)>> {
    let mut marks = Vec::new();
    for attribute in assembly.attributes(owner)? {
        let (_, name) = assembly.short_name(attribute.class)?;
        if let Some(mark) = mark_of(name) {
            marks.push((mark, attribute));
        }
    }
    Ok(marks)
}

/// The first attribute that marks each method as a member, with the member's kind, by the method's row.
pub fn marked_methods(assembly: &Assembly) -> Result<BTreeMap<u32, (Kind, Attribute)>> {
    let constructors = member_constructors(assembly)?;
    let mut marked = BTreeMap::new();
    if constructors.is_empty() {
        return Ok(marked);
    }
    for row in assembly.tables.rows::<CustomAttribute>() {
        let (_, row) = row?;
        if let Some(method) = row.parent.id::<MethodDef>()
            && let Some(&kind) = constructors.get(&row.constructor.value())
        {
            marked
                .entry(method.row())
                .or_insert((kind, assembly.attribute(&row)?));
        }
    }
    Ok(marked)
}

/// The kind of member that an attribute marks, by the token of the attribute's constructor.
/// The other methods of those attribute classes are in the map too, which does no harm.
fn member_constructors(assembly: &Assembly) -> Result<BTreeMap<u32, Kind>> {
    let tables = &assembly.tables;
    let mut classes = BTreeMap::new();
    let mut constructors = BTreeMap::new();
    for row in tables.rows::<TypeRef>() {
        let (id, row) = row?;
        if let Some(Mark::Member(kind)) = mark_of(tables.string_bytes(row.name)?) {
            classes.insert(id.token().value(), kind);
        }
    }
    for row in tables.rows::<TypeDef>() {
        let (id, row) = row?;
        if let Some(Mark::Member(kind)) = mark_of(tables.string_bytes(row.name)?) {
            classes.insert(id.token().value(), kind);
            for method in tables.list::<MethodDef, _>(id)? {
                constructors.insert(method.token().value(), kind);
            }
        }
    }
    if classes.is_empty() {
        return Ok(constructors);
    }
    for row in tables.rows::<MemberRef>() {
        let (id, row) = row?;
        if let Some(&kind) = classes.get(&row.class.value()) {
            constructors.insert(id.token().value(), kind);
        }
    }
    Ok(constructors)
}
