//! A method, with the type arguments of its class and its own.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::class::{NULLABLE, adjusted};
use super::module::Generics;
use super::{Attributes, Class, Module, Ty};
use crate::discovery::model::Place;
use crate::metadata::ecma::rows::{MethodDef, Param};
use crate::metadata::ecma::signature::{MethodSignature, Type};
use crate::metadata::ecma::{Id, Primitive, Value};
use crate::metadata::symbols::literal;

const FINAL: u16 = 0x20;
const VIRTUAL: u16 = 0x40;
const NEW_SLOT: u16 = 0x100;
const ABSTRACT: u16 = 0x400;
const SPECIAL_NAME: u16 = 0x800;
const OPTIONAL: u16 = 0x10;
const MAX_OVERRIDES: usize = 64;

#[derive(Clone)]
pub struct Method {
    pub class: Class,
    pub id: Id<MethodDef>,
    pub arguments: Vec<Ty>,
}

/// A parameter, or the return value.
pub struct Parameter {
    pub name: String,
    pub ty: Ty,
    pub attributes: Attributes,
    pub is_optional: bool,
    /// `Null` also stands for the `default` of a struct.
    pub default: Option<Value>,
    declared: Type,
}

impl Method {
    pub(super) fn new(class: Class, id: Id<MethodDef>) -> Self {
        Self {
            class,
            id,
            arguments: Vec::new(),
        }
    }

    pub fn module(&self) -> &Rc<Module> {
        &self.class.module
    }

    /// The same for all instantiations.
    pub fn identity(&self) -> (Rc<str>, u32) {
        (self.module().name.clone(), self.id.row())
    }

