//! A method's parameters and its return value.

use super::{Attributes, Method, Ty};
use crate::metadata::ecma::Value;
use crate::metadata::ecma::flags::param::OPTIONAL;
use crate::metadata::ecma::rows::Param;
use crate::metadata::ecma::signature::Type;
use crate::metadata::symbols::literal;

/// A parameter, or the return value.
pub struct Parameter {
    pub name: String,
    pub ty: Ty,
    pub attributes: Attributes,
    pub is_optional: bool,
    /// The default value. `Null` also stands for the `default` of a struct.
    pub default: Option<Value>,
    /// The type as the signature spells it, with its generic parameters.
    declared: Type,
}

impl Method {
    pub fn parameters(&self) -> Vec<Parameter> {
        self.declared().split_off(1)
    }

    /// The return value.
    pub fn returned(&self) -> Parameter {
        self.declared().swap_remove(0)
    }

    /// The return value, then the parameters.
    pub fn declared(&self) -> Vec<Parameter> {
        let module = self.module();
        let signature = self.signature();
        let types = std::iter::once(signature.returns).chain(signature.parameters);
        let mut all: Vec<_> = types.map(|ty| self.unnamed_parameter(ty)).collect();

        // A row of the Param table adds the rest. A return value most often has no row.
        let ids = module.read(module.assembly.tables.list::<Param, _>(self.id));
        for id in ids.unwrap_or_default() {
            if let Some(row) = module.row(id)
                && let Some(parameter) = all.get_mut(usize::from(row.sequence))
            {
                parameter.name = module.string(row.name);
                parameter.attributes = module.attributes(id.token());
                parameter.is_optional = row.flags & OPTIONAL != 0;
                let constant = module.read(module.assembly.constant(id.token())).flatten();
                parameter.default = constant.or_else(|| decimal_constant(&parameter.attributes));
            }
        }
        all
    }

    /// A parameter of which only the type is known.
    fn unnamed_parameter(&self, declared: Type) -> Parameter {
        Parameter {
            name: String::new(),
            ty: self.module().ty(&declared, self.generics()),
            attributes: Attributes::default(),
            is_optional: false,
            default: None,
            declared,
        }
    }

    /// Whether one of this method's parameters takes null. Gives `None` in code without nullable annotations.
    pub fn takes_null(&self, parameter: &Parameter) -> Option<bool> {
        if parameter.ty.is_value_type() {
            return Some(parameter.ty.underlying().is_some());
        }
        let annotation = self.class.annotation(
            &parameter.attributes,
            Some(self.id.token()),
            &parameter.declared,
        );
        parameter
            .attributes
            .takes_null()
            .or(annotation.allows_null())
    }

    /// Whether the method is declared to give null, as its result or as that of its task.
    /// Gives `None` in code without nullable annotations.
    pub fn gives_null(&self) -> Option<bool> {
        let returned = self.returned();
        let of_task = returned.ty.task_result();
        let ty = of_task.unwrap_or(&returned.ty);
        if ty.is_value_type() {
            return Some(ty.underlying().is_some());
        }
        let (attributes, token) = (&returned.attributes, self.id.token());
        if of_task.is_some() {
            return self
                .class
                .result_annotation(attributes, token)
                .allows_null();
        }
        let annotation = self
            .class
            .annotation(attributes, Some(token), &returned.declared);
        attributes.gives_null().or(annotation.allows_null())
    }
}

/// The default of a `decimal` parameter, as the nearest `double`. The compiler keeps it in an attribute.
fn decimal_constant(attributes: &Attributes) -> Option<Value> {
    let attribute = attributes.find("System.Runtime.CompilerServices.DecimalConstant")?;
    let word = |index| attribute.integer(index).map(|word| u128::from(word as u32));
    let scale = word(0)? as u8;
    let is_negative = word(1)? != 0;
    let mantissa = (word(2)? << 64) | (word(3)? << 32) | word(4)?;
    let text = literal::decimal(is_negative, mantissa, scale);
    text.parse().ok().map(Value::Double)
}
