//! A method or field as an instruction names it.

use std::rc::Rc;

use super::module::Generics;
use super::{Method, Module, Ty};
use crate::metadata::ecma::rows::{Field, MemberRef, MethodDef, MethodSpec, TypeDef};
use crate::metadata::ecma::signature::{self, MethodSignature};
use crate::metadata::ecma::{Id, Token};

const HAS_THIS: u8 = 0x20;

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
}

impl Module {
    /// The method of a MethodDef, MemberRef or MethodSpec.
    pub fn callee(self: &Rc<Self>, mut token: Token, generics: Generics<'_>) -> Option<Callee> {
        let tables = &self.assembly.tables;
        let mut type_arguments = Vec::new();
        if let Some(id) = token.id::<MethodSpec>() {
            let row = self.row(id)?;
            let arguments = self.read(tables.blob(row.instantiation).and_then(signature::instantiation))?;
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
        let own = Generics { class: owner.arguments(), method: &type_arguments };
        Some(Callee {
            has_this: signature.header & HAS_THIS != 0,
            parameters: signature.parameters.iter().map(|of| self.ty(of, own)).collect(),
            returns: self.ty(&signature.returns, own),
            name: name.into_owned(),
            module: self.clone(),
            owner,
            type_arguments,
            token,
            signature,
        })
    }

    /// The class that declares a Field or MemberRef.
    pub fn field_owner(&self, token: Token, generics: Generics<'_>) -> Option<Ty> {
        let owner = match token.id::<Field>() {
            Some(field) => {
                let tables = &self.assembly.tables;
                let (mut low, mut high) = (1, tables.count::<TypeDef>() + 1);
                while high - low > 1 {
                    let middle = low + (high - low) / 2;
                    let first = self.row(Id::<TypeDef>::new(middle))?.field_list;
                    if first.row() <= field.row() { low = middle } else { high = middle }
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
        let mut method = match self.token.id::<MethodDef>() {
            Some(id) => self.module.method(id)?,
            None => {
                let open = |module: &Module, signature: &MethodSignature| -> Vec<Ty> {
                    let types = signature.parameters.iter().chain([&signature.returns]);
                    types.map(|of| module.ty(of, Generics::default())).collect()
                };
                let wanted = (self.signature.generic_count, open(&self.module, &self.signature));
                let class = self.module.world()?.own_class(&self.owner)?;
                class.lineage().flat_map(|class| class.methods_named(&self.name)).find(|method| {
                    let signature = method.signature();
                    (signature.generic_count, open(method.module(), &signature)) == wanted
                })?
            }
        };
        method.arguments.clone_from(&self.type_arguments);
        Some(method)
    }

    /// The method that a class runs for this virtual one.
    pub fn dispatch(&self, receiver: &super::Class) -> Option<Method> {
        let fits = |method: &Method| {
            method.is_virtual()
                && method.name().rsplit('.').next() == Some(&self.name)
                && method.parameter_types() == self.parameters
        };
        let closed = |method| Method { arguments: self.type_arguments.clone(), ..method };
        receiver.lineage().flat_map(|class| class.methods()).map(closed).find(fits)
    }
}
