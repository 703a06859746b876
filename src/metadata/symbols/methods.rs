//! The methods that the programmer wrote, wherever the compiler put their code.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Assembly;
use super::assembly::cached;
use super::generated::{self, MethodName};
use crate::metadata::Result;
use crate::metadata::ecma::rows::{MethodDef, TypeDef};
use crate::metadata::ecma::{Id, Token};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Member,
    Lambda,
    LocalFunction,
}

/// A member, lambda or local function.
pub struct WrittenMethod {
    pub id: Id<MethodDef>,
    pub origin: Origin,
    /// A member's metadata name, `Parent.Local`, or `Parent.lambda#1`.
    pub name: String,
}

/// A type of the source code, with the methods of its closure classes too.
pub struct WrittenType {
    pub id: Id<TypeDef>,
    classes: Vec<Id<TypeDef>>,
}

/// What was written inside the members of one name.
#[derive(Default)]
struct Inner {
    functions: Vec<(String, Id<MethodDef>)>,
    lambdas: Vec<((u32, u32), Id<MethodDef>)>,
}

impl Inner {
    fn named((parent, mut inner): (String, Self)) -> impl Iterator<Item = WrittenMethod> {
        let prefix = if parent.is_empty() {
            parent
        } else {
            parent + "."
        };
        inner.lambdas.sort_by_key(|(order, _)| *order);
        let functions = inner
            .functions
            .into_iter()
            .map(|(name, id)| (id, Origin::LocalFunction, name));
        let lambdas = inner
            .lambdas
            .into_iter()
            .zip(1..)
            .map(|((_, id), n)| (id, Origin::Lambda, format!("lambda#{n}")));
        functions
            .chain(lambdas)
            .map(move |(id, origin, name)| WrittenMethod {
                id,
                origin,
                name: format!("{prefix}{name}"),
            })
    }
}

impl Assembly {
    /// In the order of the TypeDef table.
    pub fn written_types(&self) -> Result<&[WrittenType]> {
        let types = cached(&self.written_types, || {
            let mut types = BTreeMap::<u32, Vec<_>>::new();
            for class in self.tables.ids::<TypeDef>() {
                if let Some(written) = self.written_type_around(class)? {
                    types.entry(written.row()).or_default().push(class);
                }
            }
            Ok(types
                .into_iter()
                .map(|(row, classes)| WrittenType {
                    id: Id::new(row),
                    classes,
                })
                .collect())
        });
        types.map(Vec::as_slice)
    }

    /// A written type's full name in C#, with its generic parameters.
    pub fn written_name(&self, id: Id<TypeDef>) -> Result<String> {
        Ok(self
            .type_name(id.token())?
            .qualified(&self.generic_parameters(id.token())?))
    }

    /// The full name of what the programmer wrote, for any method that runs: a `MoveNext` gives its
    /// async method's name. One that stands for nothing written keeps its own.
    pub fn name_for_frame(self: &Arc<Self>, running: Id<MethodDef>) -> Result<String> {
        let (class, own) = (self.declaring_type(running)?, self.method_name(running)?);
        let around = self.written_type_around(class)?;
        if let Some(id) =
            around.filter(|&id| id != class || generated::method(&own) != MethodName::Written(&own))
        {
            let types = self.written_types()?;
            for method in self
                .written_methods(&types[types.partition_point(|each| each.id.row() < id.row())])?
            {
                if method.id == running || self.body_of(method.id)?.method == running {
                    return Ok(format!("{}.{}", self.written_name(id)?, method.name));
                }
            }
        }
        Ok(format!("{}.{own}", self.written_name(class)?))
    }

    /// The method that the programmer wrote as `Main`. The compiler starts an async one from a wrapper.
    pub fn written_entry_point(&self) -> Result<Option<Id<MethodDef>>> {
        let Some(entry) = Token::from_value(self.image.entry_point()?).and_then(Token::id) else {
            return Ok(None);
        };
        if self.method_name(entry)? == "<Main>" {
            for method in self
                .tables
                .list::<MethodDef, _>(self.declaring_type(entry)?)?
            {
                if generated::method(&self.method_name(method)?) == MethodName::Written("Main") {
                    return Ok(Some(method));
                }
            }
        }
        Ok(Some(entry))
    }

    /// The type itself, or for a generated one the nearest written type that encloses it.
    pub fn written_type_around(&self, class: Id<TypeDef>) -> Result<Option<Id<TypeDef>>> {
        for id in self.nesting(class)? {
            if !generated::is_generated_type(&self.tables.string(self.tables.get(id)?.name)?) {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// A type's members in metadata order, each followed by its local functions and lambdas.
    pub fn written_methods(&self, of: &WrittenType) -> Result<Vec<WrittenMethod>> {
        let mut members = Vec::new();
        let mut inner = BTreeMap::<String, Inner>::new();
        for &class in &of.classes {
            let class_name = self.tables.string(self.tables.get(class)?.name)?;
            for id in self.tables.list::<MethodDef, _>(class)? {
                match generated::method(&self.method_name(id)?) {
                    MethodName::Written(name) if class == of.id => {
                        members.push(WrittenMethod {
                            id,
                            origin: Origin::Member,
                            name: name.to_owned(),
                        });
                    }
                    MethodName::LocalFunction { parent, name } => {
                        inner
                            .entry(parent.to_owned())
                            .or_default()
                            .functions
                            .push((name.to_owned(), id));
                    }
                    MethodName::Lambda { parent, ordinals } => {
                        let order = generated::lambda_order(&class_name, ordinals);
                        inner
                            .entry(parent.to_owned())
                            .or_default()
                            .lambdas
                            .push((order, id));
                    }
                    _ => {}
                }
            }
        }
        let mut methods = Vec::new();
        for member in members {
            let within = inner.remove_entry(&member.name);
            methods.push(member);
            methods.extend(within.into_iter().flat_map(Inner::named));
        }
        methods.extend(inner.into_iter().flat_map(Inner::named));
        Ok(methods)
    }
}
