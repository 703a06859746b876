//! A method or field as an instruction names it.

use std::cell::OnceCell;
use std::rc::Rc;

use super::module::Generics;
use super::{Method, Module, Ty};
use crate::metadata::ecma::rows::{Field, MemberRef, MethodDef, MethodSpec, TypeDef};
use crate::metadata::ecma::signature::{self, MethodSignature};
use crate::metadata::ecma::{Id, Token};

const HAS_THIS: u8 = 0x20;
const INIT_ONLY: u16 = 0x20;

pub struct Callee {
    pub owner: Ty,
    pub name: String,
    pub type_arguments: Vec<Ty>,
    pub has_this: bool,
    pub parameters: Vec<Ty>,
    pub returns: Ty,
    module: Rc<Module>,
    token: Token,
    signature: MethodSignature,
    definition: OnceCell<Option<Method>>,
}

/// A field as an instruction names it.
#[derive(Clone, PartialEq)]
pub struct FieldReference {
    pub owner: Ty,
    pub name: Rc<str>,
    /// The field's token in the module that names it.
    pub token: Token,
    /// Whether it is known to be `readonly`.
    pub is_read_only: bool,
}

impl Module {
    /// The method of a MethodDef, MemberRef or MethodSpec.
    pub fn callee(self: &Rc<Self>, mut token: Token, generics: Generics<'_>) -> Option<Callee> {
        let tables = &self.assembly.tables;
        let mut type_arguments = Vec::new();
        if let Some(id) = token.id::<MethodSpec>() {
            let row = self.row(id)?;
            let arguments = self.read(
                tables
                    .blob(row.instantiation)
                    .and_then(signature::instantiation),
            )?;
            type_arguments = arguments.iter().map(|of| self.ty(of, generics)).collect();
            token = row.method;
        }
        let blob = match token.id::<MemberRef>() {
            Some(id) => self.row(id)?.signature,
            None => self.row(token.id::<MethodDef>()?)?.signature,
        };
        let signature = self.read(tables.blob(blob).and_then(signature::method))?;
        let (owner, name) = self.read(self.assembly.member(token))?;
        let owner = self.token_type(owner?, generics);
        let own = Generics {
            class: owner.arguments(),
            method: &type_arguments,
        };
        Some(Callee {
            has_this: signature.header & HAS_THIS != 0,
            parameters: signature
                .parameters
                .iter()
                .map(|of| self.ty(of, own))
                .collect(),
            returns: self.ty(&signature.returns, own),
            name: name.into_owned(),
            module: self.clone(),
            owner,
            type_arguments,
            token,
            signature,
            definition: OnceCell::new(),
        })
    }

    /// The field of a Field or MemberRef.
    pub fn field(&self, token: Token, generics: Generics<'_>) -> Option<FieldReference> {
        let name = self.read(self.assembly.member(token))?.1.into();
        let is_read_only = token
            .id::<Field>()
            .and_then(|id| self.row(id))
            .is_some_and(|row| row.flags & INIT_ONLY != 0);
        Some(FieldReference {
            owner: self.field_owner(token, generics)?,
            name,
            token,
            is_read_only,
        })
    }

    fn field_owner(&self, token: Token, generics: Generics<'_>) -> Option<Ty> {
        let owner = match token.id::<Field>() {
            Some(field) => {
                let tables = &self.assembly.tables;
                let (mut low, mut high) = (1, tables.count::<TypeDef>() + 1);
                while high - low > 1 {
                    let middle = low + (high - low) / 2;
                    let first = self.row(Id::<TypeDef>::new(middle))?.field_list;
                    if first.row() <= field.row() {
                        low = middle
                    } else {
                        high = middle
                    }
                }
                Id::<TypeDef>::new(low).token()
            }
            None => self.row(token.id::<MemberRef>()?)?.class,
        };
        Some(self.token_type(owner, generics))
    }
}

impl Callee {
    /// Its definition, if that is at hand and not the framework's.
    pub fn resolve(&self) -> Option<Method> {
        self.definition
            .get_or_init(|| self.find_definition())
            .clone()
    }

    fn find_definition(&self) -> Option<Method> {
        let mut method = match self.token.id::<MethodDef>() {
            Some(id) => self.module.method(id)?,
            None => {
                let open = |module: &Module, signature: &MethodSignature| -> Vec<Ty> {
                    let types = signature.parameters.iter().chain([&signature.returns]);
                    types.map(|of| module.ty(of, Generics::default())).collect()
                };
                let wanted = (
                    self.signature.generic_count,
                    open(&self.module, &self.signature),
                );
                let class = self.module.world()?.own_class(&self.owner)?;
                class
                    .lineage()
                    .flat_map(|class| class.methods_named(&self.name))
                    .find(|method| {
                        let signature = method.signature();
                        (signature.generic_count, open(method.module(), &signature)) == wanted
                    })?
            }
        };
        method.arguments.clone_from(&self.type_arguments);
        Some(method)
    }

    /// `Class.Method`, for a message.
    pub fn written_name(&self) -> String {
        format!("{}.{}", self.owner.csharp(), self.name)
    }
}

impl PartialEq for Callee {
    fn eq(&self, other: &Self) -> bool {
        self.owner == other.owner
            && self.name == other.name
            && self.type_arguments == other.type_arguments
            && self.parameters == other.parameters
    }
}
