//! Decides whether a call is one of LINQ's, and binds it with its lambda.

use std::rc::Rc;

use anyhow::{Result, bail, ensure};

use super::aggregates::sum_type;
use super::lambda::{Lambda, Query};
use super::query::Operator;
use crate::metadata::ecma::Primitive;
use crate::runtime::inspect::expression::access::Visibility;
use crate::runtime::inspect::expression::bound::{Bound, Typing};
use crate::runtime::inspect::expression::calls::Invocation;
use crate::runtime::inspect::expression::collections::is_array_of_other_integers;
use crate::runtime::inspect::expression::conversions::{Conversion, implicit};
use crate::runtime::inspect::expression::evaluator::Evaluator;
use crate::runtime::inspect::expression::inference::Inference;
use crate::runtime::inspect::expression::lookup::Candidate;
use crate::runtime::inspect::expression::operand::{Operand, SequenceKind};
use crate::runtime::inspect::expression::scope::Parameter;
use crate::runtime::inspect::expression::stream::Outcome;
use crate::runtime::inspect::expression::syntax::{Expr, Name};
use crate::runtime::inspect::expression::thrown::throw;
use crate::runtime::inspect::expression::types::StaticType;
use crate::runtime::values::ScalarType;

const ENUMERABLE: &str = "System.Collections.Generic.IEnumerable`1";

