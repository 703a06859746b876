//! The attributes on a type, member or parameter.

use std::rc::Rc;

use super::{Generics, Module, Ty, is_platform};
use crate::metadata::ecma::attribute::{ArgumentType, Arguments};
use crate::metadata::ecma::{Id, Token, Value, rows};
use crate::metadata::symbols;

/// A list of attributes, whose arguments are decoded only when asked for.
///
/// Its methods take an attribute's full name without the ending `Attribute`, such as `System.Obsolete`.
#[derive(Clone, Default)]
pub struct Attributes(Vec<Undecoded>);

/// One attribute whose arguments have not been decoded.
#[derive(Clone)]
struct Undecoded {
    class: Ty,
    module: Rc<Module>,
    raw: symbols::Attribute,
}

impl Undecoded {
    fn is_named(&self, name: &str) -> bool {
        self.class.name().strip_suffix("Attribute") == Some(name)
    }

    fn decode(&self) -> Option<Attribute> {
        Some(Attribute {
            arguments: self.module.read(self.module.assembly.arguments(self.raw))?,
            module: self.module.clone(),
            raw: self.raw,
        })
    }

    /// The framework's class that this attribute derives from, if it is of a class of the program's own.
    fn platform_base(&self) -> Option<Ty> {
        if is_platform(self.class.home()) {
            return None;
        }
        self.module.world()?.own_class(&self.class)?.platform_base()
    }
}

/// One attribute, decoded.
pub struct Attribute {
    pub arguments: Arguments,
    module: Rc<Module>,
    raw: symbols::Attribute,
}

impl Module {
    /// The attributes on a type, member or parameter of this assembly.
    pub fn attributes(self: &Rc<Self>, owner: Token) -> Attributes {
        let found = self
            .read(self.assembly.attributes(owner))
            .unwrap_or_default();
        let with_class = |raw: symbols::Attribute| Undecoded {
            class: self.token_type(raw.class, Generics::default()),
            module: self.clone(),
            raw,
        };
        Attributes(found.into_iter().map(with_class).collect())
    }

    /// The attributes on the assembly itself.
    pub fn assembly_attributes(self: &Rc<Self>) -> Attributes {
        self.attributes(Id::<rows::Assembly>::new(1).token())
    }
}

impl Attributes {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|attribute| attribute.is_named(name))
    }

    /// The attributes of this name that can be decoded.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Attribute> {
        self.0
            .iter()
            .filter(move |attribute| attribute.is_named(name))
            .filter_map(Undecoded::decode)
    }

    /// Each attribute's class, with a function that decodes the attribute.
    pub fn each(&self) -> impl Iterator<Item = (&Ty, impl Fn() -> Option<Attribute>)> {
        self.0
            .iter()
            .map(|attribute| (&attribute.class, move || attribute.decode()))
    }

    /// The first attribute of this name that can be decoded.
    pub fn find(&self, name: &str) -> Option<Attribute> {
        self.all(name).next()
    }

    /// The string that is the first argument of the first attribute of this name.
    pub fn text(&self, name: &str) -> Option<String> {
        self.find(name)?.text(0).map(str::to_owned)
    }

    /// The class of the first attribute that the program itself derives from a class whose name `is_base` accepts.
    pub fn derived(&self, is_base: impl Fn(&str) -> bool) -> Option<&Ty> {
        let found = self.0.iter().find(|attribute| {
            attribute
                .platform_base()
                .is_some_and(|base| is_base(base.name()))
        })?;
        Some(&found.class)
    }
}

impl FromIterator<Self> for Attributes {
    fn from_iter<T: IntoIterator<Item = Self>>(groups: T) -> Self {
        Self(groups.into_iter().flat_map(|group| group.0).collect())
    }
}

impl Attribute {
    /// An argument of the constructor.
    pub fn fixed(&self, index: usize) -> Option<&Value> {
        self.arguments.fixed.get(index)
    }

    /// An argument of the constructor, if it is a string.
    pub fn text(&self, index: usize) -> Option<&str> {
        self.fixed(index)?.as_str()
    }

    /// An argument of the constructor, if it is an integer or an enum.
    pub fn integer(&self, index: usize) -> Option<i64> {
        self.fixed(index)?.as_integer()?.try_into().ok()
    }

    /// The value that is given to a field or property. If there are several, the last counts.
    pub fn named(&self, name: &str) -> Option<&Value> {
        self.arguments
            .named
            .iter()
            .rev()
            .find(|(own, _)| own == name)
            .map(|(_, value)| value)
    }

    /// Whether a field or property is given the value `true`.
    pub fn is_set(&self, name: &str) -> bool {
        self.named(name) == Some(&Value::Bool(true))
    }

    /// The type that one of this attribute's arguments names, if the argument is a `typeof`.
    pub fn ty(&self, value: Option<&Value>) -> Option<Ty> {
        if let Value::Type(name) = value? {
            Some(Ty::parse(name, &self.module.name))
        } else {
            None
        }
    }

    /// The type of the first value that is passed as an `object`, if that is a built-in type or an enum.
    pub fn boxed_type(&self) -> Option<Ty> {
        match self.arguments.boxed_types.first()? {
            ArgumentType::Primitive(kind) => Some(Ty::primitive(*kind)),
            ArgumentType::Enum(name) => Some(Ty::parse(name, &self.module.name)),
            ArgumentType::Type | ArgumentType::Array(_) => None,
        }
    }

    /// The types of its constructor's parameters.
    pub fn parameter_types(&self) -> Vec<Ty> {
        match self
            .module
            .read(self.module.assembly.constructor_signature(self.raw))
        {
            Some(signature) => self
                .module
                .types(&signature.parameters, Generics::default()),
            None => Vec::new(),
        }
    }
}
