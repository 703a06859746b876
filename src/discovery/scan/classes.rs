//! Reads the classes that have marked methods.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::marks::{self, Mark};
use super::registrations::Registration;
use super::{details, values, wire_name};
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
    pub is_marked: bool,
}

impl Candidate {
    /// An unmarked class takes the kind of its first member that is registered.
    pub fn accept(self, registrations: &[&Registration]) -> Option<Class> {
        if self.is_marked {
            return Some(self.class);
        }
        let naming = registrations
            .iter()
            .filter(|each| each.type_name == self.class.type_name);
        let kinds: Vec<Kind> = naming.map(|each| each.kind).collect();
        let first_member = self
            .class
            .members
            .iter()
            .map(|member| member.kind)
            .find(|kind| kinds.contains(kind));
        Some(Class {
            kind: first_member.or(kinds.first().copied())?,
            ..self.class
        })
    }
}

/// In the order of the TypeDef table.
pub fn read(assembly: &Arc<Assembly>, lines: &mut SourceLines) -> Result<Vec<Candidate>> {
    let marked = marks::marked_methods(assembly)?;
    if marked.is_empty() {
        return Ok(Vec::new());
    }
    let world = World::new(assembly);
    let reader = details::Reader::new(&world, wire_name::naming_of(&world));
    let mut by_type = BTreeMap::<u32, Vec<Member>>::new();
    for (row, (kind, attribute)) in marked {
        let method = Id::new(row);
        let method_name = assembly.method_name(method)?.into_owned();
        if matches!(method_name.as_str(), ".ctor" | ".cctor") {
            continue;
        }
        let arguments = assembly.arguments(attribute)?;
        let marks = marks::marks_on(assembly, method.token())?;
        by_type
            .entry(assembly.declaring_type(method)?.row())
            .or_default()
            .push(Member {
                kind,
                name: values::name(&arguments).and_then(values::tidy),
                title: values::title(&arguments).and_then(values::tidy),
                description: values::description(assembly, &marks)?,
                audiences: values::audiences(assembly, &marks)?,
                details: reader.read(method, kind, &arguments)?,
                source: lines.start_of(assembly.body_of(method)?.method),
                method_name,
            });
    }
    by_type
        .into_iter()
        .map(|(row, members)| candidate(assembly, Id::new(row), members))
        .collect()
}

fn candidate(assembly: &Arc<Assembly>, id: Id<TypeDef>, members: Vec<Member>) -> Result<Candidate> {
    let marks = marks::marks_on(assembly, id.token())?;
    let kind = marks.iter().find_map(|(mark, _)| {
        if let Mark::Class(kind) = mark {
            Some(*kind)
        } else {
            None
        }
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