impl Evaluator<'_> {
    /// Binds `receiver.name(arguments)`. Gives `None` where that is no LINQ operator to work out here.
    pub(in crate::runtime::inspect::expression) fn linq(
        &mut self,
        receiver: &Bound,
        name: &Name,
        arguments: &[Expr],
    ) -> Result<Option<Bound>> {
        let (Some(operator), Some(ty)) = (Operator::of(&name.text, arguments), receiver.ty())
        else {
            return Ok(None);
        };
        if !name.type_arguments.is_empty()
            || self.has_rival(receiver, ty, operator, name, arguments.len())?
        {
            return Ok(None);
        }
        let element = element_type(ty);
        // C# has no LINQ on any other type, but the debugger lets a collection's items be queried all the same.
        if element.is_none()
            && ((receiver.may_have_another_type() && ty.rank().is_none()) || !is_collection(ty))
        {
            return Ok(None);
        }
        let mut query = Query {
            operator,
            lambda: None,
            argument: None,
            element,
        };
        match arguments {
            [Expr::Lambda(parameters, body)] => {
                query.lambda = Some(self.lambda(&query, parameters, body)?)
            }
            [value] => {
                let value = self.bind(value)?;
                query.argument = self.query_argument(&query, value)?;
                if query.argument.is_none() {
                    return Ok(None);
                }
            }
            _ => {}
        }
        let Some(typing) = self.result_typing(&query)? else {
            return Ok(None);
        };
        Ok(Some(self.bind_query(receiver.clone(), name, query, typing)))
    }

    /// Whether the call may be a query on the receiver's run-time type, though it is none on the declared one.
    pub(in crate::runtime::inspect::expression) fn may_be_query(
        &self,
        receiver: &Bound,
        name: &Name,
        arguments: &[Expr],
    ) -> bool {
        let has_no_such_method = |ty: &StaticType| {
            element_type(ty).is_none()
                && self
                    .find_methods(ty, &name.text, Visibility::All)
                    .is_empty()
        };
        Operator::of(&name.text, arguments).is_some()
            && receiver.ty().is_some_and(has_no_such_method)
    }

    /// Whether C# may call something else than the operator of `Enumerable`: a method of the receiver's own,
    /// the operator of `Queryable`, or an extension method of the user's.
    fn has_rival(
        &self,
        receiver: &Bound,
        ty: &StaticType,
        operator: Operator,
        name: &Name,
        count: usize,
    ) -> Result<bool> {
        // The framework's own `ToArray` does what LINQ's does.
        let is_rival = |each: &Candidate| {
            each.method.owner.is_user_defined()
                || (operator != Operator::ToArray
                    && each.method.signature.parameters.len() >= count)
        };
        if self
            .find_methods(ty, &name.text, Visibility::Accessible)
            .iter()
            .any(is_rival)
            || !ty.supertypes_named("System.Linq.IQueryable").is_empty()
        {
            return Ok(true);
        }
        Ok(self
            .user_extensions(&name.text)?
            .iter()
            .any(|each| may_extend(each, receiver, ty)))
    }

    fn lambda(&mut self, query: &Query, names: &[String], body: &Expr) -> Result<Lambda> {
        let types = [
            query.element.clone(),
            Some(self.primitive(Primitive::Int32)?),
        ];
        let mut parameters: Vec<_> = names
            .iter()
            .zip(types)
            .map(|(name, ty)| Parameter::new(name, ty))
            .collect();
        parameters[0].is_variable = query
            .element
            .as_ref()
            .is_some_and(|ty| ty.erased.is_user_defined() && ty.is_mutable_struct());
        let is_predicate = query.operator.filters();
        let mut body = self.with_parameters(&parameters, |evaluator| {
            if is_predicate {
                evaluator.test(body)
            } else {
                evaluator.bind(body)
            }
        })?;
        if matches!(query.operator, Operator::Sum | Operator::Average)
            && let Some(ty) = body.ty().map(sum_type).transpose()?.flatten()
        {
            body = self.convert(body, &ty)?;
        }
        Ok(Lambda { parameters, body })
    }

    /// Converts the argument of an operator that takes a value. Gives `None` if it is meant for another overload.
    fn query_argument(&mut self, query: &Query, value: Bound) -> Result<Option<Bound>> {
        let ty = match (query.operator, &query.element) {
            (Operator::Contains, Some(element)) => element.clone(),
            (Operator::Contains, None) => return Ok(Some(value)),
            _ => self.primitive(Primitive::Int32)?,
        };
        if !value.is_untyped() && implicit(&value, &ty)?.is_none() {
            return Ok(None);
        }
        self.convert(value, &ty).map(Some)
    }

    /// Gives `None` if the operator does not apply to items of this type.
    fn result_typing(&self, query: &Query) -> Result<Option<Typing>> {
        use Operator::*;
        let generic = |name, element: Option<&StaticType>| {
            element
                .map(|each| StaticType::core(&self.target, name, std::slice::from_ref(each)))
                .transpose()
        };
        let element = query.element.as_ref();
        let ty = match query.operator {
            Any | All | Contains => Some(self.primitive(Primitive::Boolean)?),
            Count => Some(self.primitive(Primitive::Int32)?),
            Where | Take | Skip | Distinct | OrderBy | OrderByDescending => {
                generic(ENUMERABLE, element)?
            }
            Select => generic(ENUMERABLE, query.projected())?,
            SelectMany => generic(
                ENUMERABLE,
                query.projected().and_then(element_type).as_ref(),
            )?,
            ToList => generic("System.Collections.Generic.List`1", element)?,
            ToArray => element.map(|each| each.array(1)).transpose()?,
            First | FirstOrDefault | Last | LastOrDefault | Single | ElementAt => element.cloned(),
            Max | Min => query.projected().cloned(),
            Sum | Average => match query
                .projected()
                .filter(|ty| !ty.is_object())
                .map(sum_type)
                .transpose()?
            {
                None => None,
                Some(None) => return Ok(None),
                Some(Some(ty)) if query.operator == Average && is_integer(&ty) => {
                    let double = self.primitive(Primitive::Double)?;
                    Some(if ty.is_nullable() {
                        double.lifted()?
                    } else {
                        double
                    })
                }
                Some(ty) => ty,
            },
        };
        Ok(Some(Typing::declared(ty)))
    }

    fn bind_query(&self, receiver: Bound, name: &Name, query: Query, typing: Typing) -> Bound {
        let name = name.text.clone();
        let open = Rc::new(move |evaluator: &mut Evaluator| {
            evaluator.open_query(&receiver, &name, &query)
        });
        let element = match &typing {
            Typing::Known(ty) => element_type(ty),
            _ => None,
        };
        let start = open.clone();
        let mut bound = Bound::computed(typing, move |evaluator| match start(evaluator)? {
            Outcome::Value(value) => Ok(value),
            Outcome::Items(stream) => {
                evaluator.collected(stream, SequenceKind::Enumerable, element.as_ref())
            }
        });
        bound.open = Some(open);
        bound
    }

    /// Starts a query. One that has no lambda, and whose source cannot be read, is left to LINQ in the program.
    fn open_query(&mut self, receiver: &Bound, name: &str, query: &Query) -> Result<Outcome> {
        let source = match &receiver.open {
            Some(open) => open(self)?,
            None => Outcome::Value(self.run(receiver)?),
        };
        let argument = query
            .argument
            .as_ref()
            .map(|each| self.run(each))
            .transpose()?;
        let collection = match source {
            Outcome::Items(stream) => return self.apply_operator(query, stream, argument),
            Outcome::Value(Operand::Null) => {
                return throw(
                    "ArgumentNullException",
                    "Value cannot be null. (Parameter 'source')",
                );
            }
            Outcome::Value(collection) => collection,
        };
        if let (Operand::Remote(array), Some(element)) = (&collection, &query.element) {
            ensure!(
                !is_array_of_other_integers(array, &element.erased)?,
                "a query on an array that was cast to one of other numbers needs the SDK's compiler"
            );
        }
        if let (Operator::Contains, Some(wanted)) = (query.operator, &argument) {
            if let Some(found) = self.collection_contains(&collection, wanted)? {
                return Ok(Outcome::Value(found));
            }
        } else if let Some(stream) = self.stream_of(&collection)? {
            return self.apply_operator(query, stream, argument);
        }
        if query.lambda.is_some() {
            bail!(
                "a lambda on a {} needs the SDK's compiler, since only its own code can give its items",
                collection.type_name()
            );
        }
        let arguments = query
            .argument
            .iter()
            .zip(argument)
            .map(|(bound, value)| bound.evaluated_to(value))
            .collect();
        let call = self.call_on(
            receiver.evaluated_to(collection),
            Invocation::new(name, arguments),
        )?;
        self.run(&call).map(Outcome::Value)
    }
}

