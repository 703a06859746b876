//! One assembly, and the look-ups that its tables do not answer directly.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use memchr::memmem::Finder;

use super::indexes::Indexes;
use super::types_by_name::TypesByName;
use crate::metadata::ecma::rows::{self, GenericParam, MethodDef, NestedClass, TypeDef, TypeRef};
use crate::metadata::ecma::signature::{self, MethodSignature, Type};
use crate::metadata::ecma::{Id, Image, Metadata, StringRef, Table, Token};
use crate::metadata::names::TypeName;
use crate::metadata::pdb::Pdb;
use crate::metadata::{Error, Result, Source};

const MAX_NESTING: usize = 64;
const TOO_NESTED: Error = Error::Limit("types nest deeper than 64 levels");

/// The files beside an assembly: on disk, or in the same bundle or package.
pub trait Folder: Send + Sync {
    /// Opens a file by its bare name, in any letter case. Gives `None` if there is none.
    fn open(&self, name: &str) -> Option<Result<Source>>;
}

/// An opened assembly. The other files of this folder add the questions that it answers.
pub struct Assembly {
    pub tables: Metadata,
    pub image: Image,
    pub(super) folder: Arc<dyn Folder>,
    /// The assemblies that have been looked for, by name.
    pub(super) references: Mutex<HashMap<String, Option<Arc<Assembly>>>>,
    pub(super) indexes: Indexes,
}

/// The name of one TypeDef or TypeRef, without the types that enclose it.
#[derive(Clone, Copy)]
struct StoredName {
    namespace: StringRef,
    name: StringRef,
}

