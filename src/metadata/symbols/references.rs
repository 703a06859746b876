//! Types across assemblies. A type whose assembly is missing or unreadable is simply not found.

use std::borrow::Cow;
use std::sync::{Arc, PoisonError};

use super::Assembly;
use crate::metadata::ecma::rows::{AssemblyRef, ExportedType, Field, TypeDef};
use crate::metadata::ecma::signature::Type;
use crate::metadata::ecma::{Id, Primitive, Token};
use crate::metadata::names::NameTree;
use crate::metadata::{Error, Result};

/// How many assemblies are asked for one type. Forwards can form a cycle.
const MAX_FORWARDS: usize = 8;

/// A type, with the assembly that defines it.
pub type Definition = (Arc<Assembly>, Id<TypeDef>);

/// An assembly as a caller of [`follow_forwards`] holds it.
pub trait TypeHome: Sized {
    fn assembly(&self) -> &Assembly;

    /// The caller's handle for an assembly to which this one forwards a type.
    fn forward_target(&self, target: Arc<Assembly>) -> Option<Self>;

    /// Called if this assembly's own types cannot be read, which ends the search.
    fn note_damage(&self, _cause: Error) {}
}

impl TypeHome for Arc<Assembly> {
    fn assembly(&self) -> &Assembly {
        self
    }

    fn forward_target(&self, target: Self) -> Option<Self> {
        Some(target)
    }
}

/// Finds a type by its reflection name, in `home` or in the assembly to which its type forwards lead.
pub fn follow_forwards<H: TypeHome>(mut home: H, name: &str) -> Option<(H, Id<TypeDef>)> {
    for _ in 0..MAX_FORWARDS {
        match home.assembly().find_type(name) {
            Ok(Some(id)) => return Some((home, id)),
            Ok(None) => {
                let target = home.assembly().forwarded_to(name).ok()??;
                home = home.forward_target(target)?;
            }
            Err(cause) => {
                home.note_damage(cause);
                return None;
            }
        }
    }
    None
}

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

    /// The simple name of an assembly that this one refers to.
    pub fn referenced_name(&self, reference: Id<AssemblyRef>) -> Result<Cow<'_, str>> {
        self.tables.string(self.tables.get(reference)?.name)
    }

    /// The simple name of the assembly that a TypeDef or TypeRef says its type is in.
    pub fn home_of(&self, token: Token) -> Result<String> {
        let (_, reference) = self.scoped_type_name(token)?;
        let name = match reference {
            Some(reference) => self.referenced_name(reference)?,
            None => self.name()?,
        };
        Ok(name.into_owned())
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

    /// The definition of the type that an attribute blob names. A name without an assembly is looked for in this one.
    pub(super) fn resolve_serialized(self: &Arc<Self>, serialized: &str) -> Option<Definition> {
        let tree = NameTree::parse(serialized);
        let named = tree.definition()?;
        let home = match named.assembly.as_deref() {
            Some(home) if self.name().ok()? != home => self.referenced(home)?,
            _ => self.clone(),
        };
        follow_forwards(home, &named.name.reflection())
    }

    /// The assembly to which this one forwards a type. A nested type moves with its outermost one.
    fn forwarded_to(&self, name: &str) -> Result<Option<Arc<Self>>> {
        let outermost = name.split('+').next().unwrap_or(name);
        let (namespace, name) = outermost.rsplit_once('.').unwrap_or(("", outermost));
        for row in self.tables.rows::<ExportedType>() {
            let (_, row) = row?;
            if let Some(home) = row.implementation.id::<AssemblyRef>()
                && self.tables.string_bytes(row.name)? == name.as_bytes()
                && self.tables.string_bytes(row.namespace)? == namespace.as_bytes()
            {
                return Ok(self.referenced(&self.referenced_name(home)?));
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
        // An enum's one instance field holds its value.
        for field in self.tables.list::<Field, _>(id)? {
            if !self.tables.get(field)?.is_static()
                && let Type::Primitive(kind) = self.field_signature(field)?.unmodified()
            {
                return Ok(Some(*kind));
            }
        }
        Ok(None)
    }
}