/// The `T` of the one `IEnumerable<T>` that a type is, or of a span.
pub fn element_type(ty: &StaticType) -> Option<StaticType> {
    match &ty.supertypes_named(ENUMERABLE)[..] {
        [only] => only.arguments().pop(),
        _ if ty.is_span() => ty.arguments().pop(),
        _ => None,
    }
}

fn is_collection(ty: &StaticType) -> bool {
    ty.erased.is_inline_buffer()
        || !ty
            .supertypes_named("System.Collections.IEnumerable")
            .is_empty()
}

fn is_integer(ty: &StaticType) -> bool {
    matches!(
        ty.without_nullable().scalar_type(),
        Some(ScalarType::Primitive(Primitive::Int32 | Primitive::Int64))
    )
}

/// Whether an extension method may take this receiver. That is assumed wherever it cannot be ruled out.
fn may_extend(extension: &Candidate, receiver: &Bound, ty: &StaticType) -> bool {
    let method = &extension.method;
    let Some(first) = method.signature.parameters.first() else {
        return false;
    };
    if method.signature.generic_count == 0 {
        let conversion = extension
            .parameter_type(0, &[])
            .and_then(|parameter| implicit(receiver, &parameter));
        return matches!(
            conversion,
            Ok(Some(
                Conversion::Identity | Conversion::Widening | Conversion::Unsupported(_)
            ))
        );
    }
    let mut inference = Inference::new(method);
    inference.pass(first, ty);
    inference.has_bounds()
        || first.arguments().is_empty()
        || (ty.rank().is_some() && extension.takes_span(0))
}
