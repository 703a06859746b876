//! The methods that the programmer wrote, wherever the compiler put their code.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::Assembly;
use super::generated::{self, LambdaOrder, MethodName};
use super::indexes::{Index, WrittenType};
use crate::metadata::Result;
use crate::metadata::ecma::rows::{MethodDef, TypeDef};
use crate::metadata::ecma::{Id, Token};
use crate::metadata::names::{NameTree, Spelling};

/// How a method appears in the source code.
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

/// The local functions and lambdas that were written inside the members of one name.
#[derive(Default)]
struct InnerMethods {
    /// The local functions, by their own names.
    functions: Vec<(String, Id<MethodDef>)>,
    lambdas: Vec<(LambdaOrder, Id<MethodDef>)>,
}

impl InnerMethods {
    /// Names each method after its parent, and adds it to `methods`: the local functions first, then the lambdas.
    fn append_to(mut self, methods: &mut Vec<WrittenMethod>, parent: &str) {
        let dot = if parent.is_empty() { "" } else { "." };
        for (name, id) in self.functions {
            methods.push(WrittenMethod {
                id,
                origin: Origin::LocalFunction,
                name: format!("{parent}{dot}{name}"),
            });
        }
        self.lambdas.sort_by_key(|(order, _)| *order);
        for (index, (_, id)) in self.lambdas.into_iter().enumerate() {
            methods.push(WrittenMethod {
                id,
                origin: Origin::Lambda,
                name: format!("{parent}{dot}lambda#{}", index + 1),
            });
        }
    }
}

impl Assembly {
    /// The types of the source code, in the order of the TypeDef table.
    pub fn written_types(&self) -> Result<&[WrittenType]> {
        let types = self
            .indexes
            .written_types
            .get_or_build(|| self.group_by_written_type())?;
        Ok(types)
    }

    /// Puts each class with the written type that it is or that it was generated in.
    fn group_by_written_type(&self) -> Result<Vec<WrittenType>> {
        let mut types_by_row = BTreeMap::new();
        for class in self.tables.ids::<TypeDef>() {
            if let Some(id) = self.written_type_around(class)? {
                let written = types_by_row.entry(id.row()).or_insert(WrittenType {
                    id,
                    classes: Vec::new(),
                    method_names: Index::default(),
                });
                written.classes.push(class);
            }
        }
        Ok(types_by_row.into_values().collect())
    }

    /// A written type's full name in C#, with its generic parameters.
    pub fn written_name(&self, id: Id<TypeDef>) -> Result<String> {
        let name = self.type_name(id.token())?;
        let parameters = self.generic_parameters(id.token())?;
        let arguments = parameters.into_iter().map(NameTree::Verbatim).collect();
        Ok(NameTree::named(name, arguments).print(Spelling::QualifiedCSharp))
    }

    /// The full name of what the programmer wrote, for any method that runs: a `MoveNext` gives its
    /// async method's name. A method that stands for nothing written keeps its own name.
    pub fn name_for_frame(self: &Arc<Self>, running: Id<MethodDef>) -> Result<String> {
        let class = self.declaring_type(running)?;
        let own_name = self.method_name(running)?;
        if let Some(written_type) = self.written_type_around(class)? {
            let is_as_written = written_type == class
                && generated::method(&own_name) == MethodName::Written(&own_name);
            if !is_as_written && let Some(name) = self.written_name_behind(running, written_type)? {
                return Ok(format!("{}.{name}", self.written_name(written_type)?));
            }
        }
        Ok(format!("{}.{own_name}", self.written_name(class)?))
    }

    /// The name of the method of a written type that is `running`, or whose statements `running` holds.
    fn written_name_behind(
        self: &Arc<Self>,
        running: Id<MethodDef>,
        written_type: Id<TypeDef>,
    ) -> Result<Option<&str>> {
        let types = self.written_types()?;
        let written = &types[types.partition_point(|each| each.id.row() < written_type.row())];
        let names = written.method_names.get_or_build(|| {
            let mut names = HashMap::new();
            for method in self.written_methods(written)? {
                for id in [method.id, self.body_of(method.id)?.method] {
                    names.entry(id).or_insert_with(|| method.name.clone());
                }
            }
            Ok(names)
        })?;
        Ok(names.get(&running).map(String::as_str))
    }

    /// The method that the programmer wrote as `Main`. The compiler starts an async one from a wrapper.
    pub fn written_entry_point(&self) -> Result<Option<Id<MethodDef>>> {
        let Some(entry) = Token::from_value(self.image.entry_point()?).and_then(Token::id) else {
            return Ok(None);
        };
        if self.method_name(entry)? == "<Main>" {
            let class = self.declaring_type(entry)?;
            for method in self.tables.list::<MethodDef, _>(class)? {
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
            let name = self.tables.string(self.tables.get(id)?.name)?;
            if !generated::is_generated_type(&name) {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// A type's members in metadata order, each followed by its local functions and lambdas.
    pub fn written_methods(&self, written: &WrittenType) -> Result<Vec<WrittenMethod>> {
        let mut members = Vec::new();
        let mut inner_by_parent = BTreeMap::<String, InnerMethods>::new();
        for &class in &written.classes {
            let class_name = self.tables.string(self.tables.get(class)?.name)?;
            for id in self.tables.list::<MethodDef, _>(class)? {
                match generated::method(&self.method_name(id)?) {
                    MethodName::Written(name) if class == written.id => {
                        members.push(WrittenMethod {
                            id,
                            origin: Origin::Member,
                            name: name.to_owned(),
                        });
                    }
                    MethodName::LocalFunction { parent, name } => {
                        let inner = inner_by_parent.entry(parent.to_owned()).or_default();
                        inner.functions.push((name.to_owned(), id));
                    }
                    MethodName::Lambda { parent, ordinals } => {
                        let inner = inner_by_parent.entry(parent.to_owned()).or_default();
                        inner
                            .lambdas
                            .push((generated::lambda_order(&class_name, ordinals), id));
                    }
                    MethodName::Written(_) | MethodName::Generated => {}
                }
            }
        }
        let mut methods = Vec::new();
        for member in members {
            let inner = inner_by_parent.remove_entry(&member.name);
            methods.push(member);
            if let Some((parent, inner)) = inner {
                inner.append_to(&mut methods, &parent);
            }
        }
        // The rest name no member as their parent. Visual Basic's lambdas are among them.
        for (parent, inner) in inner_by_parent {
            inner.append_to(&mut methods, &parent);
        }
        Ok(methods)
    }
}
