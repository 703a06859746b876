//! Types across assemblies. One whose assembly is missing or unreadable is simply not found.

use std::sync::{Arc, PoisonError};

use super::Assembly;
use crate::metadata::Result;
use crate::metadata::ecma::rows::{AssemblyRef, ExportedType, Field, TypeDef};
use crate::metadata::ecma::signature::{self, Type};
use crate::metadata::ecma::{Id, Primitive, Token};
use crate::metadata::names::NameTree;

const MAX_FORWARDS: usize = 8;

/// A type, with the assembly that defines it.
pub type Definition = (Arc<Assembly>, Id<TypeDef>);

impl Assembly {
    /// The assembly of this simple name, if it lies beside this one.
    pub fn referenced(&self, name: &str) -> Option<Arc<Self>> {
        let mut known = self
            .references
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let open = || {
            let file = self.file_beside(&format!("{name}.dll"))?.ok()?;
            Self::open(file, self.folder.clone()).ok()?
        };
        known.entry(name.to_owned()).or_insert_with(open).clone()
    }

    /// The simple name of the assembly that a TypeDef or TypeRef says its type is in.
    pub fn home_of(&self, token: Token) -> Result<String> {
        Ok(match self.scoped_type_name(token)?.1 {
            Some(reference) => self
                .tables
                .string(self.tables.get(reference)?.name)?
                .into_owned(),
            None => self.name()?.into_owned(),
        })
    }

    /// A TypeDef or TypeRef as an attribute blob would name it.
    pub(super) fn serialized_name(&self, token: Token) -> Result<String> {
        Ok(format!(
            "{}, {}",
            self.type_name(token)?.reflection(),
            self.home_of(token)?
        ))
    }

    /// The definition behind a TypeDef or TypeRef.
    pub fn resolve(self: &Arc<Self>, token: Token) -> Option<Definition> {
        match token.id() {
            Some(id) => Some((self.clone(), id)),
            None => self.resolve_serialized(&self.serialized_name(token).ok()?),
        }
    }

    pub(super) fn resolve_serialized(self: &Arc<Self>, serialized: &str) -> Option<Definition> {
        let tree = NameTree::parse(serialized);
        let named = tree.definition()?;
        let name = &named.name.reflection();
        let home = named.assembly.as_deref();
        let mut assembly = match home {
            Some(home) if self.name().ok()? != home => self.referenced(home)?,
            _ => self.clone(),
        };
        for _ in 0..MAX_FORWARDS {
            if let Some(id) = assembly.find_type(name).ok()? {
                return Some((assembly, id));
            }
            assembly = assembly.forwarded_to(name).ok()??;
        }
        None
    }

    /// Where a type has moved to. A nested type moves with its outermost one.
    pub fn forwarded_to(&self, name: &str) -> Result<Option<Arc<Self>>> {
        let outermost = name.split('+').next().unwrap_or(name);
        let (namespace, name) = outermost.rsplit_once('.').unwrap_or(("", outermost));
        for row in self.tables.rows::<ExportedType>() {
            let (_, row) = row?;
            if let Some(home) = row.implementation.id::<AssemblyRef>()
                && self.tables.string_bytes(row.name)? == name.as_bytes()
                && self.tables.string_bytes(row.namespace)? == namespace.as_bytes()
            {
                return Ok(self.referenced(&self.tables.string(self.tables.get(home)?.name)?));
            }
        }
        Ok(None)
    }

    /// An enum's underlying type, or `None` for any other type.
    pub fn underlying_type(&self, id: Id<TypeDef>) -> Result<Option<Primitive>> {
        let base = self.tables.get(id)?.extends;
        if base.row == 0 || !self.is_type(base, "System", "Enum")? {
            return Ok(None);
        }
        for field in self.tables.list::<Field, _>(id)? {
            let field = self.tables.get(field)?;
            if !field.is_static()
                && let Type::Primitive(kind) =
                    signature::field(self.tables.blob(field.signature)?)?.unmodified()
            {
                return Ok(Some(*kind));
            }
        }
        Ok(None)
    }
}