    pub fn generics(&self) -> Generics<'_> {
        Generics {
            class: self.class.ty.arguments(),
            method: &self.arguments,
        }
    }

    pub fn name(&self) -> Cow<'_, str> {
        self.module()
            .read(self.module().assembly.method_name(self.id))
            .unwrap_or_default()
    }

    fn flags(&self) -> u16 {
        self.module().row(self.id).map_or(0, |row| row.flags)
    }

    pub fn is_static(&self) -> bool {
        self.module()
            .row(self.id)
            .is_some_and(|row| row.is_static())
    }

    pub fn is_public(&self) -> bool {
        self.flags() & 7 == 6
    }

    pub fn is_private(&self) -> bool {
        self.flags() & 7 <= 1
    }

    pub fn is_virtual(&self) -> bool {
        self.flags() & VIRTUAL != 0
    }

    /// Whether it starts a virtual method of its own, and so overrides none by its name.
    pub fn is_new_slot(&self) -> bool {
        self.flags() & NEW_SLOT != 0
    }

    /// Whether a derived class can override it.
    pub fn can_be_overridden(&self) -> bool {
        self.is_virtual() && self.flags() & FINAL == 0 && !self.class.is_sealed()
    }

    pub fn is_abstract(&self) -> bool {
        self.flags() & ABSTRACT != 0
    }

    /// Whether it is an accessor, an operator or a constructor.
    pub fn has_special_name(&self) -> bool {
        self.flags() & SPECIAL_NAME != 0
    }

    pub fn is_constructor(&self) -> bool {
        matches!(&*self.name(), ".ctor" | ".cctor")
    }

    pub fn return_type(&self) -> Ty {
        self.module().ty(&self.signature().returns, self.generics())
    }

    pub fn has_body(&self) -> bool {
        self.module().row(self.id).is_some_and(|row| row.rva != 0)
    }

    pub fn signature(&self) -> MethodSignature {
        self.module()
            .read(self.module().assembly.method_signature(self.id))
            .unwrap_or(MethodSignature {
                header: 0,
                generic_count: 0,
                returns: Type::Primitive(Primitive::Void),
                parameters: Vec::new(),
            })
    }

    pub fn parameter_types(&self) -> Vec<Ty> {
        self.signature()
            .parameters
            .iter()
            .map(|of| self.module().ty(of, self.generics()))
            .collect()
    }

    pub fn attributes(&self) -> Attributes {
        self.module().attributes(self.id.token())
    }

    /// The base class's method that this one overrides.
    pub fn overridden(&self) -> Option<Self> {
        if self.flags() & (VIRTUAL | NEW_SLOT) != VIRTUAL {
            return None;
        }
        let (name, types) = (self.name(), self.parameter_types());
        let mut namesakes = self
            .class
            .lineage()
            .skip(1)
            .flat_map(|class| class.methods_named(&name));
        namesakes.find(|base| base.is_virtual() && base.parameter_types() == types)
    }

    /// This method and those that it overrides, from which it inherits attributes.
    pub fn overrides(&self) -> Vec<Self> {
        std::iter::successors(Some(self.clone()), Self::overridden)
            .take(MAX_OVERRIDES)
            .collect()
    }

    pub fn inherited_attributes(&self) -> Attributes {
        self.overrides().iter().map(Self::attributes).collect()
    }

    pub fn parameters(&self) -> Vec<Parameter> {
        self.declared().split_off(1)
    }

    pub fn returned(&self) -> Parameter {
        self.declared().swap_remove(0)
    }

    /// The return value, then the parameters.
    pub fn declared(&self) -> Vec<Parameter> {
        let (module, signature) = (self.module(), self.signature());
        let bare = |declared: Type| Parameter {
            name: String::new(),
            ty: module.ty(&declared, self.generics()),
            attributes: Attributes::default(),
            is_optional: false,
            default: None,
            declared,
        };
        let mut all: Vec<_> = [signature.returns]
            .into_iter()
            .chain(signature.parameters)
            .map(bare)
            .collect();
        for id in module
            .read(module.assembly.tables.list::<Param, _>(self.id))
            .unwrap_or_default()
        {
            if let Some(row) = module.row(id)
                && let Some(parameter) = all.get_mut(usize::from(row.sequence))
            {
                parameter.name = module.string(row.name);
                parameter.attributes = module.attributes(id.token());
                parameter.is_optional = row.flags & OPTIONAL != 0;
                let constant = module.read(module.assembly.constant(id.token())).flatten();
                parameter.default = constant.or_else(|| decimal_constant(&parameter.attributes));
            }
        }
        all
    }

    /// Whether a parameter takes null: `None` in code without nullable annotations.
    pub fn takes_null(&self, parameter: &Parameter) -> Option<bool> {
        if parameter.ty.is_value_type() {
            return Some(parameter.ty.underlying().is_some());
        }
        let annotation = self.class.annotation(
            &parameter.attributes,
            Some(self.id.token()),
            &parameter.declared,
        );
        let adjust = |may_be_null| {
            adjusted(
                may_be_null,
                &parameter.attributes,
                ["AllowNull", "DisallowNull"],
            )
        };
        if annotation == 0 && adjust(true) != adjust(false) {
            None
        } else {
            Some(adjust(annotation == NULLABLE))
        }
    }

    /// The method that holds its code: for an async method or an iterator, the state machine's.
    pub fn body(&self) -> Option<Self> {
        self.module().method(
            self.module()
                .read(self.module().assembly.body_of(self.id))?
                .method,
        )
    }

    /// `Namespace.Class.Method`, as it was written.
    pub fn written_name(&self) -> String {
        self.module()
            .assembly
            .name_for_frame(self.id)
            .unwrap_or_else(|_| self.name().into_owned())
    }

    pub fn place(&self, offset: Option<u32>) -> Place {
        Place {
            method: self.written_name(),
            source: self.module().line(self.id, offset),
        }
    }
}

fn decimal_constant(attributes: &Attributes) -> Option<Value> {
    let attribute = attributes.find("System.Runtime.CompilerServices.DecimalConstant")?;
    let word = |index| attribute.integer(index).map(|word| u128::from(word as u32));
    let mantissa = word(2)? << 64 | word(3)? << 32 | word(4)?;
    literal::decimal(word(1)? != 0, mantissa, word(0)? as u8)
        .parse()
        .ok()
        .map(Value::Double)
}

impl Eq for Method {}
impl PartialEq for Method {
    fn eq(&self, other: &Self) -> bool {
        (self.id, &self.class.ty, &self.arguments) == (other.id, &other.class.ty, &other.arguments)
    }
}
impl Hash for Method {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.id, &self.class.ty).hash(state);
    }
}
