//! The names of the target's types, as C# writes them.

use super::definition::Definition;
use super::types::Type;
use crate::metadata::ecma::ElementType;
use crate::metadata::names::{NameTree, Spelling};

impl Type {
    /// The name with namespaces, such as `System.Collections.Generic.List<int>`.
    pub fn name(&self) -> String {
        self.name_tree().print(Spelling::QualifiedCSharp)
    }

    /// The name without namespaces, such as `List<int>`.
    pub fn short_name(&self) -> String {
        self.name_tree().print(Spelling::CSharp)
    }

    fn name_tree(&self) -> NameTree {
        if let Some(kind) = self.primitive {
            return NameTree::Primitive(kind);
        }
        let element = || match self.element() {
            Ok(element) => element.name_tree(),
            Err(_) => NameTree::verbatim("?"),
        };
        match (self.element_type, &self.definition) {
            (ElementType::ARRAY | ElementType::SZARRAY, _) => {
                element().array(self.raw.rank().unwrap_or(1))
            }
            (ElementType::PTR, _) => element().pointer(),
            (ElementType::BYREF, _) => element(),
            (ElementType::FNPTR, _) => NameTree::FunctionPointer {
                is_unmanaged: false,
                types: Vec::new(),
            },
            (_, None) => NameTree::verbatim("<generated type>"),
            (_, Some(definition)) => self.defined_name_tree(definition),
        }
    }

    /// The name of a class, struct or enum. C# has a syntax of its own for some of them.
    fn defined_name_tree(&self, definition: &Definition) -> NameTree {
        let arguments = || {
            self.arguments()
                .iter()
                .map(Self::name_tree)
                .collect::<Vec<_>>()
        };
        match self.generic_name.as_str() {
            "System.Decimal" => NameTree::verbatim("decimal"),
            "System.Nullable`1" => {
                let inner = arguments().pop();
                inner.unwrap_or_else(|| NameTree::verbatim("")).nullable()
            }
            name if name.starts_with("<>f__AnonymousType") => {
                NameTree::verbatim("<anonymous type>")
            }
            // A tuple of one item has no such syntax, and the eighth argument is a tuple of further items.
            name if name.starts_with("System.ValueTuple`") && !name.ends_with(['1', '8']) => {
                NameTree::tuple(arguments())
            }
            name => match definition.assembly.type_name(definition.id.token()) {
                Ok(type_name) => NameTree::named(type_name, arguments()),
                Err(_) => NameTree::verbatim(name),
            },
        }
    }
}
