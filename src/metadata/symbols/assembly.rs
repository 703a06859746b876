//! One assembly, and the look-ups that its tables do not answer directly.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use super::TypeName;
use super::methods::WrittenType;
use super::state_machines::StateMachines;
use crate::metadata::ecma::rows::{self, GenericParam, MethodDef, NestedClass, TypeDef, TypeRef};
use crate::metadata::ecma::signature::{self, MethodSignature};
use crate::metadata::ecma::{Id, Image, Metadata, Table, Token};
use crate::metadata::pdb::Pdb;
use crate::metadata::{Error, Result, Source};

const MAX_NESTING: usize = 64;
const TOO_NESTED: Error = Error::Limit("types nest deeper than 64 levels");

/// The files beside an assembly: on disk, or in the same bundle or package.
pub trait Folder: Send + Sync {
    /// Opens a file by its bare name, in any letter case. Gives `None` if there is none.
    fn open(&self, name: &str) -> Option<Result<Source>>;
}

pub struct Assembly {
    pub tables: Metadata,
    pub image: Image,
    pub(super) folder: Arc<dyn Folder>,
    /// The assemblies that have been looked for, by name.
    pub(super) references: Mutex<HashMap<String, Option<Arc<Assembly>>>>,
    /// By MethodDef row, the row of the declaring type.
    owners: OnceLock<Vec<u32>>,
    types_by_name: OnceLock<HashMap<String, Id<TypeDef>>>,
    pub(super) written_types: OnceLock<Vec<WrittenType>>,
    pub(super) state_machines: OnceLock<StateMachines>,
}

