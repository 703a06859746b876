//! Finds the classes that `WithTools<T>`, `WithResources<T>` and `WithPrompts<T>` name.
//!
//! Each such call leaves a MethodSpec row, so no IL is read.

use crate::discovery::model::Kind;
use crate::metadata::Result;
use crate::metadata::ecma::rows::{MemberRef, MethodDef, MethodSpec};
use crate::metadata::ecma::{Id, signature};
use crate::metadata::symbols::Assembly;

/// A class that a call such as `WithTools<T>` names.
#[derive(Clone)]
pub struct Registration {
    pub kind: Kind,
    /// The simple name of the assembly that defines the class.
    pub assembly: String,
    /// The reflection name, without type arguments.
    pub type_name: String,
}

impl Registration {
    /// Whether the named type is the framework's.
    /// `WithTools(list)` binds to the generic overload, and so names a collection.
    pub fn is_framework_type(&self) -> bool {
        self.type_name.starts_with("System.")
    }
}

/// The registrations in an assembly, whether or not their calls are ever made.
pub fn read(assembly: &Assembly) -> Result<Vec<Registration>> {
    let tables = &assembly.tables;
    let mut registrations = Vec::new();
    for row in tables.rows::<MethodSpec>() {
        let (_, row) = row?;
        let name = match row.method.id::<MemberRef>() {
            Some(reference) => tables.get(reference)?.name,
            None => tables.get::<MethodDef>(Id::new(row.method.row))?.name,
        };
        let kind = match tables.string_bytes(name)? {
            b"WithTools" => Kind::Tool,
            b"WithResources" => Kind::Resource,
            b"WithPrompts" => Kind::Prompt,
            _ => continue,
        };
        if let [class] = &signature::instantiation(tables.blob(row.instantiation)?)?[..]
            && let Some(class) = class.definition()
        {
            let type_name = assembly.type_name(class)?.reflection();
            registrations.push(Registration {
                kind,
                assembly: assembly.home_of(class)?,
                type_name,
            });
        }
    }
    Ok(registrations)
}
