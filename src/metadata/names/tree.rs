//! The tree of a type's name, which says nothing of how the name is spelled.

use super::TypeName;
use crate::metadata::ecma::Primitive;

/// The name of any type: a definition's name with its type arguments, or a type that is built from other types.
#[derive(Clone, Debug, PartialEq)]
pub enum NameTree {
    Named(NamedType),
    Primitive(Primitive),
    /// A one-dimensional array that starts at 0.
    Vector(Box<Self>),
    /// Any other array.
    Array {
        element: Box<Self>,
        rank: u32,
    },
    Pointer(Box<Self>),
    ByRef(Box<Self>),
    /// A `Nullable<T>`, or a reference type that is annotated with `?`.
    Nullable(Box<Self>),
    Tuple(Vec<TupleItem>),
    FunctionPointer {
        is_unmanaged: bool,
        /// The types of the parameters, then the return type. Empty if they are not known.
        types: Vec<Self>,
    },
    /// Text that is printed as it stands: a generic parameter, a placeholder, or a name that could not be parsed.
    Verbatim(String),
}

/// A class, struct, interface or enum in a [`NameTree`].
#[derive(Clone, Debug, PartialEq)]
pub struct NamedType {
    pub name: TypeName,
    /// The type arguments of the enclosing types, then those of the type itself.
    pub arguments: Vec<NameTree>,
    /// The simple name of the type's assembly, if a parsed name gave one. It is never printed.
    pub assembly: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TupleItem {
    pub ty: NameTree,
    pub name: Option<String>,
}

impl NameTree {
    pub fn named(name: TypeName, arguments: Vec<Self>) -> Self {
        Self::Named(NamedType {
            name,
            arguments,
            assembly: None,
        })
    }

    pub fn verbatim(text: impl Into<String>) -> Self {
        Self::Verbatim(text.into())
    }

    /// A tuple whose items have no names.
    pub fn tuple(types: Vec<Self>) -> Self {
        let items = types.into_iter().map(|ty| TupleItem { ty, name: None });
        Self::Tuple(items.collect())
    }

    /// An array of this type, as C# declares one: a vector if the rank is 1.
    pub fn array(self, rank: u32) -> Self {
        let element = Box::new(self);
        match rank {
            1 => Self::Vector(element),
            _ => Self::Array { element, rank },
        }
    }

    pub fn pointer(self) -> Self {
        Self::Pointer(Box::new(self))
    }

    pub fn by_ref(self) -> Self {
        Self::ByRef(Box::new(self))
    }

    pub fn nullable(self) -> Self {
        Self::Nullable(Box::new(self))
    }

    /// A parsed name with C#'s own syntax: keywords, `int?`, and `List<>` for a generic type without arguments.
    #[cfg(feature = "debugger")]
    pub fn in_csharp(self) -> Self {
        let NamedType {
            name, arguments, ..
        } = match self {
            Self::Named(named) => named,
            Self::Vector(element) => return Self::Vector(Box::new(element.in_csharp())),
            Self::Array { element, rank } => return element.in_csharp().array(rank),
            Self::Pointer(target) => return target.in_csharp().pointer(),
            other => return other,
        };
        let mut arguments: Vec<_> = arguments.into_iter().map(Self::in_csharp).collect();
        if let ("System", [simple]) = (name.namespace.as_str(), &name.path[..]) {
            if let Some(kind) = Primitive::from_name(simple) {
                return Self::Primitive(kind);
            } else if simple == "Decimal" {
                return Self::verbatim("decimal");
            } else if simple == "Nullable`1"
                && let Some(inner) = arguments.pop()
            {
                return inner.nullable();
            }
        }
        if arguments.is_empty() {
            // The arity is only text in a name, so it is bounded here.
            const MAX_ARITY: usize = 64;
            let arities = name
                .path
                .iter()
                .map(|part| super::type_name::split_arity(part).1.min(MAX_ARITY));
            arguments.resize(arities.sum(), Self::verbatim(""));
        }
        Self::named(name, arguments)
    }

    /// The named type that this is, or that this is an array of at any depth.
    pub fn definition(&self) -> Option<&NamedType> {
        match self {
            Self::Named(named) => Some(named),
            Self::Vector(element) | Self::Array { element, .. } => element.definition(),
            _ => None,
        }
    }
}
