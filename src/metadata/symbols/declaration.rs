//! A method's return type and parameters, as they were declared in C#.

use std::collections::HashMap;
use std::sync::Arc;

use super::csharp::{Annotations, TypeWriter};
use super::{Assembly, Attribute, generated};
use crate::metadata::Result;
use crate::metadata::ecma::flags::param::{IN, OPTIONAL, OUT};
use crate::metadata::ecma::rows::{MethodDef, Param, TypeDef};
use crate::metadata::ecma::signature::Type;
use crate::metadata::ecma::{Id, Token, Value};

/// What a method's declaration says apart from its name and modifiers.
pub struct Declaration {
    pub generic_parameters: Vec<String>,
    pub returns: Parameter,
    pub parameters: Vec<Parameter>,
}

/// The keyword before a parameter's type or a return type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Modifier {
    None,
    Ref,
    RefReadonly,
    In,
    Out,
    Params,
    /// The first parameter of an extension method.
    This,
}

impl Modifier {
    /// The keyword, which is empty for no modifier.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Ref => "ref",
            Self::RefReadonly => "ref readonly",
            Self::In => "in",
            Self::Out => "out",
            Self::Params => "params",
            Self::This => "this",
        }
    }
}

/// A parameter, or a return value.
pub struct Parameter {
    /// The owner of its attributes. Return values and trimmed methods may have none.
    pub token: Option<Token>,
    pub name: String,
    pub signature: Type,
    pub modifier: Modifier,
    /// The type in C#, with its nullable marks and tuple names.
    pub type_name: String,
    /// The type without those, which is what tells overloads apart.
    pub bare_type_name: String,
    /// The default value, in C#.
    pub default: Option<String>,
}

impl Parameter {
    /// The parameter as in a declaration: `out int count`, `string? city = null`.
    pub fn text(&self) -> String {
        let words = [self.modifier.keyword(), &self.type_name, &self.name];
        let text = words
            .into_iter()
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" ");
        match &self.default {
            Some(value) => format!("{text} = {value}"),
            None => text,
        }
    }

    /// The parameter as in the name of an overload: `out int`, `string`.
    pub fn overload_text(&self) -> String {
        match self.modifier {
            Modifier::None | Modifier::Params | Modifier::This => self.bare_type_name.clone(),
            Modifier::Ref | Modifier::RefReadonly | Modifier::In | Modifier::Out => {
                format!("{} {}", self.modifier.keyword(), self.bare_type_name)
            }
        }
    }
}

impl Declaration {
    /// What follows a method's name in its declaration: `<T>(int count, out string? name)`.
    pub(super) fn text(&self) -> String {
        self.after_name(Parameter::text)
    }

    /// What follows a method's name to pick one overload: `<T>(int, out string)`.
    pub fn overload_text(&self) -> String {
        self.after_name(Parameter::overload_text)
    }

    fn after_name(&self, write: fn(&Parameter) -> String) -> String {
        let parameters: Vec<_> = self.parameters.iter().map(write).collect();
        let parameters = parameters.join(", ");
        if self.generic_parameters.is_empty() {
            format!("({parameters})")
        } else {
            format!("<{}>({parameters})", self.generic_parameters.join(", "))
        }
    }
}

impl Assembly {
    pub fn declaration(self: &Arc<Self>, method: Id<MethodDef>) -> Result<Declaration> {
        let owner = self.declaring_type(method)?;
        let generic_parameters = self.generic_parameters(method.token())?;
        let writer = TypeWriter {
            assembly: self,
            type_parameters: &self.generic_parameters(owner.token())?,
            method_parameters: &generic_parameters,
        };
        let context = self.nullable_context(method, owner)?;
        let rows = self.parameter_rows(method)?;
        let signature = self.method_signature(method)?;

        let returns = self.parameter(signature.returns, rows.get(&0).copied(), &writer, context)?;
        let mut parameters = Vec::new();
        for (index, ty) in signature.parameters.into_iter().enumerate() {
            if !self.is_captured_scope(&ty)? {
                let row = rows.get(&(index + 1)).copied();
                parameters.push(self.parameter(ty, row, &writer, context)?);
            }
        }
        if let Some(first) = parameters.first_mut()
            && first.modifier == Modifier::None
            && self
                .compiler_attribute(method.token(), "ExtensionAttribute")?
                .is_some()
        {
            first.modifier = Modifier::This;
        }
        Ok(Declaration {
            generic_parameters,
            returns,
            parameters,
        })
    }