impl Assembly {
    pub fn new(image: Image, folder: Arc<dyn Folder>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            tables: Metadata::new(image.streams().clone())?,
            image,
            folder,
            references: Mutex::default(),
            indexes: Indexes::default(),
        }))
    }

    /// Opens a file as an assembly. Gives `None` for a native binary.
    pub fn open(file: Source, folder: Arc<dyn Folder>) -> Result<Option<Arc<Self>>> {
        match Image::open(file)? {
            Some(image) => Self::new(image, folder).map(Some),
            None => Ok(None),
        }
    }

    /// The assembly's simple name. A bare module, which is no assembly of its own, gives its file's name.
    pub fn name(&self) -> Result<Cow<'_, str>> {
        let name = match self.tables.count::<rows::Assembly>() {
            0 => self.tables.get::<rows::Module>(Id::new(1))?.name,
            _ => self.tables.get::<rows::Assembly>(Id::new(1))?.name,
        };
        self.tables.string(name)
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

    /// Reads the assembly's PDB, if one is embedded in it or lies beside it.
    pub fn pdb(&self) -> Result<Option<Pdb>> {
        Pdb::of(&self.image, |name| self.file_beside(name))
    }

    /// Opens a file in the assembly's folder. The name comes from an untrusted file, so it may not lead elsewhere.
    pub fn file_beside(&self, name: &str) -> Option<Result<Source>> {
        let is_bare = !name.is_empty() && !name.contains(['/', '\\', ':']);
        if is_bare {
            self.folder.open(name)
        } else {
            None
        }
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

    /// The types of a method's locals, by slot.
    pub fn local_types(&self, method: Id<MethodDef>) -> Result<Vec<Type>> {
        let token = match self.tables.get(method)?.rva {
            0 => None,
            address => self.image.locals_signature(address)?,
        };
        match token.and_then(Token::id::<rows::StandAloneSig>) {
            Some(id) => signature::locals(self.tables.blob(self.tables.get(id)?.signature)?),
            None => Ok(Vec::new()),
        }
    }

    /// The declaring type and the name of a MethodDef, Field, MemberRef or MethodSpec.
    /// A Field gives no declaring type, since its row does not name one.
    pub fn member(&self, mut token: Token) -> Result<(Option<Token>, Cow<'_, str>)> {
        if let Some(spec) = token.id::<rows::MethodSpec>() {
            token = self.tables.get(spec)?.method;
        }
        match token.table {
            Table::Field => {
                let field = self.tables.get::<rows::Field>(Id::new(token.row))?;
                Ok((None, self.tables.string(field.name)?))
            }
            Table::MethodDef => {
                let method = Id::new(token.row);
                let owner = self.declaring_type(method)?;
                Ok((Some(owner.token()), self.method_name(method)?))
            }
            _ => {
                let reference = self.tables.get::<rows::MemberRef>(Id::new(token.row))?;
                Ok((Some(reference.class), self.tables.string(reference.name)?))
            }
        }
    }

    pub fn method_signature(&self, method: Id<MethodDef>) -> Result<MethodSignature> {
        signature::method(self.tables.blob(self.tables.get(method)?.signature)?)
    }

    /// The type that a field is declared with.
    pub fn field_signature(&self, field: Id<rows::Field>) -> Result<Type> {
        signature::field(self.tables.blob(self.tables.get(field)?.signature)?)
    }

    /// The type that a TypeSpec spells, such as a generic type with its arguments.
    pub fn specified_type(&self, spec: Id<rows::TypeSpec>) -> Result<Type> {
        signature::type_spec(self.tables.blob(self.tables.get(spec)?.signature)?)
    }

    pub fn declaring_type(&self, method: Id<MethodDef>) -> Result<Id<TypeDef>> {
        let owners = self
            .indexes
            .method_owners
            .get_or_build(|| self.method_owners())?;
        match owners.get(method.row() as usize) {
            Some(&row) if row != 0 => Ok(Id::new(row)),
            _ => Err(Error::Corrupt("a method belongs to no type")),
        }
    }

    /// Builds the index from each MethodDef row to the row of its declaring type.
    fn method_owners(&self) -> Result<Vec<u32>> {
        let mut owners = vec![0; self.tables.count::<MethodDef>() as usize + 1];
        for owner in self.tables.ids::<TypeDef>() {
            for method in self.tables.list::<MethodDef, _>(owner)? {
                if let Some(slot) = owners.get_mut(method.row() as usize) {
                    *slot = owner.row();
                }
            }
        }
        Ok(owners)
    }

    /// A type, then the type that encloses it, and so on outwards.
    pub fn nesting(&self, innermost: Id<TypeDef>) -> Result<Vec<Id<TypeDef>>> {
        let mut chain = vec![innermost];
        let mut current = innermost;
        while let Some(enclosing) = self.enclosing_type(current)? {
            if chain.len() == MAX_NESTING {
                return Err(TOO_NESTED);
            }
            chain.push(enclosing);
            current = enclosing;
        }
        Ok(chain)
    }

    fn enclosing_type(&self, nested: Id<TypeDef>) -> Result<Option<Id<TypeDef>>> {
        let rows = self.tables.rows_of::<NestedClass>(nested.token())?;
        Ok(rows.first().map(|(_, row)| row.enclosing))
    }

    /// The full name of a TypeDef or TypeRef.
    pub fn type_name(&self, token: Token) -> Result<TypeName> {
        let (name, _) = self.scoped_type_name(token)?;
        Ok(name)
    }

    /// The full name of a TypeDef or TypeRef, and its AssemblyRef if the type is another assembly's.
    pub fn scoped_type_name(
        &self,
        token: Token,
    ) -> Result<(TypeName, Option<Id<rows::AssemblyRef>>)> {
        let mut innermost_first = Vec::new();
        if let Some(definition) = token.id::<TypeDef>() {
            for id in self.nesting(definition)? {
                let TypeDef {
                    namespace, name, ..
                } = self.tables.get(id)?;
                innermost_first.push(StoredName { namespace, name });
            }
        }
        // The scope of a nested TypeRef is the TypeRef that encloses it.
        let mut scope = token;
        while let Some(reference) = scope.id::<TypeRef>() {
            if innermost_first.len() == MAX_NESTING {
                return Err(TOO_NESTED);
            }
            let row = self.tables.get(reference)?;
            innermost_first.push(StoredName {
                namespace: row.namespace,
                name: row.name,
            });
            scope = row.scope;
        }
        let outermost = innermost_first
            .last()
            .ok_or(Error::Corrupt("a type is neither defined nor referenced"))?;
        let mut path = Vec::with_capacity(innermost_first.len());
        for part in innermost_first.iter().rev() {
            path.push(self.tables.string(part.name)?.into_owned());
        }
        let namespace = self.tables.string(outermost.namespace)?.into_owned();
        Ok((TypeName { namespace, path }, scope.id()))
    }

    /// The namespace and own name of a TypeDef or TypeRef, without allocating. Empty for other tokens.
    pub fn short_name(&self, token: Token) -> Result<(&[u8], &[u8])> {
        let stored = match token.table {
            Table::TypeDef => {
                let TypeDef {
                    namespace, name, ..
                } = self.tables.get(Id::new(token.row))?;
                StoredName { namespace, name }
            }
            Table::TypeRef => {
                let TypeRef {
                    namespace, name, ..
                } = self.tables.get(Id::new(token.row))?;
                StoredName { namespace, name }
            }
            _ => return Ok((b"", b"")),
        };
        Ok((
            self.tables.string_bytes(stored.namespace)?,
            self.tables.string_bytes(stored.name)?,
        ))
    }

    /// Whether a TypeDef or TypeRef is the top-level type of this name.
    pub fn is_type(&self, token: Token, namespace: &str, name: &str) -> Result<bool> {
        Ok(self.short_name(token)? == (namespace.as_bytes(), name.as_bytes()))
    }

    /// The methods of this name in all of the assembly's types.
    pub fn methods_named(&self, name: &str) -> Vec<Id<MethodDef>> {
        // Most assemblies never mention the name, and that is quick to find out.
        if matches!(
            self.image
                .mentions(&Finder::new(&name.to_ascii_lowercase())),
            Ok(false)
        ) {
            return Vec::new();
        }
        let is_named = |&id: &Id<MethodDef>| self.method_name(id).is_ok_and(|own| own == name);
        self.tables.ids::<MethodDef>().filter(is_named).collect()
    }

    /// A type of this assembly, by its reflection name.
    pub fn find_type(&self, name: &str) -> Result<Option<Id<TypeDef>>> {
        let index = &self.indexes.types_by_name;
        let types = index.get_or_build(|| TypesByName::of(&self.tables))?;
        Ok(types.find(name))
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
