//! Converts a signature's type to the name that the programmer wrote, with its `?` marks and tuple names.

use std::collections::VecDeque;

use super::Assembly;
use crate::metadata::Result;
use crate::metadata::ecma::signature::{MethodSignature, Type};
use crate::metadata::ecma::{Primitive, Token};
use crate::metadata::names::{NameTree, Spelling, TupleItem};

/// The value in a `NullableAttribute` that stands for a `?`.
const ANNOTATED: u8 = 2;
/// How many items one `ValueTuple` holds. A longer tuple keeps the rest in another, as its eighth type argument.
const TUPLE_ITEMS: usize = 7;

/// What the compiler's attributes add to a type. Both lists follow the type's parts, outermost first,
/// and are used up as the type is converted.
#[derive(Default)]
pub struct Annotations {
    pub nullability: VecDeque<u8>,
    /// The nullability of every part that the list leaves out.
    pub context: u8,
    pub tuple_names: VecDeque<Option<String>>,
}

impl Annotations {
    /// Takes the nullability of the next part of the type.
    fn take_nullability(&mut self) -> Nullability {
        Nullability(self.nullability.pop_front().unwrap_or(self.context))
    }

    /// Passes over the entry that the compiler writes for a part that cannot have a `?`.
    fn skip_nullability(&mut self) {
        self.nullability.pop_front();
    }
}

/// One entry of a `NullableAttribute`.
struct Nullability(u8);

impl Nullability {
    /// Adds a `?` to the type if this entry calls for one.
    fn apply(self, tree: NameTree) -> NameTree {
        if self.0 == ANNOTATED {
            tree.nullable()
        } else {
            tree
        }
    }
}

/// Writes the types of one method as C# does, without namespaces.
pub struct TypeWriter<'a> {
    pub assembly: &'a Assembly,
    pub type_parameters: &'a [String],
    pub method_parameters: &'a [String],
}

impl TypeWriter<'_> {
    /// Writes a type. A by-reference type is written as the type that it refers to.
    pub fn write(&self, ty: &Type, annotations: &mut Annotations) -> Result<String> {
        Ok(self.tree(ty, annotations)?.print(Spelling::CSharp))
    }

    fn tree(&self, ty: &Type, annotations: &mut Annotations) -> Result<NameTree> {
        Ok(match ty {
            Type::Modified { inner, .. } | Type::ByRef(inner) => self.tree(inner, annotations)?,
            Type::Primitive(kind @ (Primitive::String | Primitive::Object)) => annotations
                .take_nullability()
                .apply(NameTree::Primitive(*kind)),
            Type::Primitive(kind) => NameTree::Primitive(*kind),
            Type::TypeParameter(index) => {
                let parameter = generic_parameter(self.type_parameters, *index);
                annotations.take_nullability().apply(parameter)
            }
            Type::MethodParameter(index) => {
                let parameter = generic_parameter(self.method_parameters, *index);
                annotations.take_nullability().apply(parameter)
            }
            Type::Vector(element) => self.array(element, 1, annotations)?,
            Type::Array { element, rank } => self.array(element, *rank, annotations)?,
            Type::Named {
                token,
                is_value_type: false,
                arguments,
            } => {
                let nullability = annotations.take_nullability();
                nullability.apply(self.named(*token, arguments, annotations)?)
            }
            Type::Named {
                token,
                is_value_type: true,
                arguments,
            } => self.value_type(*token, arguments, annotations)?,
            Type::Pointer(target) => {
                annotations.skip_nullability();
                self.tree(target, annotations)?.pointer()
            }
            Type::FunctionPointer(signature) => self.function_pointer(signature, annotations)?,
        })
    }

    fn trees(&self, types: &[Type], annotations: &mut Annotations) -> Result<Vec<NameTree>> {
        let mut trees = Vec::with_capacity(types.len());
        for ty in types {
            trees.push(self.tree(ty, annotations)?);
        }
        Ok(trees)
    }

    fn array(&self, element: &Type, rank: u32, annotations: &mut Annotations) -> Result<NameTree> {
        let nullability = annotations.take_nullability();
        let array = self.tree(element, annotations)?.array(rank);
        Ok(nullability.apply(array))
    }

    fn named(
        &self,
        token: Token,
        arguments: &[Type],
        annotations: &mut Annotations,
    ) -> Result<NameTree> {
        let name = self.assembly.type_name(token)?;
        Ok(NameTree::named(name, self.trees(arguments, annotations)?))
    }

    fn function_pointer(
        &self,
        signature: &MethodSignature,
        annotations: &mut Annotations,
    ) -> Result<NameTree> {
        annotations.skip_nullability();
        // The annotations have the return type first, and C# writes it last.
        let returns = self.tree(&signature.returns, annotations)?;
        let mut types = self.trees(&signature.parameters, annotations)?;
        types.push(returns);
        Ok(NameTree::FunctionPointer {
            is_unmanaged: !signature.has_default_convention(),
            types,
        })
    }

    /// Converts a struct or an enum. C# has its own syntax for `decimal`, `Nullable<T>` and tuples.
    fn value_type(
        &self,
        token: Token,
        arguments: &[Type],
        annotations: &mut Annotations,
    ) -> Result<NameTree> {
        Ok(match (self.assembly.short_name(token)?, arguments) {
            ((b"System", b"Decimal"), []) => NameTree::verbatim("decimal"),
            ((b"System", b"Nullable`1"), [inner]) => self.tree(inner, annotations)?.nullable(),
            ((b"System", name), [_, _, ..]) if name.starts_with(b"ValueTuple`") => {
                NameTree::Tuple(self.tuple_items(arguments, annotations)?)
            }
            _ => {
                // A value type has an entry only if it is generic.
                if !arguments.is_empty() {
                    annotations.skip_nullability();
                }
                self.named(token, arguments, annotations)?
            }
        })
    }

    /// Converts the type arguments of a `ValueTuple`, and those of the tuples that continue it.
    fn tuple_items(
        &self,
        arguments: &[Type],
        annotations: &mut Annotations,
    ) -> Result<Vec<TupleItem>> {
        annotations.skip_nullability();
        // A tuple's own names come before the names of any tuples among its items.
        let mut names = Vec::new();
        for _ in 0..tuple_len(arguments) {
            names.push(annotations.tuple_names.pop_front().flatten());
        }
        let mut items = Vec::new();
        for argument in arguments.iter().take(TUPLE_ITEMS) {
            let ty = self.tree(argument, annotations)?;
            items.push(TupleItem { ty, name: None });
        }
        if let Some(rest) = arguments.get(TUPLE_ITEMS) {
            items.extend(self.tuple_items(rest.arguments(), annotations)?);
        }
        for (item, name) in items.iter_mut().zip(names) {
            if name.is_some() {
                item.name = name;
            }
        }
        Ok(items)
    }
}

/// The name of a generic parameter, or one made from its position if the metadata has none.
fn generic_parameter(names: &[String], index: u32) -> NameTree {
    match names.get(index as usize) {
        Some(name) => NameTree::verbatim(name),
        None => NameTree::verbatim(format!("T{index}")),
    }
}

/// How many items a `ValueTuple` with these type arguments has, with those of the tuples that continue it.
fn tuple_len(arguments: &[Type]) -> usize {
    match arguments.get(TUPLE_ITEMS) {
        Some(rest) => TUPLE_ITEMS + tuple_len(rest.arguments()),
        None => arguments.len(),
    }
}
