//! The methods of the target's types, found by name in the metadata.

use anyhow::Result;

use crate::metadata::ecma::flags::access;
use crate::metadata::ecma::flags::method::{NEW_SLOT, VIRTUAL};
use crate::metadata::ecma::il::{self, op};
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::ecma::signature::{self, MethodSignature};
use crate::metadata::ecma::{Id, Token};
use crate::metadata::symbols::Assembly;
use crate::runtime::values::signatures::SignatureScope;
use crate::runtime::values::{Definition, Field, Type};

pub const CONSTRUCTOR: &str = ".ctor";
const COMPILER_SERVICES: &str = "System.Runtime.CompilerServices";

/// A method of one of the target's types.
#[derive(Clone)]
pub struct Method {
    /// The type that declares the method, with its type arguments.
    pub owner: Type,
    /// The definition of `owner`.
    pub definition: Definition,
    pub id: Id<MethodDef>,
    /// The name, without the interface of an explicit implementation.
    pub name: String,
    /// For an explicit implementation, the interface as the method's name spells it.
    pub interface: Option<String>,
    pub signature: MethodSignature,
    pub is_static: bool,
    /// The `MethodAttributes`.
    pub flags: u16,
}

impl Method {
    /// Reads one of the methods that `owner` declares.
    pub fn read(
        owner: &Type,
        id: Id<MethodDef>,
        name: &str,
        interface: Option<&str>,
    ) -> Option<Self> {
        let definition = owner.definition.clone()?;
        let row = definition.assembly.tables.get(id).ok()?;
        Some(Self {
            owner: owner.clone(),
            id,
            name: name.to_owned(),
            interface: interface.map(str::to_owned),
            signature: definition.assembly.method_signature(id).ok()?,
            is_static: row.is_static(),
            flags: row.flags,
            definition,
        })
    }

    /// The methods of this name that a type itself declares, with its explicit implementations first.
    pub fn declared_by(owner: &Type, name: &str) -> Vec<Self> {
        let mut methods = Vec::new();
        for (id, full_name) in owner.methods() {
            let Some(prefix) = full_name.strip_suffix(name) else {
                continue;
            };
            let interface = prefix.strip_suffix('.');
            if prefix.is_empty() || interface.is_some() {
                methods.extend(Self::read(owner, *id, name, interface));
            }
        }
        methods.sort_by_key(|method| method.interface.is_none());
        methods
    }

    /// The methods of this name that a type has, with those of the most derived type first.
    /// Explicit implementations count only if there is no other.
    pub fn candidates(ty: &Type, name: &str) -> Vec<Self> {
        let mut methods = Self::all_in_lineage(ty, name);
        if methods.iter().any(|method| method.interface.is_none()) {
            methods.retain(|method| method.interface.is_none());
        }
        methods
    }

    /// Every method of this name in a type and its bases, with those of the most derived type first.
    pub fn all_in_lineage(ty: &Type, name: &str) -> Vec<Self> {
        let owners = ty.lineage();
        owners
            .flat_map(|owner| Self::declared_by(&owner, name))
            .collect()
    }

    pub fn is_constructor(&self) -> bool {
        self.name == CONSTRUCTOR
    }

    /// Whether a method named `get_…` is the getter of an instance property, and not of a static one or an indexer.
    pub fn is_instance_getter(&self) -> bool {
        !self.is_static && self.signature.parameters.is_empty()
    }

    pub fn is_private(&self) -> bool {
        self.flags & access::MASK == access::PRIVATE
    }

    pub fn is_virtual(&self) -> bool {
        self.flags & VIRTUAL != 0
    }

    /// Whether the method overrides one of its base's, as opposed to hiding it or being the first of its name.
    pub fn is_override(&self) -> bool {
        // An override with a narrower return type has a new slot, and the compiler marks it.
        let is_covariant = || self.has_compiler_attribute("PreserveBaseOverridesAttribute");
        self.is_virtual() && (self.flags & NEW_SLOT == 0 || is_covariant())
    }

    /// The type that a part of the method's signature stands for, given the method's own type arguments.
    pub fn resolve(&self, written: &signature::Type, type_arguments: &[Type]) -> Result<Type> {
        self.in_scope(type_arguments, |scope| scope.resolve(written))
    }

    /// Does the work in the scope of the method's signature and body, given the method's own type arguments.
    pub fn in_scope<T>(
        &self,
        type_arguments: &[Type],
        work: impl FnOnce(&SignatureScope) -> T,
    ) -> T {
        work(&SignatureScope {
            target: &self.owner.target,
            module: &self.definition.module,
            type_arguments: &self.owner.arguments(),
            method_arguments: type_arguments,
        })
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.id == other.id && self.owner.is_defined_in(&other.definition.module)
    }

    /// Whether the compiler has written the method, as it does an auto-property's accessors and a record's `==`.
    pub fn is_generated(&self) -> bool {
        self.has_compiler_attribute("CompilerGeneratedAttribute")
    }

    /// Whether a method of a struct is declared not to change it.
    pub fn is_read_only(&self) -> bool {
        self.has_compiler_attribute("IsReadOnlyAttribute")
    }

    fn has_compiler_attribute(&self, name: &str) -> bool {
        has_compiler_attribute(&self.definition.assembly, self.id.token(), name)
    }

    /// The field that an accessor returns or sets, if it does nothing else, with the type that declares the field.
    pub fn backing_field(&self) -> Option<(Type, Field)> {
        let assembly = &self.definition.assembly;
        let code = il::decode(&assembly.method_body(self.id).ok()?).ok()?;
        let steps: Vec<_> = code
            .iter()
            .map(|each| (each.opcode, each.operand))
            .collect();
        let access = match steps[..] {
            [(op::LDARG, 0), (op::LDFLD, _), (op::RET, _)] if !self.is_static => code[1],
            [(op::LDARG, 0), (op::LDARG, 1), (op::STFLD, _), (op::RET, _)] if !self.is_static => {
                code[2]
            }
            [(op::LDSFLD, _), (op::RET, _)] if self.is_static => code[0],
            [(op::LDARG, 0), (op::STSFLD, _), (op::RET, _)] if self.is_static => code[1],
            _ => return None,
        };
        let token = access.token()?;
        if let Some(found) = self.owner.field_by_token(&self.definition.module, token) {
            return Some(found);
        }
        // A generic type names its own fields through a reference to itself.
        let (class, name) = assembly.member(token).ok()?;
        let owner = self.in_scope(&[], |scope| scope.resolve_token(class?).ok())?;
        let field = owner
            .fields()
            .iter()
            .find(|each| each.name == name)?
            .clone();
        Some((owner, field))
    }
}

/// Whether the compiler has marked a type or a member with this attribute of its own.
pub fn has_compiler_attribute(assembly: &Assembly, owner: Token, name: &str) -> bool {
    let found = assembly.find_attribute(owner, COMPILER_SERVICES, name);
    found.is_ok_and(|attribute| attribute.is_some())
}
