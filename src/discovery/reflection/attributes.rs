//! The attributes on a type, member or parameter.

use std::rc::Rc;

use super::module::Generics;
use super::{Module, Ty, is_platform};
use crate::metadata::ecma::attribute::Arguments;
use crate::metadata::ecma::{Token, Value};
use crate::metadata::symbols;

#[derive(Clone, Default)]
pub struct Attributes(Vec<(Ty, Rc<Module>, symbols::Attribute)>);

/// One attribute, decoded.
pub struct Attribute {
    pub arguments: Arguments,
    module: Rc<Module>,
    raw: symbols::Attribute,
}

impl Module {
    pub fn attributes(self: &Rc<Self>, owner: Token) -> Attributes {
        let typed = |raw: symbols::Attribute| {
            (
                self.token_type(raw.class, Generics::default()),
                self.clone(),
                raw,
            )
        };
        Attributes(
            self.read(self.assembly.attributes(owner))
                .into_iter()
                .flatten()
                .map(typed)
                .collect(),
        )
    }
}

/// Names are given in full, less `Attribute`.
fn is_named(ty: &Ty, name: &str) -> bool {
    ty.name().strip_suffix("Attribute") == Some(name)
}

impl Attributes {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(ty, ..)| is_named(ty, name))
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Attribute> {
        self.0
            .iter()
            .filter(move |(ty, ..)| is_named(ty, name))
            .filter_map(|(_, module, raw)| Attribute::decode(module, *raw))
    }

    /// Each attribute's class, with a way to decode it.
    pub fn each(&self) -> impl Iterator<Item = (&Ty, impl Fn() -> Option<Attribute>)> {
        self.0
            .iter()
            .map(|(ty, module, raw)| (ty, move || Attribute::decode(module, *raw)))
    }

    pub fn find(&self, name: &str) -> Option<Attribute> {
        self.all(name).next()
    }

    /// The first argument of the first such attribute.
    pub fn text(&self, name: &str) -> Option<String> {
        self.find(name)?.text(0).map(str::to_owned)
    }

    /// The first attribute of a class of the program's own that derives from one for which `is_base` holds.
    pub fn derived(&self, is_base: impl Fn(&str) -> bool) -> Option<&Ty> {
        let derives = |ty: &Ty, module: &Module| {
            let base = module.world()?.own_class(ty)?.platform_base()?;
            Some(is_base(base.name()))
        };
        let mut own = self.0.iter().filter(|(ty, ..)| !is_platform(ty.home()));
        own.find(|(ty, module, _)| derives(ty, module) == Some(true))
            .map(|(ty, ..)| ty)
    }
}

impl FromIterator<Self> for Attributes {
    fn from_iter<T: IntoIterator<Item = Self>>(groups: T) -> Self {
        Self(groups.into_iter().flat_map(|group| group.0).collect())
    }
}

impl Attribute {
    fn decode(module: &Rc<Module>, raw: symbols::Attribute) -> Option<Self> {
        Some(Self {
            arguments: module.read(module.assembly.arguments(raw))?,
            module: module.clone(),
            raw,
        })
    }

    pub fn fixed(&self, index: usize) -> Option<&Value> {
        self.arguments.fixed.get(index)
    }

    pub fn text(&self, index: usize) -> Option<&str> {
        self.fixed(index)?.as_str()
    }

    pub fn integer(&self, index: usize) -> Option<i64> {
        self.fixed(index)?.as_integer()?.try_into().ok()
    }

    pub fn named(&self, name: &str) -> Option<&Value> {
        self.arguments
            .named
            .iter()
            .rev()
            .find(|(own, _)| own == name)
            .map(|(_, value)| value)
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.named(name) == Some(&Value::Bool(true))
    }

    /// The type in a `typeof`.
    pub fn ty(&self, value: Option<&Value>) -> Option<Ty> {
        if let Value::Type(name) = value? {
            Some(Ty::parse(name, &self.module.name))
        } else {
            None
        }
    }

    /// The types of its constructor's parameters.
    pub fn parameter_types(&self) -> Vec<Ty> {
        let signature = self
            .module
            .read(self.module.assembly.constructor_signature(self.raw));
        signature
            .iter()
            .flat_map(|each| &each.parameters)
            .map(|of| self.module.ty(of, Generics::default()))
            .collect()
    }
}