    /// The nullability of the types in a method that state none: the method's own default, or the nearest type's.
    fn nullable_context(self: &Arc<Self>, method: Id<MethodDef>, owner: Id<TypeDef>) -> Result<u8> {
        let types = self.nesting(owner)?.into_iter().map(Id::token);
        for scope in std::iter::once(method.token()).chain(types) {
            if let Some(context) = self.compiler_value(scope, "NullableContextAttribute")? {
                return Ok(as_byte(&context));
            }
        }
        Ok(0)
    }

    /// A method's Param rows by position. The return value is at 0, and the parameters count from 1.
    fn parameter_rows(&self, method: Id<MethodDef>) -> Result<HashMap<usize, Id<Param>>> {
        let mut rows = HashMap::new();
        for id in self.tables.list::<Param, _>(method)? {
            rows.insert(usize::from(self.tables.get(id)?.sequence), id);
        }
        Ok(rows)
    }

    /// Whether a parameter is one that the compiler adds to a local function, to pass the variables that it captures.
    fn is_captured_scope(&self, parameter: &Type) -> Result<bool> {
        let Type::ByRef(target) = parameter else {
            return Ok(false);
        };
        let Some(token) = target.definition() else {
            return Ok(false);
        };
        let (_, name) = self.short_name(token)?;
        Ok(generated::is_generated_type(&String::from_utf8_lossy(name)))
    }

    /// Describes a parameter or a return value by its type and, if it has one, its Param row.
    fn parameter(
        self: &Arc<Self>,
        signature: Type,
        id: Option<Id<Param>>,
        writer: &TypeWriter<'_>,
        context: u8,
    ) -> Result<Parameter> {
        let is_reference = matches!(signature.unmodified(), Type::ByRef(_));
        let mut annotations = Annotations {
            context,
            ..Annotations::default()
        };
        let mut parameter = Parameter {
            token: id.map(Id::token),
            name: String::new(),
            modifier: if is_reference {
                Modifier::Ref
            } else {
                Modifier::None
            },
            type_name: String::new(),
            bare_type_name: writer.write(&signature, &mut Annotations::default())?,
            default: None,
            signature,
        };
        if let Some(id) = id {
            let row = self.tables.get(id)?;
            parameter.name = self.tables.string(row.name)?.into_owned();
            if is_reference && row.flags & (IN | OUT) == OUT {
                parameter.modifier = Modifier::Out;
            }
            if row.flags & OPTIONAL != 0 {
                let default = self.default_value(
                    id.token(),
                    &parameter.signature,
                    &parameter.bare_type_name,
                )?;
                parameter.default = Some(default);
            }
            for attribute in self.attributes(id.token())? {
                let (_, class_name) = self.short_name(attribute.class)?;
                match modifier_of_attribute(class_name, &row) {
                    Some(modifier) => parameter.modifier = modifier,
                    None => self.add_annotation(attribute, class_name, &mut annotations)?,
                }
            }
        }
        parameter.type_name = writer.write(&parameter.signature, &mut annotations)?;
        Ok(parameter)
    }

    /// Adds what an attribute says of a type's nullability or tuple names. Any other attribute adds nothing.
    fn add_annotation(
        self: &Arc<Self>,
        attribute: Attribute,
        class_name: &[u8],
        annotations: &mut Annotations,
    ) -> Result<()> {
        match class_name {
            b"NullableAttribute" => match self.first_argument(attribute)? {
                Some(Value::Array(marks)) => {
                    annotations.nullability = marks.iter().map(as_byte).collect();
                }
                for_all_parts => annotations.context = for_all_parts.as_ref().map_or(0, as_byte),
            },
            b"TupleElementNamesAttribute" => {
                if let Some(Value::Array(names)) = self.first_argument(attribute)? {
                    annotations.tuple_names = names
                        .iter()
                        .map(|name| name.as_str().map(str::to_owned))
                        .collect();
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// The modifier that the compiler stores as an attribute of this class.
fn modifier_of_attribute(class_name: &[u8], row: &Param) -> Option<Modifier> {
    let is_return_value = row.sequence == 0;
    match class_name {
        b"IsReadOnlyAttribute" if is_return_value => Some(Modifier::RefReadonly),
        b"IsReadOnlyAttribute" => Some(Modifier::In),
        b"RequiresLocationAttribute" => Some(Modifier::RefReadonly),
        b"ParamArrayAttribute" | b"ParamCollectionAttribute" => Some(Modifier::Params),
        _ => None,
    }
}

fn as_byte(value: &Value) -> u8 {
    value.as_integer().unwrap_or(0) as u8
}