impl Assembly {
    pub fn new(image: Image, folder: Arc<dyn Folder>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            tables: Metadata::new(image.streams().clone())?,
            image,
            folder,
            references: Mutex::default(),
            owners: OnceLock::new(),
            types_by_name: OnceLock::new(),
            written_types: OnceLock::new(),
            state_machines: OnceLock::new(),
        }))
    }

    /// Gives `None` for a native binary.
    pub fn open(file: Source, folder: Arc<dyn Folder>) -> Result<Option<Arc<Self>>> {
        Image::open(file)?
            .map(|image| Self::new(image, folder))
            .transpose()
    }

    /// The simple name, or for a bare module its file's.
    pub fn name(&self) -> Result<Cow<'_, str>> {
        self.tables
            .string(match self.tables.count::<rows::Assembly>() {
                0 => self.tables.get::<rows::Module>(Id::new(1))?.name,
                _ => self.tables.get::<rows::Assembly>(Id::new(1))?.name,
            })
    }

    pub fn major_version(&self) -> Option<u16> {
        Some(self.tables.get::<rows::Assembly>(Id::new(1)).ok()?.major)
    }

    /// Whether this is a reference assembly, which has no method bodies or private members.
    pub fn is_reference(&self) -> Result<bool> {
        let this = Id::<rows::Assembly>::new(1).token();
        Ok(self
            .compiler_attribute(this, "ReferenceAssemblyAttribute")?
            .is_some())
    }

    pub fn pdb(&self) -> Result<Option<Pdb>> {
        Pdb::of(&self.image, |name| self.file_beside(name))
    }

    /// The name comes from an untrusted file, so it may not lead out of the folder.
    pub fn file_beside(&self, name: &str) -> Option<Result<Source>> {
        let is_bare = !name.is_empty() && !name.contains(['/', '\\', ':']);
        is_bare.then(|| self.folder.open(name)).flatten()
    }

    pub fn method_name(&self, method: Id<MethodDef>) -> Result<Cow<'_, str>> {
        self.tables.string(self.tables.get(method)?.name)
    }

    /// A method's IL. Empty for one that has no body.
    pub fn method_body(&self, method: Id<MethodDef>) -> Result<Vec<u8>> {
        match self.tables.get(method)?.rva {
            0 => Ok(Vec::new()),
            address => self.image.method_body(address)?.read(),
        }
    }

    /// The declaring type and the name of a MethodDef, Field, MemberRef or MethodSpec.
    pub fn member(&self, mut token: Token) -> Result<(Option<Token>, Cow<'_, str>)> {
        if let Some(spec) = token.id::<rows::MethodSpec>() {
            token = self.tables.get(spec)?.method;
        }
        let (owner, name) = match token.table {
            Table::Field => (
                None,
                self.tables.get::<rows::Field>(Id::new(token.row))?.name,
            ),
            Table::MethodDef => {
                let method = Id::new(token.row);
                (
                    Some(self.declaring_type(method)?.token()),
                    self.tables.get(method)?.name,
                )
            }
            _ => self
                .tables
                .get::<rows::MemberRef>(Id::new(token.row))
                .map(|row| (Some(row.class), row.name))?,
        };
        Ok((owner, self.tables.string(name)?))
    }

    pub fn method_signature(&self, method: Id<MethodDef>) -> Result<MethodSignature> {
        signature::method(self.tables.blob(self.tables.get(method)?.signature)?)
    }

    pub fn declaring_type(&self, method: Id<MethodDef>) -> Result<Id<TypeDef>> {
        let owners = cached(&self.owners, || {
            let mut owners = vec![0; self.tables.count::<MethodDef>() as usize + 1];
            for owner in self.tables.ids::<TypeDef>() {
                for method in self.tables.list::<MethodDef, _>(owner)? {
                    if let Some(slot) = owners.get_mut(method.row() as usize) {
                        *slot = owner.row();
                    }
                }
            }
            Ok(owners)
        })?;
        match owners.get(method.row() as usize) {
            Some(&row) if row != 0 => Ok(Id::new(row)),
            _ => Err(Error::Corrupt("a method belongs to no type")),
        }
    }

    /// A type, then the type that encloses it, and so on outwards.
    pub fn nesting(&self, innermost: Id<TypeDef>) -> Result<Vec<Id<TypeDef>>> {
        let mut chain = vec![innermost];
        while let Some((_, row)) = self
            .tables
            .rows_of::<NestedClass>(chain[chain.len() - 1].token())?
            .first()
        {
            if chain.len() == MAX_NESTING {
                return Err(TOO_NESTED);
            }
            chain.push(row.enclosing);
        }
        Ok(chain)
    }

    /// The full name of a TypeDef or TypeRef.
    pub fn type_name(&self, token: Token) -> Result<TypeName> {
        Ok(self.scoped_type_name(token)?.0)
    }

    /// The same, with the AssemblyRef where the type is another assembly's.
    pub(super) fn scoped_type_name(
        &self,
        token: Token,
    ) -> Result<(TypeName, Option<Id<rows::AssemblyRef>>)> {
        let mut parts = Vec::new();
        let mut scope = token;
        if let Some(definition) = token.id::<TypeDef>() {
            for id in self.nesting(definition)? {
                let row = self.tables.get(id)?;
                parts.push((row.namespace, row.name));
            }
        }
        while let Some(reference) = scope.id::<TypeRef>() {
            if parts.len() == MAX_NESTING {
                return Err(TOO_NESTED);
            }
            let row = self.tables.get(reference)?;
            parts.push((row.namespace, row.name));
            scope = row.scope;
        }
        let &(namespace, _) = parts
            .last()
            .ok_or(Error::Corrupt("a type is neither defined nor referenced"))?;
        let text = |at| Ok(self.tables.string(at)?.into_owned());
        let path = parts
            .iter()
            .rev()
            .map(|part| text(part.1))
            .collect::<Result<_>>()?;
        Ok((
            TypeName {
                namespace: text(namespace)?,
                path,
            },
            scope.id(),
        ))
    }

    /// The namespace and own name of a TypeDef or TypeRef, without allocating. Empty for other tokens.
    pub fn short_name(&self, token: Token) -> Result<(&[u8], &[u8])> {
        let (namespace, name) = match token.table {
            Table::TypeDef => self
                .tables
                .get::<TypeDef>(Id::new(token.row))
                .map(|row| (row.namespace, row.name))?,
            Table::TypeRef => self
                .tables
                .get::<TypeRef>(Id::new(token.row))
                .map(|row| (row.namespace, row.name))?,
            _ => return Ok((b"", b"")),
        };
        Ok((
            self.tables.string_bytes(namespace)?,
            self.tables.string_bytes(name)?,
        ))
    }

    /// Whether a TypeDef or TypeRef is the top-level type of this name.
    pub fn is_type(&self, token: Token, namespace: &str, name: &str) -> Result<bool> {
        Ok(self.short_name(token)? == (namespace.as_bytes(), name.as_bytes()))
    }

    /// A type of this assembly, by its reflection name.
    pub fn find_type(&self, name: &str) -> Result<Option<Id<TypeDef>>> {
        let entry = |id: Id<TypeDef>| Ok((self.type_name(id.token())?.reflection(), id));
        Ok(cached(&self.types_by_name, || {
            self.tables.ids().map(entry).collect()
        })?
        .get(name)
        .copied())
    }

    /// The names of a type's or method's generic parameters. A nested type repeats its parents'.
    pub fn generic_parameters(&self, owner: Token) -> Result<Vec<String>> {
        let mut rows = self.tables.rows_of::<GenericParam>(owner)?;
        rows.sort_by_key(|(_, row)| row.number);
        rows.iter()
            .map(|(_, row)| Ok(self.tables.string(row.name)?.into_owned()))
            .collect()
    }
}

pub(super) fn cached<T>(cache: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cache.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cache.get_or_init(|| value))
}
