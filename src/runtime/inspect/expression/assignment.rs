//! Sets variables, fields, properties and items.

use anyhow::{Context, Result, bail};

use super::calls;
use super::conversions::implicitly;
use super::evaluator::{Evaluator, Meaning};
use super::members::static_field;
use super::operand::{Operand, null_reference};
use super::syntax::Expr;
use crate::runtime::values::{Type, Value};

enum Place {
    Variable(Value),
    /// A setter, with the indexes that come before the value.
    Setter(Operand, String, Vec<Operand>),
}

impl Evaluator<'_, '_> {
    pub(super) fn assign(
        &mut self,
        operator: &'static str,
        place: &Expr,
        written: &Expr,
    ) -> Result<Operand> {
        self.runner("an assignment")?;
        let value = if operator.is_empty() {
            self.evaluate(written)?
        } else {
            self.binary(operator, place, written)?
        };
        let variable = match self.place(place)? {
            Place::Variable(variable) => variable,
            Place::Setter(of, name, indexes) => {
                return self
                    .invoke(&of, &name, &[indexes, vec![value.clone()]].concat())
                    .map(|_| value);
            }
        };
        let is_reference = variable.reference().is_ok();
        let value = match if is_reference {
            None
        } else {
            Some(variable.ty()?)
        } {
            None => self.checked_reference(&variable, value)?,
            // A compound assignment casts its result back.
            Some(ty) if !operator.is_empty() && ty.primitive.is_some() => self.cast(value, &ty)?,
            Some(ty) => implicitly(value, &ty, written.is_constant(), &self.target)?,
        };
        let runner = self.runner("an assignment")?;
        if !is_reference && variable.ty()?.nullable_argument().is_some() {
            let has_value = !matches!(value, Operand::Null);
            if has_value {
                runner.store(&variable.field("value")?, &value, false)?;
            }
            runner.store(&variable.field("hasValue")?, &has_value.into(), false)?;
        } else {
            runner.store(&variable, &value, is_reference)?;
        }
        self.target.forget_values();
        Operand::load(&variable)
    }

    /// An object of the wrong type in a variable would corrupt the program.
    fn checked_reference(&self, variable: &Value, value: Operand) -> Result<Operand> {
        implicitly(value, &variable.declared_type()?, false, &self.target)
    }

    fn place(&mut self, expression: &Expr) -> Result<Place> {
        match expression {
            Expr::Name(name, _) => {
                if let Some((_, variable)) = self
                    .variables
                    .iter()
                    .find(|(own, _)| own == name && name != "this")
                {
                    return Ok(Place::Variable(variable.clone()));
                }
                let of_this = self.this().and_then(|this| member_place(&this, name).ok());
                of_this
                    .or_else(|| {
                        self.enclosing_types()
                            .iter()
                            .find_map(|ty| static_place(ty, name))
                    })
                    .ok_or_else(|| self.unknown(name))
            }
            Expr::Member(owner, name, _) => match self.meaning(owner)? {
                Meaning::Value(of) => member_place(&of, name),
                Meaning::Type(ty) => static_place(&ty, name).with_context(|| {
                    format!("{} has no static field `{name}` to set", ty.short_name())
                }),
                Meaning::Unknown(name) => Err(self.unknown(&name)),
            },
            Expr::Index(of, indexes) => {
                let of = self.evaluate(of)?;
                let indexes = self.index_operands(&of, indexes)?;
                let is_array = matches!(&of, Operand::Remote(value) if value.ty()?.is_array());
                Ok(
                    match if is_array {
                        self.element(&of, &indexes)?
                    } else {
                        None
                    } {
                        Some(element) => Place::Variable(element),
                        None => Place::Setter(of, "set_Item".to_owned(), indexes),
                    },
                )
            }
            _ => bail!("only a variable, field, property or item can be assigned"),
        }
    }
}

/// An auto-property is set in its field, which runs no code.
fn member_place(of: &Operand, name: &str) -> Result<Place> {
    let Operand::Remote(object) = of else {
        return if matches!(of, Operand::Null) {
            null_reference()
        } else {
            bail!("{} has nothing to set", of.type_name())
        };
    };
    let setter = format!("set_{name}");
    match object.field(name) {
        Ok(field) => Ok(Place::Variable(field)),
        Err(_) if !calls::candidates(&object.ty()?, &setter).is_empty() => {
            Ok(Place::Setter(of.clone(), setter, Vec::new()))
        }
        Err(_) => bail!(
            "{} has no field or settable property `{name}`",
            of.type_name()
        ),
    }
}

fn static_place(ty: &Type, name: &str) -> Option<Place> {
    static_field(ty, name)
        .filter(|(_, field)| !field.is_constant)
        .map(|(owner, field)| Place::Variable(owner.static_value(&field)))
}
