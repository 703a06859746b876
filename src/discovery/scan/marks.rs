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

/// Only the suffix is case-sensitive.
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
        marks
            .extend(mark_of(assembly.short_name(attribute.class)?.1).map(|mark| (mark, attribute)));
    }
    Ok(marks)
}

/// By the row of each method that is marked as a member, its first such attribute.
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

/// By token, the methods of the attribute classes that mark members.
fn member_constructors(assembly: &Assembly) -> Result<BTreeMap<u32, Kind>> {
    let tables = &assembly.tables;
    let kind_of = |name| {
        tables.string_bytes(name).map(|name| match mark_of(name) {
            Some(Mark::Member(kind)) => Some(kind),
            _ => None,
        })
    };
    let (mut classes, mut constructors) = (BTreeMap::new(), BTreeMap::new());
    for row in tables.rows::<TypeRef>() {
        let (id, row) = row?;
        classes.extend(kind_of(row.name)?.map(|kind| (id.token().value(), kind)));
    }
    for row in tables.rows::<TypeDef>() {
        let (id, row) = row?;
        if let Some(kind) = kind_of(row.name)? {
            classes.insert(id.token().value(), kind);
            constructors.extend(
                tables
                    .list::<MethodDef, _>(id)?
                    .iter()
                    .map(|method| (method.token().value(), kind)),
            );
        }
    }
    if !classes.is_empty() {
        for row in tables.rows::<MemberRef>() {
            let (id, row) = row?;
            constructors.extend(
                classes
                    .get(&row.class.value())
                    .map(|&kind| (id.token().value(), kind)),
            );
        }
    }
    Ok(constructors)
}
