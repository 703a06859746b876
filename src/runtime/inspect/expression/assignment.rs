//! Sets variables, fields, properties and items.

use anyhow::{Context, Result, bail, ensure};

use super::binding::{self, Member};
use super::conversions::convert_implicitly;
use super::evaluator::Evaluator;
use super::indexing::array_element;
use super::meaning::Meaning;
use super::methods::Method;
use super::operand::{Argument, Operand};
use super::syntax::{AssignOp, Expr, Name};
use super::thrown::null_reference;
use crate::runtime::values::{Type, Value};

/// What an error says needs to run code.
const ASSIGNMENT: &str = "an assignment";

/// The left side of an assignment, with its receiver and indexes evaluated. A compound assignment both reads and
/// writes it, and must not evaluate those twice.
enum Assignee<'a> {
    Name(&'a Name),
    Member(Meaning, &'a Name),
    Item {
        collection: Operand,
        indexes: Vec<Operand>,
    },
    /// An expression that cannot be assigned to.
    Other(&'a Expr),
}

/// Where an assignment puts its value.
enum Destination {
    Variable(Value),
    Setter {
        receiver: Operand,
        method: String,
        /// The arguments that come before the value.
        indexes: Vec<Operand>,
    },
}

impl Evaluator<'_> {
    /// Carries out `left = right`, or a compound assignment, and gives the value that was assigned.
    pub(super) fn assign(
        &mut self,
        operator: AssignOp,
        left: &Expr,
        right: &Expr,
    ) -> Result<Operand> {
        // Where nothing may be changed, fail before anything is evaluated.
        self.runner(ASSIGNMENT)?;
        let assignee;
        let value;
        match operator {
            AssignOp::Plain => {
                value = self.evaluate(right)?;
                assignee = self.assignee(left)?;
            }
            AssignOp::Compound(operator) => {
                assignee = self.assignee(left)?;
                let current = self.current_value(&assignee)?;
                let operand = self.argument(right)?;
                value = self.operate(operator, &current, &operand)?;
            }
            AssignOp::Coalesce => {
                assignee = self.assignee(left)?;
                let current = self.current_value(&assignee)?;
                value = self.coalesce(current, right)?;
            }
        }
        match self.destination(assignee)? {
            Destination::Variable(variable) => {
                let is_constant = right.is_constant();
                self.store(&variable, Argument { value, is_constant }, operator)?;
                self.target.forget_values();
                Operand::load(&variable)
            }
            Destination::Setter {
                receiver,
                method,
                indexes: mut arguments,
            } => {
                arguments.push(value.clone());
                self.invoke(&receiver, &method, &arguments)?;
                Ok(value)
            }
        }
    }

    fn assignee<'e>(&mut self, expression: &'e Expr) -> Result<Assignee<'e>> {
        Ok(match expression {
            Expr::Name(name) => Assignee::Name(name),
            Expr::Member(owner, name) => Assignee::Member(self.meaning(owner)?, name),
            Expr::Index(collection, indexes) => {
                let collection = self.evaluate(collection)?;
                let indexes = self.evaluate_indexes(&collection, indexes)?;
                Assignee::Item {
                    collection,
                    indexes,
                }
            }
            other => Assignee::Other(other),
        })
    }

    /// Reads the left side of a compound assignment.
    fn current_value(&mut self, assignee: &Assignee) -> Result<Argument> {
        let meaning = match assignee {
            Assignee::Name(name) => self.simple_meaning(name)?,
            Assignee::Member(owner, name) => self.member_meaning(owner, name)?,
            Assignee::Item {
                collection,
                indexes,
            } => Meaning::Value(self.item_at(collection, indexes)?),
            Assignee::Other(expression) => return self.argument(expression),
        };
        self.expect_value(meaning).map(Argument::variable)
    }

    fn destination(&self, assignee: Assignee) -> Result<Destination> {
        match assignee {
            Assignee::Name(name) => {
                let found = self.named_destination(&name.text);
                found.ok_or_else(|| self.unknown_name(&name.text))
            }
            Assignee::Member(Meaning::Value(receiver), name) => {
                self.member_destination(&receiver, &name.text)
            }
            Assignee::Member(Meaning::Type(ty), name) => static_destination(&ty, &name.text)
                .with_context(|| {
                    format!(
                        "{} has no static field `{}` to set",
                        ty.short_name(),
                        name.text
                    )
                }),
            Assignee::Member(Meaning::Unknown(owner), _) => Err(self.unknown_name(&owner)),
            Assignee::Item {
                collection,
                indexes,
            } => match &collection {
                Operand::Remote(array) if array.ty()?.is_array() => {
                    array_element(array, &indexes).map(Destination::Variable)
                }
                _ => Ok(Destination::Setter {
                    receiver: collection,
                    method: "set_Item".to_owned(),
                    indexes,
                }),
            },
            Assignee::Other(_) => bail!("only a variable, field, property or item can be assigned"),
        }
    }

    /// The variable, or the member of `this` or of an enclosing type, that a simple name sets.
    fn named_destination(&self, name: &str) -> Option<Destination> {
        if name != "this"
            && let Some(variable) = self.frame_variable(name)
        {
            return Some(Destination::Variable(variable.clone()));
        }
        let of_enclosing_type = || {
            let types = self.enclosing_types();
            types.iter().find_map(|ty| static_destination(ty, name))
        };
        let Some(this) = self.this() else {
            return of_enclosing_type();
        };
        let of_this = || self.member_destination(&this, name).ok();
        if self.looks_at_statics_first(&this, name) {
            of_enclosing_type().or_else(of_this)
        } else {
            of_this().or_else(of_enclosing_type)
        }
    }

    /// What `receiver.name` sets. An auto-property is set in its field, which runs no code.
    fn member_destination(&self, receiver: &Operand, name: &str) -> Result<Destination> {
        let object = match receiver {
            Operand::Remote(object) => object,
            Operand::Null(_) => return null_reference(),
            _ => bail!("{} has nothing to set", receiver.type_name()),
        };
        let ty = object.ty()?;
        let field = match binding::instance_member(object, &ty, name, &self.frame) {
            Some(Member::Field(owner, field)) => Some(object.instance_field(&owner, &field)),
            Some(Member::Property(getter)) if getter.interface.is_none() => {
                object.field_in(&getter.owner, name).ok()
            }
            Some(Member::Property(_)) | None => None,
        };
        if let Some(field) = field {
            return Ok(Destination::Variable(field));
        }
        let method = format!("set_{name}");
        ensure!(
            !Method::candidates(&ty, &method).is_empty(),
            "{} has no field or settable property `{name}`",
            receiver.type_name()
        );
        Ok(Destination::Setter {
            receiver: receiver.clone(),
            method,
            indexes: Vec::new(),
        })
    }

    /// Converts the value to the variable's type, and writes it.
    fn store(&mut self, variable: &Value, argument: Argument, operator: AssignOp) -> Result<()> {
        if variable.reference().is_ok() {
            // An object of the wrong type in a variable would corrupt the program.
            let value = convert_implicitly(&argument, &storable_type(variable)?)?;
            return self.runner(ASSIGNMENT)?.store_reference(variable, &value);
        }
        let ty = variable.ty()?;
        // A compound assignment casts its result back, so that `+= 1` works on a `byte`.
        let value = if operator != AssignOp::Plain && ty.primitive.is_some() {
            self.cast(argument.value, &ty)?
        } else {
            convert_implicitly(&argument, &ty)?
        };
        let runner = self.runner(ASSIGNMENT)?;
        if ty.nullable_argument().is_none() {
            return runner.store_bytes(variable, &value);
        }
        let has_value = !value.is_null();
        if has_value {
            runner.store_bytes(&variable.own_field("value")?, &value)?;
        }
        runner.store_bytes(&variable.own_field("hasValue")?, &has_value.into())
    }
}

/// The static field that `Type.name` sets, which may be that of an auto-property.
fn static_destination(ty: &Type, name: &str) -> Option<Destination> {
    match binding::static_member(ty, name)? {
        Member::Field(owner, field) if !field.is_constant => {
            Some(Destination::Variable(owner.static_value(&field)))
        }
        Member::Field(..) | Member::Property(_) => None,
    }
}

/// The type whose instances a variable of a reference type may be given.
fn storable_type(variable: &Value) -> Result<Type> {
    let Some(declared) = variable.declared_type().get() else {
        // The type of what the variable holds is safe too, though it may refuse more than C# would.
        return variable.ty();
    };
    // An assembly can be loaded twice. What the variable holds says which copy of the declared type is meant.
    let is_namesake = |each: &Type| each.definition.is_some() && each.name() == declared.name();
    let supertypes = variable
        .ty()
        .map(|held| held.supertypes())
        .unwrap_or_default();
    Ok(supertypes.into_iter().find(is_namesake).unwrap_or(declared))
}
