//! The default value of an optional parameter, as C# writes it.

use std::sync::Arc;

use super::{Assembly, literal};
use crate::metadata::Result;
use crate::metadata::ecma::signature::Type;
use crate::metadata::ecma::{Token, Value};

impl Assembly {
    /// Writes the default value of a Param. `ty` is the parameter's type, and `type_name` is how C# writes that.
    pub(super) fn default_value(
        self: &Arc<Self>,
        parameter: Token,
        ty: &Type,
        type_name: &str,
    ) -> Result<String> {
        if let Some(decimal) = self.decimal_default(parameter)? {
            return Ok(decimal);
        }
        let declared = match ty.unmodified() {
            Type::ByRef(target) => target,
            other => other,
        };
        let underlying = self.nullable_argument(declared)?;
        let may_be_null = underlying.is_some() || !may_be_struct(declared);
        let definition = underlying.unwrap_or(declared).definition();
        Ok(match (self.constant(parameter)?, definition) {
            (Some(Value::Null), _) if may_be_null => "null".to_owned(),
            (Some(Value::Null) | None, _) => "default".to_owned(),
            (Some(Value::Integer(value)), Some(enumeration)) => {
                self.enum_value(enumeration, type_name.trim_end_matches('?'), value)
            }
            (Some(value), _) => literal::write(&value),
        })
    }

    /// The `T` of a `Nullable<T>`.
    pub fn nullable_argument<'t>(&self, ty: &'t Type) -> Result<Option<&'t Type>> {
        Ok(match ty.definition() {
            Some(token) if self.is_type(token, "System", "Nullable`1")? => ty.arguments().first(),
            _ => None,
        })
    }

    /// The default of a `decimal` parameter. The Constant table cannot hold one, so it is in an attribute.
    fn decimal_default(self: &Arc<Self>, parameter: Token) -> Result<Option<String>> {
        let Some(attribute) = self.compiler_attribute(parameter, "DecimalConstantAttribute")?
        else {
            return Ok(None);
        };
        let arguments = self.arguments(attribute)?.fixed;
        let numbers: Vec<_> = arguments.iter().filter_map(Value::as_integer).collect();
        let [scale, sign, high, middle, low] = numbers[..] else {
            return Ok(None);
        };
        let word = |number: i128| u128::from(number as u32);
        let mantissa = (word(high) << 64) | (word(middle) << 32) | word(low);
        Ok(Some(literal::decimal(sign != 0, mantissa, scale as u8)))
    }

    /// Writes a value of the enum called `name` by its members, or as a cast if they are not known or do not fit.
    fn enum_value(self: &Arc<Self>, enumeration: Token, name: &str, value: i128) -> String {
        let members = self
            .resolve(enumeration)
            .and_then(|(home, id)| home.enum_members(id, value).ok()?);
        let Some(members) = members else {
            return format!("({name}){value}");
        };
        let qualified: Vec<_> = members
            .iter()
            .map(|member| format!("{name}.{member}"))
            .collect();
        qualified.join(" | ")
    }
}

/// Whether a type is a struct, an enum or a generic parameter, for which a null constant means `default`.
fn may_be_struct(ty: &Type) -> bool {
    matches!(
        ty,
        Type::Named {
            is_value_type: true,
            ..
        } | Type::TypeParameter(_)
            | Type::MethodParameter(_)
    )
}
