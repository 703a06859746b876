//! A method's return type and parameters, as they were declared in C#.

use std::collections::HashMap;
use std::sync::Arc;

use super::csharp::{Annotations, TypeWriter};
use super::{Assembly, generated, literal};
use crate::metadata::Result;
use crate::metadata::ecma::rows::{MethodDef, Param};
use crate::metadata::ecma::signature::Type;
use crate::metadata::ecma::{Id, Token, Value};

const IN: u16 = 0x01;
const OUT: u16 = 0x02;
const OPTIONAL: u16 = 0x10;

pub struct Declaration {
    pub generic_parameters: Vec<String>,
    pub returns: Parameter,
    pub parameters: Vec<Parameter>,
}

/// A parameter, or a return value.
pub struct Parameter {
    /// The owner of its attributes. Return values and trimmed methods may have none.
    pub token: Option<Token>,
    pub name: String,
    pub signature: Type,
    /// `ref`, `out`, `in`, `ref readonly`, `params`, `this`, or empty.
    pub modifier: &'static str,
    /// With its nullable marks and tuple names.
    pub type_name: String,
    /// Without them: what tells overloads apart.
    pub bare_type_name: String,
    /// The default value, in C#.
    pub default: Option<String>,
}

impl Parameter {
    /// As in a declaration: `out int count`, `string? city = null`.
    pub fn text(&self) -> String {
        let words = [self.modifier, &self.type_name, &self.name];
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

    /// As in the name of an overload: `out int`, `string`.
    pub fn overload_text(&self) -> String {
        match self.modifier {
            "" | "params" | "this" => self.bare_type_name.clone(),
            by_reference => format!("{by_reference} {}", self.bare_type_name),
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
        let mut context = None;
        for scope in [method.token()]
            .into_iter()
            .chain(self.nesting(owner)?.into_iter().map(Id::token))
        {
            context = self.compiler_value(scope, "NullableContextAttribute")?;
            if context.is_some() {
                break;
            }
        }
        let context = context.as_ref().map_or(0, byte);
        let rows = self.tables.list::<Param, _>(method)?.into_iter();
        let rows = rows.map(|id| Ok((usize::from(self.tables.get(id)?.sequence), id)));
        let rows = rows.collect::<Result<HashMap<_, _>>>()?;

        let signature = self.method_signature(method)?;
        let returns = self.parameter(signature.returns, rows.get(&0).copied(), &writer, context)?;
        let mut parameters = Vec::new();
        for (index, each) in signature.parameters.into_iter().enumerate() {
            if !self.is_captured_scope(&each)? {
                parameters.push(self.parameter(
                    each,
                    rows.get(&(index + 1)).copied(),
                    &writer,
                    context,
                )?);
            }
        }
        if let Some(first) = parameters
            .first_mut()
            .filter(|first| first.modifier.is_empty())
            && self
                .compiler_attribute(method.token(), "ExtensionAttribute")?
                .is_some()
        {
            first.modifier = "this";
        }
        Ok(Declaration {
            generic_parameters,
            returns,
            parameters,
        })
    }

    /// A local function gets the variables that it captures as further parameters.
    fn is_captured_scope(&self, parameter: &Type) -> Result<bool> {
        let Type::ByRef(target) = parameter else {
            return Ok(false);
        };
        let Some(token) = target.definition() else {
            return Ok(false);
        };
        Ok(generated::is_generated_type(&String::from_utf8_lossy(
            self.short_name(token)?.1,
        )))
    }

    fn parameter(
        self: &Arc<Self>,
        signature: Type,
        id: Option<Id<Param>>,
        writer: &TypeWriter<'_>,
        context: u8,
    ) -> Result<Parameter> {
        let is_reference = matches!(signature.unmodified(), Type::ByRef(_));
        let mut notes = Annotations {
            context,
            ..Annotations::default()
        };
        let mut parameter = Parameter {
            token: id.map(Id::token),
            name: String::new(),
            modifier: if is_reference { "ref" } else { "" },
            type_name: String::new(),
            bare_type_name: writer.write(&signature, &mut Annotations::default())?,
            default: None,
            signature,
        };
        if let Some(id) = id {
            let row = self.tables.get(id)?;
            parameter.name = self.tables.string(row.name)?.into_owned();
            if is_reference && row.flags & (IN | OUT) == OUT {
                parameter.modifier = "out";
            }
            if row.flags & OPTIONAL != 0 {
                parameter.default = Some(self.default_value(id.token(), &parameter)?);
            }
            for attribute in self.attributes(id.token())? {
                let first = || {
                    self.arguments(attribute)
                        .map(|arguments| arguments.fixed.into_iter().next())
                };
                match self.short_name(attribute.class)?.1 {
                    b"IsReadOnlyAttribute" if row.sequence > 0 => parameter.modifier = "in",
                    b"IsReadOnlyAttribute" | b"RequiresLocationAttribute" => {
                        parameter.modifier = "ref readonly"
                    }
                    b"ParamArrayAttribute" | b"ParamCollectionAttribute" => {
                        parameter.modifier = "params"
                    }
                    b"NullableAttribute" => match first()? {
                        Some(Value::Array(marks)) => {
                            notes.nullability = marks.iter().map(byte).collect()
                        }
                        all => notes.context = all.as_ref().map_or(0, byte),
                    },
                    b"TupleElementNamesAttribute" => {
                        if let Some(Value::Array(names)) = first()? {
                            notes.tuple_names = names
                                .iter()
                                .map(|name| name.as_str().map(str::to_owned))
                                .collect();
                        }
                    }
                    _ => {}
                }
            }
        }
        parameter.type_name = writer.write(&parameter.signature, &mut notes)?;
        Ok(parameter)
    }

    fn default_value(self: &Arc<Self>, token: Token, parameter: &Parameter) -> Result<String> {
        if let Some(attribute) = self.compiler_attribute(token, "DecimalConstantAttribute")? {
            let parts: Vec<_> = self
                .arguments(attribute)?
                .fixed
                .iter()
                .filter_map(Value::as_integer)
                .collect();
            if let [scale, sign, high, middle, low] = parts[..] {
                let mantissa = [high, middle, low]
                    .iter()
                    .fold(0, |sum, &part| sum << 32 | u128::from(part as u32));
                return Ok(literal::decimal(sign != 0, mantissa, scale as u8));
            }
        }
        let declared = match parameter.signature.unmodified() {
            Type::ByRef(target) => target,
            other => other,
        };
        let underlying = self.nullable_argument(declared)?;
        let may_be_null = underlying.is_some()
            || !matches!(
                declared,
                Type::Named {
                    is_value_type: true,
                    ..
                } | Type::TypeParameter(_)
                    | Type::MethodParameter(_)
            );
        Ok(
            match (
                self.constant(token)?,
                underlying.unwrap_or(declared).definition(),
            ) {
                (Some(Value::Null), _) if may_be_null => "null".to_owned(),
                (Some(Value::Null) | None, _) => "default".to_owned(),
                (Some(Value::Integer(value)), Some(enumeration)) => {
                    let name = parameter.bare_type_name.trim_end_matches('?');
                    let members = self
                        .resolve(enumeration)
                        .and_then(|(home, id)| home.enum_members(id, value).ok()?);
                    match members {
                        Some(members) => members
                            .iter()
                            .map(|member| format!("{name}.{member}"))
                            .collect::<Vec<_>>()
                            .join(" | "),
                        None => format!("({name}){value}"),
                    }
                }
                (Some(value), _) => literal::write(&value),
            },
        )
    }

    /// The `T` of a `Nullable<T>`.
    pub fn nullable_argument<'t>(&self, of: &'t Type) -> Result<Option<&'t Type>> {
        Ok(match of.definition() {
            Some(token) if self.is_type(token, "System", "Nullable`1")? => of.arguments().first(),
            _ => None,
        })
    }
}

fn byte(value: &Value) -> u8 {
    value.as_integer().unwrap_or(0) as u8
}
