//! The printer of type names.

use super::type_name::{push_escaped, split_arity};
use super::{NameTree, NamedType, TupleItem, generated};
use crate::metadata::ecma::Primitive;

/// A convention for writing a type's name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    /// C# without namespaces: `Outer<int>.Inner[][,]`.
    CSharp,
    /// C# with namespaces: `Ns.Outer<int>.Inner[][,]`.
    QualifiedCSharp,
    /// As ClrMD and the tools built on it write a heap's types: `Ns.Outer<System.Int32>+Inner[,][]`.
    /// This is reflection's spelling, with the type arguments in angle brackets.
    ClrMd,
    /// For the scan's messages: `Inner<int>[,][]`. It has C#'s keywords and only the innermost name,
    /// and an array's ranks are in reflection's order.
    Brief,
}

impl NameTree {
    pub fn print(&self, spelling: Spelling) -> String {
        let mut printer = Printer {
            spelling,
            text: String::new(),
        };
        printer.ty(self);
        printer.text
    }
}

struct Printer {
    spelling: Spelling,
    text: String,
}

impl Printer {
    fn ty(&mut self, tree: &NameTree) {
        match tree {
            NameTree::Named(named) => self.named(named),
            NameTree::Primitive(kind) => self.primitive(*kind),
            NameTree::Vector(element) | NameTree::Array { element, .. } => match self.spelling {
                Spelling::CSharp | Spelling::QualifiedCSharp => self.csharp_array(tree),
                Spelling::ClrMd | Spelling::Brief => {
                    self.ty(element);
                    self.array_brackets(tree);
                }
            },
            NameTree::Pointer(target) => {
                self.ty(target);
                self.text.push('*');
            }
            NameTree::ByRef(target) if self.spelling == Spelling::ClrMd => {
                self.ty(target);
                self.text.push('&');
            }
            NameTree::ByRef(target) => {
                self.text.push_str("ref ");
                self.ty(target);
            }
            NameTree::Nullable(inner) => {
                self.ty(inner);
                self.text.push('?');
            }
            NameTree::Tuple(items) => self.tuple(items),
            NameTree::FunctionPointer {
                is_unmanaged,
                types,
            } => {
                self.text.push_str("delegate*");
                if *is_unmanaged {
                    self.text.push_str(" unmanaged");
                }
                self.arguments(types);
            }
            NameTree::Verbatim(text) => self.text.push_str(text),
        }
    }

    fn primitive(&mut self, kind: Primitive) {
        if self.spelling == Spelling::ClrMd {
            self.text.push_str("System.");
            self.text.push_str(kind.name());
        } else {
            self.text.push_str(keyword(kind));
        }
    }

    fn named(&mut self, named: &NamedType) {
        let Some((innermost, enclosing)) = named.name.path.split_last() else {
            return;
        };
        let mut arguments = &named.arguments[..];
        if self.spelling != Spelling::Brief {
            self.namespace(&named.name.namespace);
            // Each enclosing type takes as many of the arguments as it declares, and the innermost takes the rest.
            for part in enclosing {
                let (_, arity) = split_arity(part);
                let (own, rest) = arguments.split_at(arity.min(arguments.len()));
                self.name_part(part, own);
                self.text.push(match self.spelling {
                    Spelling::ClrMd => '+',
                    _ => '.',
                });
                arguments = rest;
            }
        }
        self.name_part(innermost, arguments);
    }

    /// Writes a namespace and the dot after it, if the spelling has namespaces.
    fn namespace(&mut self, namespace: &str) {
        if namespace.is_empty() {
            return;
        }
        match self.spelling {
            Spelling::CSharp | Spelling::Brief => return,
            Spelling::QualifiedCSharp => self.text.push_str(namespace),
            Spelling::ClrMd => push_escaped(&mut self.text, namespace),
        }
        self.text.push('.');
    }

    /// Writes one of the names in a nested type's path, with its own type arguments.
    fn name_part(&mut self, part: &str, arguments: &[NameTree]) {
        let (bare, _) = split_arity(part);
        match self.spelling {
            Spelling::CSharp | Spelling::QualifiedCSharp => {
                let written = generated::file_local_name(bare).unwrap_or(bare);
                self.text.push_str(written);
            }
            // ClrMD keeps the arity of a generic type that is given no arguments.
            Spelling::ClrMd if arguments.is_empty() => push_escaped(&mut self.text, part),
            Spelling::ClrMd => push_escaped(&mut self.text, bare),
            Spelling::Brief => self.text.push_str(bare),
        }
        self.arguments(arguments);
    }

    /// Writes `<A, B>`, or nothing if there are no arguments.
    fn arguments(&mut self, arguments: &[NameTree]) {
        if arguments.is_empty() {
            return;
        }
        self.text.push('<');
        for (index, argument) in arguments.iter().enumerate() {
            if index > 0 {
                self.text.push_str(", ");
            }
            self.ty(argument);
        }
        self.text.push('>');
    }

    fn tuple(&mut self, items: &[TupleItem]) {
        self.text.push('(');
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.text.push_str(", ");
            }
            self.ty(&item.ty);
            if let Some(name) = &item.name {
                self.text.push(' ');
                self.text.push_str(name);
            }
        }
        self.text.push(')');
    }

    /// Writes an array as C# does: the innermost element type, then the ranks from the outermost array inwards.
    fn csharp_array(&mut self, outermost: &NameTree) {
        let mut innermost = outermost;
        while let Some(element) = element_of(innermost) {
            innermost = element;
        }
        self.ty(innermost);

        let mut array = outermost;
        while let Some(element) = element_of(array) {
            self.array_brackets(array);
            array = element;
        }
    }

    /// Writes the brackets that give an array's rank, such as `[]` or `[,]`.
    fn array_brackets(&mut self, array: &NameTree) {
        self.text.push('[');
        if let NameTree::Array { rank, .. } = *array {
            // Reflection tells a vector from any other array of rank 1, which C# cannot declare.
            if rank == 1 && self.spelling == Spelling::ClrMd {
                self.text.push('*');
            }
            for _ in 1..rank {
                self.text.push(',');
            }
        }
        self.text.push(']');
    }
}

/// The element type of an array, or `None` for any other type.
fn element_of(tree: &NameTree) -> Option<&NameTree> {
    match tree {
        NameTree::Vector(element) | NameTree::Array { element, .. } => Some(element),
        _ => None,
    }
}

/// How C# writes a built-in type.
pub fn keyword(kind: Primitive) -> &'static str {
    match kind {
        Primitive::Void => "void",
        Primitive::Boolean => "bool",
        Primitive::Char => "char",
        Primitive::SByte => "sbyte",
        Primitive::Byte => "byte",
        Primitive::Int16 => "short",
        Primitive::UInt16 => "ushort",
        Primitive::Int32 => "int",
        Primitive::UInt32 => "uint",
        Primitive::Int64 => "long",
        Primitive::UInt64 => "ulong",
        Primitive::Single => "float",
        Primitive::Double => "double",
        Primitive::String => "string",
        Primitive::TypedReference => "TypedReference",
        Primitive::IntPtr => "nint",
        Primitive::UIntPtr => "nuint",
        Primitive::Object => "object",
    }
}
