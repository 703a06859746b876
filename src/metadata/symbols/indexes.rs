//! The look-up tables that an assembly builds from its rows, each when it is first needed.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::types_by_name::TypesByName;
use crate::metadata::Result;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::{MethodDef, TypeDef};

#[derive(Default)]
pub(super) struct Indexes {
    /// By MethodDef row, the row of the declaring type, or 0 if no type lists the method.
    pub method_owners: Index<Vec<u32>>,
    pub types_by_name: Index<TypesByName>,
    /// The types of the source code, in the order of the TypeDef table.
    pub written_types: Index<Vec<WrittenType>>,
    pub state_machines: Index<StateMachines>,
}

/// A type of the source code.
pub struct WrittenType {
    pub id: Id<TypeDef>,
    /// The type itself, and the classes that the compiler generated inside it, such as closures.
    pub(super) classes: Vec<Id<TypeDef>>,
    /// The names of its written methods, by each of them and by the method that holds its statements.
    pub(super) method_names: Index<HashMap<Id<MethodDef>, String>>,
}

/// An assembly's state machines, by the class and the name of the method that each was made for.
pub(super) type StateMachines = HashMap<(Id<TypeDef>, String), Vec<Id<TypeDef>>>;

/// A table that is built once.
#[derive(Default)]
pub(super) struct Index<T>(OnceLock<T>);

impl<T> Index<T> {
    /// The table, which the first call builds. A failure is not kept, so the next call tries again.
    pub fn get_or_build(&self, build: impl FnOnce() -> Result<T>) -> Result<&T> {
        if let Some(table) = self.0.get() {
            return Ok(table);
        }
        let table = build()?;
        Ok(self.0.get_or_init(|| table))
    }
}
