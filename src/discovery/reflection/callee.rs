//! A method as an instruction names it.

use std::cell::OnceCell;
use std::rc::Rc;

use super::memo::remember;
use super::{Generics, Method, Module, Ty};
use crate::metadata::ecma::Token;
use crate::metadata::ecma::rows::{MemberRef, MethodDef, MethodSpec};
use crate::metadata::ecma::signature::{self, MethodSignature};

/// The method of a call, with the call's type arguments put into its types. Its definition need not be at hand.
pub struct Callee {
    pub owner: Ty,
    pub name: String,
    pub type_arguments: Vec<Ty>,
    pub has_this: bool,
    pub parameters: Vec<Ty>,
    pub returns: Ty,
    /// The assembly that makes the call.
    module: Rc<Module>,
    /// The MethodDef or MemberRef in that assembly.
    token: Token,
    signature: MethodSignature,
    definition: OnceCell<Option<Method>>,
}

impl Module {
    /// The method of a MethodDef, MemberRef or MethodSpec.
    pub fn callee(self: &Rc<Self>, token: Token, generics: Generics<'_>) -> Option<Rc<Callee>> {
        let read = || self.read_callee(token, generics).map(Rc::new);
        let is_same_everywhere = generics.is_empty() || token.id::<MethodDef>().is_some();
        if is_same_everywhere && self.has_world() {
            remember(&self.memos.callees, token, read)
        } else {
            read()
        }
    }

    fn read_callee(self: &Rc<Self>, mut token: Token, generics: Generics<'_>) -> Option<Callee> {
        let tables = &self.assembly.tables;
        let mut type_arguments = Vec::new();
        if let Some(id) = token.id::<MethodSpec>() {
            let row = self.row(id)?;
            let blob = self.read(tables.blob(row.instantiation))?;
            let arguments = self.read(signature::instantiation(blob))?;
            type_arguments = self.types(&arguments, generics);
            token = row.method;
        }
        let blob = match token.id::<MemberRef>() {
            Some(id) => self.row(id)?.signature,
            None => self.row(token.id::<MethodDef>()?)?.signature,
        };
        let signature = self.read(tables.blob(blob).and_then(signature::method))?;
        let (owner, name) = self.read(self.assembly.member(token))?;
        let owner = self.token_type(owner?, generics);
        let own_generics = Generics {
            class: owner.arguments(),
            method: &type_arguments,
        };
        Some(Callee {
            has_this: signature.has_this(),
            parameters: self.types(&signature.parameters, own_generics),
            returns: self.ty(&signature.returns, own_generics),
            name: name.into_owned(),
            module: self.clone(),
            owner,
            type_arguments,
            token,
            signature,
            definition: OnceCell::new(),
        })
    }
}

impl Callee {
    /// The method's definition, if that is at hand and not the framework's.
    pub fn resolve(&self) -> Option<Method> {
        self.definition
            .get_or_init(|| self.find_definition())
            .clone()
    }

    /// The definition, if [`Self::resolve`] has found it already.
    pub fn known_definition(&self) -> Option<&Method> {
        self.definition.get()?.as_ref()
    }

    fn find_definition(&self) -> Option<Method> {
        let mut method = match self.token.id::<MethodDef>() {
            Some(id) => self.module.method(id)?,
            None => self.find_by_signature()?,
        };
        method.arguments.clone_from(&self.type_arguments);
        Some(method)
    }

    /// Finds the method of a MemberRef by its name and signature, in its owner or in a base of that.
    fn find_by_signature(&self) -> Option<Method> {
        let wanted = OpenSignature::new(&self.module, &self.signature);
        let class = self.module.world()?.own_class(&self.owner)?;
        class
            .lineage()
            .flat_map(|class| class.methods_named(&self.name))
            .find(|method| OpenSignature::new(method.module(), &method.signature()) == wanted)
    }

    /// The method's name for a message: `Class.Method`.
    pub fn written_name(&self) -> String {
        format!("{}.{}", self.owner.csharp(), self.name)
    }
}

/// A signature in a form that can be compared across assemblies. Its generic parameters stay as they are.
#[derive(PartialEq)]
struct OpenSignature {
    generic_count: u32,
    parameters: Vec<Ty>,
    returns: Ty,
}

impl OpenSignature {
    fn new(module: &Module, signature: &MethodSignature) -> Self {
        Self {
            generic_count: signature.generic_count,
            parameters: module.types(&signature.parameters, Generics::default()),
            returns: module.ty(&signature.returns, Generics::default()),
        }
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
