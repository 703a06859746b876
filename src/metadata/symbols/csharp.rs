//! A signature's type, as C# writes it.

use std::collections::VecDeque;

use super::Assembly;
use super::type_name::angled;
use crate::metadata::Result;
use crate::metadata::ecma::signature::Type;
use crate::metadata::ecma::{Primitive, Token};

/// In `NullableAttribute`, the mark of a `?`.
const ANNOTATED: u8 = 2;
/// A longer tuple keeps the rest in another tuple, as its eighth type argument.
const TUPLE_ITEMS: usize = 7;

/// What the compiler's attributes add to a type. Both lists follow its parts, outermost first.
#[derive(Default)]
pub struct Annotations {
    pub nullability: VecDeque<u8>,
    /// The nullability of every part that the list leaves out.
    pub context: u8,
    pub tuple_names: VecDeque<Option<String>>,
}

impl Annotations {
    fn next_mark(&mut self) -> &'static str {
        if self.nullability.pop_front().unwrap_or(self.context) == ANNOTATED {
            "?"
        } else {
            ""
        }
    }
}

/// Writes the types of one method, without namespaces.
pub struct TypeWriter<'a> {
    pub assembly: &'a Assembly,
    pub type_parameters: &'a [String],
    pub method_parameters: &'a [String],
}

impl TypeWriter<'_> {
    /// A by-reference type is written as the type that it refers to.
    pub fn write(&self, of: &Type, notes: &mut Annotations) -> Result<String> {
        let (element, ranks) = self.element_and_ranks(of, notes)?;
        Ok(element + &ranks)
    }

    /// C# writes the outermost rank first, so an array's ranks are kept apart until a `?` closes them.
    fn element_and_ranks(&self, of: &Type, notes: &mut Annotations) -> Result<(String, String)> {
        let (element, rank) = match of {
            Type::Vector(element) => (element, 1),
            Type::Array { element, rank } => (element, *rank as usize),
            Type::Modified { inner, .. } | Type::ByRef(inner) => {
                return self.element_and_ranks(inner, notes);
            }
            other => return Ok((self.plain(other, notes)?, String::new())),
        };
        let mark = notes.next_mark();
        let (element, inner_ranks) = self.element_and_ranks(element, notes)?;
        let ranks = format!("[{}]{inner_ranks}", ",".repeat(rank - 1));
        Ok(if mark.is_empty() {
            (element, ranks)
        } else {
            (element + &ranks + mark, String::new())
        })
    }

    fn plain(&self, of: &Type, notes: &mut Annotations) -> Result<String> {
        let parameter = |names: &[String], index: u32| {
            names
                .get(index as usize)
                .cloned()
                .unwrap_or_else(|| format!("T{index}"))
        };
        Ok(match of {
            Type::Primitive(kind @ (Primitive::String | Primitive::Object)) => {
                keyword(*kind).to_owned() + notes.next_mark()
            }
            Type::Primitive(kind) => keyword(*kind).to_owned(),
            Type::TypeParameter(index) => {
                parameter(self.type_parameters, *index) + notes.next_mark()
            }
            Type::MethodParameter(index) => {
                parameter(self.method_parameters, *index) + notes.next_mark()
            }
            Type::Named {
                token,
                is_value_type: false,
                arguments,
            } => {
                let mark = notes.next_mark();
                self.assembly
                    .type_name(*token)?
                    .csharp(&self.each(arguments, notes)?)
                    + mark
            }
            Type::Named {
                token, arguments, ..
            } => self.value_type(*token, arguments, notes)?,
            Type::Pointer(target) => {
                notes.next_mark();
                self.write(target, notes)? + "*"
            }
            Type::FunctionPointer(signature) => {
                notes.next_mark();
                let returns = self.write(&signature.returns, notes)?;
                let mut types = self.each(&signature.parameters, notes)?;
                types.push(returns);
                let convention = if signature.header & 0x0F == 0 {
                    ""
                } else {
                    " unmanaged"
                };
                format!("delegate*{convention}{}", angled(&types))
            }
            Type::Vector(_) | Type::Array { .. } | Type::Modified { .. } | Type::ByRef(_) => {
                self.write(of, notes)?
            }
        })
    }

    fn value_type(
        &self,
        token: Token,
        arguments: &[Type],
        notes: &mut Annotations,
    ) -> Result<String> {
        Ok(match (self.assembly.short_name(token)?, arguments) {
            ((b"System", b"Decimal"), []) => "decimal".to_owned(),
            ((b"System", b"Nullable`1"), [inner]) => self.write(inner, notes)? + "?",
            ((b"System", name), [_, _, ..]) if name.starts_with(b"ValueTuple`") => {
                format!("({})", self.tuple_items(arguments, notes)?.join(", "))
            }
            (_, []) => self.assembly.type_name(token)?.csharp(&[]),
            _ => {
                notes.next_mark();
                self.assembly
                    .type_name(token)?
                    .csharp(&self.each(arguments, notes)?)
            }
        })
    }

    fn tuple_items(&self, arguments: &[Type], notes: &mut Annotations) -> Result<Vec<String>> {
        notes.next_mark();
        let names: Vec<_> = (0..tuple_len(arguments))
            .map(|_| notes.tuple_names.pop_front().flatten())
            .collect();
        let mut items = self.each(&arguments[..arguments.len().min(TUPLE_ITEMS)], notes)?;
        if let Some(rest) = arguments.get(TUPLE_ITEMS) {
            items.extend(self.tuple_items(rest.arguments(), notes)?);
        }
        for (item, name) in items.iter_mut().zip(names) {
            item.extend(name.map(|name| format!(" {name}")));
        }
        Ok(items)
    }

    fn each(&self, types: &[Type], notes: &mut Annotations) -> Result<Vec<String>> {
        types.iter().map(|each| self.write(each, notes)).collect()
    }
}

fn tuple_len(arguments: &[Type]) -> usize {
    arguments.get(TUPLE_ITEMS).map_or(arguments.len(), |rest| {
        TUPLE_ITEMS + tuple_len(rest.arguments())
    })
}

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
