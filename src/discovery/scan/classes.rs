//! Reads the classes that have marked methods.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::details::DetailsReader;
use super::marks::{self, Mark};
use super::registrations::Registration;
use super::{values, wire_name};
use crate::discovery::model::{Class, Kind, Member};
use crate::discovery::reflection::World;
use crate::discovery::source_lines::SourceLines;
use crate::metadata::Result;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::TypeDef;
use crate::metadata::symbols::Assembly;

/// A class with at least one marked method. It counts if it is marked too, or registered by name.
pub struct Candidate {
    pub class: Class,
    /// Whether the class itself has a mark, such as `[McpServerToolType]`.
    pub is_marked: bool,
}

impl Candidate {
    /// The class, if it is marked or one of the registrations names it.
    /// An unmarked class takes the kind of its first member that is registered.
    pub fn accept(self, registrations: &[&Registration]) -> Option<Class> {
        if self.is_marked {
            return Some(self.class);
        }
        let registered_kinds: Vec<Kind> = registrations
            .iter()
            .filter(|each| each.type_name == self.class.type_name)
            .map(|each| each.kind)
            .collect();
        let first_registered = *registered_kinds.first()?;
        let mut member_kinds = self.class.members.iter().map(|member| member.kind);
        let kind = member_kinds.find(|kind| registered_kinds.contains(kind));
        Some(Class {
            kind: kind.unwrap_or(first_registered),
            ..self.class
        })
    }
}

/// An assembly's classes that have marked methods, in the order of the TypeDef table.
pub fn read(assembly: &Arc<Assembly>, lines: &mut SourceLines) -> Result<Vec<Candidate>> {
    let marked = marks::marked_methods(assembly)?;
    if marked.is_empty() {
        return Ok(Vec::new());
    }
    let world = World::new(assembly);
    let reader = DetailsReader::new(&world, wire_name::naming_of(&world));
    let mut members_by_class = BTreeMap::<u32, Vec<Member>>::new();
    for (row, (kind, attribute)) in marked {
        let method = Id::new(row);
        let method_name = assembly.method_name(method)?.into_owned();
        if matches!(method_name.as_str(), ".ctor" | ".cctor") {
            continue;
        }
        let arguments = assembly.arguments(attribute)?;
        let marks = marks::marks_on(assembly, method.token())?;
        let class = assembly.declaring_type(method)?;
        let member = Member {
            kind,
            name: values::name(&arguments).and_then(values::tidy),
            title: values::title(&arguments).and_then(values::tidy),
            description: values::description(assembly, &marks)?,
            audiences: values::audiences(assembly, &marks)?,
            details: reader.read(method, kind, &arguments)?,
            source: lines.start_of(assembly.body_of(method)?.method),
            method_name,
        };
        members_by_class
            .entry(class.row())
            .or_default()
            .push(member);
    }
    members_by_class
        .into_iter()
        .map(|(row, members)| candidate(assembly, Id::new(row), members))
        .collect()
}

/// Reads what a class says of itself. A class without a mark takes the kind of its first member for now.
fn candidate(assembly: &Arc<Assembly>, id: Id<TypeDef>, members: Vec<Member>) -> Result<Candidate> {
    let marks = marks::marks_on(assembly, id.token())?;
    let kind = marks.iter().find_map(|(mark, _)| match mark {
        Mark::Class(kind) => Some(*kind),
        _ => None,
    });
    let class = Class {
        type_name: assembly.type_name(id.token())?.reflection(),
        kind: kind.unwrap_or(members[0].kind),
        description: values::description(assembly, &marks)?,
        audiences: values::audiences(assembly, &marks)?,
        members,
    };
    Ok(Candidate {
        class,
        is_marked: kind.is_some(),
    })
}
